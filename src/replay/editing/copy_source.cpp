// Puts a kernel's source, its local headers and its flags into a reproducer.
#include <algorithm>
#include <cctype>
#include <map>

#include "base/error.hpp"
#include "base/files/paths.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "replay/editing/cubin.hpp"
#include "replay/editing/cuda_search.hpp"
#include "replay/editing/definition.hpp"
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

/// Adds source that the program compiled from memory, under the kernel's name, with its local headers. Paths
/// in the recipe's flags start at `folder`. Returns the names of the headers that were not found.
std::set<std::string> add_text(const std::string& text, const std::string& kernel, const char* extension,
                               const Path& folder, Recipe& recipe, Tree& tree) {
  for (std::string& flag : recipe.flags) {
    if (const auto path = as_path_flag(flag)) flag = path->option + normal(folder / path->path).string();
  }
  // The text has no folder of its own to find headers in.
  const LocalHeaders headers = local_headers({"/dev/null/text", text}, recipe.flags);
  mirror(headers, recipe.flags, tree);
  constexpr std::size_t longest = 100;
  std::string name = kernel.substr(0, longest);
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  while (tree.contains(name + extension)) name.insert(0, "_");
  recipe.kernel = recipe.unit = name + extension;
  tree[recipe.unit] = text;
  return headers.missing;
}

std::vector<std::string> kept_flags(const SortedFlags& sorted, std::vector<std::string>& notes) {
  if (!sorted.unknown.empty())
    notes.push_back("variants are built without " + printable(join(sorted.unknown, " ")));
  return sorted.kept;
}

Recipe gather_opencl(const Reproducer& reproducer, const SourceSearch& search, Tree& tree,
                     std::vector<std::string>& notes) {
  if (reproducer.source.empty()) {
    notes.emplace_back(
        "the program did not give OpenCL this kernel as one source text, so there is none to copy");
    return {};
  }
  Recipe recipe{.flags = kept_flags(sort_opencl_flags(reproducer.build_options), notes)};
  for (const Path& place : search.folders) recipe.flags.push_back("-I" + place.string());
  recipe.flags.emplace_back("-I.");  // Drivers look in the working folder too.
  for (const std::string& name : add_text(reproducer.source, reproducer.symbol, ".cl", {}, recipe, tree)) {
    notes.push_back(fmt::format(
        "the header {} was not found; if it is needed, name its folder with --source-dir", printable(name)));
  }
  std::erase_if(recipe.flags, [](const std::string& flag) { return flag.starts_with("-I/"); });
  return recipe;
}

/// Adds the headers that NVRTC was given as text, which come before any file of their names.
void add_given_headers(const NvrtcBuild& build, Recipe& recipe, Tree& tree, std::vector<std::string>& notes) {
  const Path folder = "given";
  for (const auto& [name, text] : build.headers) {
    const Path place = (folder / name).lexically_normal();
    const bool is_taken = std::ranges::any_of(
        tree, [&](const auto& file) { return is_inside(place, file.first) || is_inside(file.first, place); });
    if (is_taken || !is_inside(place, folder) || !place.has_filename()) {
      notes.push_back(fmt::format("the header {} has no name that a copy could have", printable(name)));
      continue;
    }
    tree[place] = text;
    std::ranges::replace(recipe.flags, "-include=" + normal(Path(build.folder) / name).string(),
                         "-include=" + place.string());
  }
  if (!build.headers.empty()) recipe.flags.insert(recipe.flags.begin(), "-I" + folder.string());
}

Recipe gather_nvrtc(const Reproducer& reproducer, const SourceSearch& search, Tree& tree,
                    std::vector<std::string>& notes) {
  const NvrtcBuild& build = *search.nvrtc;
  Recipe recipe{.flags = kept_flags(sort_nvrtc_options(build.options), notes),
                .nvrtc_version = build.major_version};
  for (const auto& [expression, symbol] : build.instances) {
    if (symbol != reproducer.symbol) continue;
    std::ranges::replace(recipe.instances.emplace_back(expression), '\n', ' ');
  }
  // NVRTC looks beside the source's name too, which is often in a temporary folder.
  const Path beside = normal(Path(build.folder) / Path(build.name).parent_path());
  const std::string implied = "-I" + beside.string();
  recipe.flags.insert(recipe.flags.begin(), implied);
  add_text(build.source, kernel_identifier(reproducer.symbol).name, ".cu", build.folder, recipe, tree);
  if (recipe.flags.front() == implied && !is_installed(beside)) recipe.flags.erase(recipe.flags.begin());
  add_given_headers(build, recipe, tree, notes);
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
                      : search.nvrtc                 ? gather_nvrtc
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
