#include "replay/editing/compile_commands.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.hpp"
#include "base/json_input.hpp"
#include "base/text/command_words.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

constexpr int most_parents = 4;

void add_databases(const Path& folder, bool in_build_folder, std::vector<Path>& databases) {
  std::error_code ignored;
  const Path database = folder / "compile_commands.json";
  if (is_regular_file(database, ignored) && std::ranges::find(databases, database) == databases.end()) {
    databases.push_back(database);
  }
  std::set<Path> children;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.is_directory(ignored)) children.insert(entry.path());
  }
  for (const Path& child : children) {
    const std::string name = to_lower(child.filename().string());
    if (in_build_folder && is_regular_file(child / database.filename(), ignored)) {
      databases.push_back(child / database.filename());
    } else if (!in_build_folder && (contains(name, "build") || name == "out")) {
      add_databases(child, true, databases);
    }
  }
}

/// CMake passes include folders in a file of options.
std::vector<std::string> with_option_files(const std::vector<std::string>& words, const Path& folder) {
  std::vector<std::string> expanded;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const bool names_file = (words[index] == "--options-file" || words[index] == "-optf") &&
                            index + 1 < words.size() && is_regular_file(folder / words[index + 1]);
    if (names_file) {
      std::ranges::move(split_command(read_text(folder / words[++index])), std::back_inserter(expanded));
    } else {
      expanded.push_back(words[index]);
    }
  }
  return expanded;
}

void add_command(const Json& entry, const Path& database, const std::string& runtime,
                 CompileCommands& commands) {
  const Path folder = database.parent_path() / entry.at("directory").get<std::string>();
  const Path file = (folder / entry.at("file").get<std::string>()).lexically_normal();
  const bool has_words = entry.contains("arguments");
  const std::string command = to_text(entry.at(has_words ? "arguments" : "command"));
  const bool has_kernels = runtime == "hip"
                               ? contains(command, "hipcc") || contains(command, "--offload-arch")
                               : file.extension() == ".cu" || contains(command, "nvcc");
  if (!has_kernels) return;
  const auto words = has_words ? entry["arguments"].get<std::vector<std::string>>()
                               : split_command(entry.at("command").get<std::string>());
  SortedFlags flags = sort_compiler_flags(with_option_files(words, folder), runtime);
  for (std::string& flag : flags.kept) {
    const auto path = as_path_flag(flag);
    if (path) flag = path->option + (folder / path->path / "").lexically_normal().parent_path().string();
  }
  commands.units.emplace(file, std::move(flags));
}

}  // namespace

CompileCommands read_compile_commands(const std::vector<Path>& folders, const std::string& runtime) {
  std::vector<Path> databases;
  for (Path folder : folders) {
    for (int level = 0; level <= most_parents && folder.has_relative_path(); ++level) {
      add_databases(folder, false, databases);
      std::error_code ignored;
      if (exists(folder / ".git", ignored)) break;
      folder = folder.parent_path();
    }
  }
  CompileCommands commands;
  for (const Path& database : databases) {
    try {
      std::exception_ptr fault;
      for (const Json& entry : parse_json(read_text(database), "it is not JSON")) {
        // One odd command must not hide those after it.
        try {
          add_command(entry, database, runtime, commands);
        } catch (const std::exception&) {
          fault = std::current_exception();
        }
      }
      if (fault) std::rethrow_exception(fault);
    } catch (const std::exception& error) {
      commands.faults.push_back(fmt::format("cannot read all of {}: {}", database.string(), error.what()));
    }
  }
  return commands;
}

}  // namespace warpsmith
