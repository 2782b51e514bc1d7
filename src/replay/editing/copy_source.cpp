// Puts a kernel's source, its local headers and its flags into a reproducer.
#include <algorithm>
#include <cctype>
#include <map>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "replay/editing/cubin.hpp"
#include "replay/editing/cuda_search.hpp"
#include "replay/editing/flags.hpp"
#include "replay/editing/headers.hpp"
#include "replay/editing/recipe.hpp"
#include "replay/source.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

/// The content of each file, by its place in the copy.
using Tree = std::map<Path, std::string>;

Path normal(const Path& path) { return (absolute(path) / "").lexically_normal().parent_path(); }

Path common_folder(const Path& a, const Path& b) {
  Path common;
  for (auto one = a.begin(), end = std::ranges::mismatch(a, b).in1; one != end; ++one) common /= *one;
  return common;
}

/// Adds the files in their own layout, and points the flags that reach them at the copies. Returns the folder
/// that the copy stands for.
Path mirror(const LocalHeaders& local, std::vector<std::string>& flags, Tree& tree) {
  const std::set<Path>& files = local.files;
  if (files.empty()) return {};
  Path root = files.begin()->parent_path();
  for (const Path& file : files) root = common_folder(root, file.parent_path());
  for (const Path& path : local.reached_through) {
    if (!path.empty()) root = common_folder(root, path);
  }
  for (std::string& flag : flags) {
    const auto path = as_path_flag(flag);
    if (path && local.reached_through.contains(path->path))
      flag = path->option + path->path.lexically_relative(root).string();
  }
  for (const Path& file : files) tree[file.lexically_relative(root)] = read_file(file);
  return root;
}

std::string file_name_for(const std::string& symbol) {
  constexpr std::size_t longest = 100;
  std::string name = symbol.substr(0, longest);
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name + ".cl";
}

Recipe gather_opencl(const Reproducer& reproducer, const SourceSearch& search, Tree& tree,
                     std::vector<std::string>& notes) {
  if (reproducer.source.empty()) {
    notes.emplace_back(
        "the program did not give OpenCL this kernel as one source text, so there is none to copy");
    return {};
  }
  const SortedFlags sorted = sort_opencl_flags(reproducer.build_options);
  if (!sorted.unknown.empty())
    notes.push_back("variants are built without " + printable(join(sorted.unknown, " ")));
  Recipe recipe{.unit = file_name_for(reproducer.symbol), .flags = sorted.kept};
  recipe.kernel = recipe.unit;
  for (const Path& place : search.folders) recipe.flags.push_back("-I" + place.string());
  recipe.flags.emplace_back("-I.");  // Drivers look in the working folder too.
  for (std::string& flag : recipe.flags) {
    if (const auto path = as_path_flag(flag)) flag = path->option + normal(path->path).string();
  }
  // The text has no folder of its own to find headers in.
  const LocalHeaders headers = local_headers({"/dev/null/text", reproducer.source}, recipe.flags);
  mirror(headers, recipe.flags, tree);
  std::erase_if(recipe.flags, [](const std::string& flag) { return flag.starts_with("-I/"); });
  for (const std::string& name : headers.missing) {
    notes.push_back(fmt::format(
        "the header {} was not found; if it is needed, name its folder with --source-dir", printable(name)));
  }
  while (tree.contains(recipe.unit)) recipe.kernel = recipe.unit = "_" + recipe.unit.string();
  tree[recipe.unit] = reproducer.source;
  return recipe;
}

Recipe gather_triton(const Reproducer& /*reproducer*/, const SourceSearch& search, Tree& tree,
                     std::vector<std::string>& notes) {
  const TritonRecord& record = *search.triton;
  if (record.files.empty()) {
    notes.push_back("the Triton source cannot be copied: " + printable(record.reason));
    return {};
  }
  if (record.python.parent_path() != triton_python().parent_path())
    notes.push_back("to build variants with the program's Triton, set WARPSMITH_PYTHON to " +
                    printable(record.python.string()));
  tree = record.files;
  return {triton_kernel_name, triton_kernel_name};
}

Recipe gather_cuda(const Reproducer& reproducer, const SourceSearch& search, Tree& tree,
                   std::vector<std::string>& notes) {
  if (std::ranges::any_of(cubin_source_files(reproducer.binary),
                          [](const Path& file) { return file.extension() == ".py"; })) {
    notes.emplace_back(
        "this kernel comes from Python, but Triton was not seen to build it; if torch.compile took it from "
        "its cache, extract again with --language triton");
    return {};
  }
  std::vector<Path> places(search.folders.size());
  std::ranges::transform(search.folders, places.begin(), normal);
  FoundSource found = find_cuda_source(reproducer, places);
  notes = found.notes;
  if (found.unit.empty()) return {};
  LocalHeaders local = local_headers({found.unit, read_file(found.unit)}, found.flags);
  local.files.insert({found.unit, found.kernel});
  const Path root = mirror(local, found.flags, tree);
  return {found.unit.lexically_relative(root), found.kernel.lexically_relative(root), found.flags};
}

}  // namespace

SourceCopy copy_source(const Path& folder, const Reproducer& reproducer, const SourceSearch& search) {
  for (const Path& place : search.folders) {
    if (!exists(place)) fail(ErrorKind::bad_input, "--source-dir {} does not exist", place.string());
  }
  Tree tree;
  std::vector<std::string> notes;
  const auto gather = reproducer.runtime == "opencl" ? gather_opencl
                      : search.triton                ? gather_triton
                                                     : gather_cuda;
  Recipe recipe = gather(reproducer, search, tree, notes);
  for (const std::string& definition : search.defines) {
    recipe.flags.push_back(define_flag(definition, reproducer.runtime));
  }
  SourceCopy copy{.note = join(notes, "\n")};
  if (recipe.unit.empty() && recipe.flags.empty()) return copy;
  if (!recipe.unit.empty()) copy.file = copy_folder_name / recipe.kernel;
  tree[recipe_name] = render_recipe(recipe);
  for (const auto& [name, content] : tree) {
    for (const char* root : {copy_folder_name, pristine_folder_name}) {
      fs::create_directories((folder / root / name).parent_path());
      write_file_atomically(folder / root / name, content);
    }
    copy.files.push_back(copy_folder_name / name);
  }
  return copy;
}

}  // namespace warpsmith
