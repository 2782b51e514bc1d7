#include "replay/editing/recipe.hpp"

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "replay/editing/flags.hpp"
#include "reproducer/reproducer.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view unit_key = "compile:";
constexpr std::string_view kernel_key = "kernel:";
constexpr std::string_view nvrtc_key = "nvrtc:";
constexpr std::string_view instance_key = "instantiate:";

}  // namespace

std::string render_recipe(const Recipe& recipe) {
  std::string text = fmt::format(
      "# How variants are built. One flag on each line, unquoted. Paths start at this folder.\n{} {}\n{} "
      "{}\n",
      unit_key, recipe.unit.string(), kernel_key, recipe.kernel.string());
  if (recipe.nvrtc_version != 0) text += fmt::format("{} {}\n", nvrtc_key, recipe.nvrtc_version);
  for (const std::string& instance : recipe.instances) text += fmt::format("{} {}\n", instance_key, instance);
  for (const std::string& flag : recipe.flags) text += flag + "\n";
  return text;
}

Recipe read_recipe(const Path& folder, const std::string& runtime) {
  Recipe recipe;
  const Path path = folder / copy_folder_name / recipe_name;
  if (!exists(path)) return recipe;
  const std::string text = read_text(path);
  int number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    line = trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with(unit_key)) {
      recipe.unit = trim(line.substr(unit_key.size()));
    } else if (line.starts_with(kernel_key)) {
      recipe.kernel = trim(line.substr(kernel_key.size()));
    } else if (runtime == "cuda" && line.starts_with(instance_key)) {
      recipe.instances.emplace_back(trim(line.substr(instance_key.size())));
    } else if (runtime == "cuda" && line.starts_with(nvrtc_key)) {
      const std::int64_t version = parse_integer(trim(line.substr(nvrtc_key.size()))).value_or(0);
      if (version < 1 || version > 99) {
        fail(ErrorKind::bad_input, "{}:{}: '{}' names no major version of NVRTC, such as 13", path.string(),
             number, excerpt(line));
      }
      recipe.nvrtc_version = static_cast<int>(version);
    } else {
      const SortedFlags sorted = sort_flag_line(line, runtime);
      if (!sorted.unknown.empty() || sorted.kept.empty()) {
        fail(ErrorKind::bad_input,
             "{}:{}: '{}' is not a flag that Warpsmith passes to the compiler; remove it, or compile the "
             "kernel yourself and give the binary as the variant",
             path.string(), number, excerpt(line));
      }
      recipe.flags.insert(recipe.flags.end(), sorted.kept.begin(), sorted.kept.end());
    }
  }
  if (recipe.kernel.empty()) recipe.kernel = recipe.unit;
  return recipe;
}

Path edited_source(const Path& folder) {
  const Path pristine = folder / pristine_folder_name;
  std::error_code absent;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(pristine, absent)) {
    Path copy = folder / copy_folder_name / entry.path().lexically_relative(pristine);
    if (entry.is_regular_file() && is_regular_file(copy) && read_file(copy) != read_file(entry.path()))
      return copy;
  }
  return {};
}

std::vector<std::string> inputs_of(const Path& folder, const Path& variant) {
  std::vector<std::string> files{variant, folder / "Makefile", folder / "README.md"};
  for (const Path& part :
       {capture_folder(folder), folder / copy_folder_name, folder / pristine_folder_name}) {
    std::error_code absent;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(part, absent))
      files.push_back(entry.path());
  }
  return files;
}

}  // namespace warpsmith
