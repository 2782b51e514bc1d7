#include "replay/editing/cuda_search.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "replay/editing/compile_commands.hpp"
#include "replay/editing/cubin.hpp"
#include "replay/editing/definition.hpp"
#include "replay/editing/headers.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

using Files = std::set<Path>;

/// Empty for a file that cannot be read, which is then no candidate.
std::string text_of(const Path& file) {
  std::error_code ignored;
  try {
    return is_regular_file(file, ignored) ? read_file(file) : "";
  } catch (const Error&) {
    return {};
  }
}

/// Leaves out hidden folders, and the copies in earlier reproducers.
void add_sources(const Path& folder, Files& files) {
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    const Path& path = entry->path();
    std::error_code ignored;
    if (entry->is_directory(ignored)) {
      if (path.filename().string().starts_with('.') || has_reproducer(path))
        entry.disable_recursion_pending();
    } else if (contains(" .cu .hip .cuh .h .hh .hpp .hxx .inl .cpp .cc ",
                        " " + path.extension().string() + " ")) {
      files.insert(path);
    }
  }
}

/// Keeps the files that pass the test, unless none does.
template <typename Test>
void prefer(Files& files, const Test& test) {
  if (files.size() > 1 && std::ranges::any_of(files, test)) std::erase_if(files, std::not_fn(test));
}

std::string several(std::string_view what, const Files& files) {
  std::string text =
      fmt::format("{} files {}; name the right one with --source-dir FILE:", files.size(), what);
  for (const Path& file : files) text += "\n  " + printable(file.string());
  return text;
}

class Search {
 public:
  Search(const Reproducer& reproducer, const std::vector<Path>& places)
      : kernel_(kernel_identifier(reproducer.symbol)), is_hip_(reproducer.runtime == "hip") {
    for (const Path& place : places) {
      if (is_directory(place)) {
        add_sources(place, searched_);
      } else {
        searched_.insert(place);
        chosen_.insert(place);
      }
      add_folder(is_directory(place) ? place : place.parent_path());
    }
    for (const Path& file : cubin_source_files(reproducer.binary)) {
      if (is_installed(file)) continue;
      recorded_names_.insert(file.filename());
      if (text_of(file).empty()) continue;
      recorded_.insert(absolute(file));
      add_folder(absolute(file).parent_path());
    }
    commands_ = read_compile_commands(folders_, reproducer.runtime);
  }

  FoundSource run() const {
    FoundSource found{.notes = commands_.faults};
    const Files definitions = find_definitions();
    const Files units = definitions.size() == 1 ? find_units(*definitions.begin()) : Files();
    if (definitions.empty()) {
      found.notes.push_back(
          folders_.empty()
              ? fmt::format("the kernel's binary names no source file on this machine; give --source-dir, "
                            "or build the program with {}",
                            is_hip_ ? "-gline-tables-only" : "-lineinfo")
              : fmt::format("no __global__ definition of {} was found; give its folder with "
                            "--source-dir",
                            excerpt(kernel_.name)));
    } else if (definitions.size() > 1) {
      found.notes.push_back(several("define the kernel", definitions));
    } else if (units.size() > 1) {
      found.notes.push_back(several("include the kernel's header", units));
    } else {
      found.kernel = *definitions.begin();
      found.unit = units.empty() ? found.kernel : *units.begin();
      const SortedFlags flags = flags_of(found.unit);
      found.flags = flags.kept;
      if (units.empty()) {
        found.notes.emplace_back(
            "no .cu file was found that includes the kernel's header; if the kernel is a "
            "template, instantiate it in the copy");
      }
      if (!commands_.units.contains(found.unit)) {
        found.notes.emplace_back(
            "no compile_commands.json has the kernel's file, so its compiler flags are "
            "unknown; add any that matter to src/flags.txt");
      }
      if (!flags.unknown.empty()) {
        found.notes.push_back("variants are built without " + printable(join(flags.unknown, " ")));
      }
    }
    return found;
  }

 private:
  void add_folder(const Path& folder) {
    if (std::ranges::find(folders_, folder) == folders_.end()) folders_.push_back(folder);
  }

  /// HIP has no extension of its own.
  bool is_unit(const Path& file) const {
    return contains(is_hip_ ? " .cu .hip .cpp .cc " : " .cu ", " " + file.extension().string() + " ");
  }

  Files defining(const Files& files) const {
    std::map<Definition, Files> found;
    for (const Path& file : files) found[find_definition(text_of(file), kernel_)].insert(file);
    found.erase(Definition::none);
    return found.empty() ? Files() : found.rbegin()->second;
  }

  Files find_definitions() const {
    Files reached = chosen_;
    for (const Path& file : chosen_) reached.merge(headers_of(file));
    Files files = defining(reached);
    if (files.empty()) files = defining(recorded_);
    if (files.empty()) files = defining(searched_);
    prefer(files, [&](const Path& file) { return recorded_names_.contains(file.filename()); });
    prefer(files, [&](const Path& file) { return commands_.units.contains(file); });
    if (!files.empty()) return files;
    // A macro may write the definition. The line information still names the unit.
    std::ranges::copy_if(recorded_, std::inserter(files, files.end()),
                         [&](const Path& file) { return is_unit(file); });
    return files;
  }

  Files find_units(const Path& definition) const {
    if (is_unit(definition) || commands_.units.contains(definition)) return {definition};
    Files units = searched_;
    units.insert(recorded_.begin(), recorded_.end());
    if (searched_.empty()) add_sources(definition.parent_path(), units);
    std::erase_if(units, [&](const Path& file) { return !is_unit(file); });
    for (const auto& [file, flags] : commands_.units) units.insert(file);
    std::erase_if(units, [&](const Path& unit) { return !headers_of(unit).contains(definition); });
    prefer(units, [&](const Path& unit) { return chosen_.contains(unit); });
    prefer(units, [&](const Path& unit) { return recorded_.contains(unit); });
    prefer(units, [&](const Path& unit) { return contains(without_comments(text_of(unit)), kernel_.name); });
    prefer(units, [&](const Path& unit) { return commands_.units.contains(unit); });
    return units;
  }

  Files headers_of(const Path& unit) const {
    return local_headers({unit, text_of(unit)}, flags_of(unit).kept).files;
  }

  /// With no command, the folders that we know of are the likely include path.
  SortedFlags flags_of(const Path& unit) const {
    if (const auto known = commands_.units.find(unit); known != commands_.units.end()) return known->second;
    SortedFlags flags;
    for (const Path& folder : folders_) {
      for (const Path& guess : {folder, folder / "include"}) {
        if (is_directory(guess)) flags.kept.push_back("-I" + guess.string());
      }
    }
    return flags;
  }

  KernelIdentifier kernel_;
  bool is_hip_;
  std::vector<Path> folders_;
  Files searched_;        ///< Below the user's folders.
  Files chosen_;          ///< Named by the user.
  Files recorded_;        ///< Named by the line information, and present.
  Files recorded_names_;  ///< Without their folders, which may be another machine's.
  CompileCommands commands_;
};

}  // namespace

FoundSource find_cuda_source(const Reproducer& reproducer, const std::vector<Path>& places) {
  return Search(reproducer, places).run();
}

}  // namespace warpsmith
