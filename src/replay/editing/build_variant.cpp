// Turns a user's file into a variant of a reproducer's kernel.

#include "base/error.hpp"
#include "base/files/paths.hpp"
#include "base/gpu/code_object.hpp"
#include "base/text/c_source.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "device/cuda/nvrtc.hpp"
#include "device/nvcc_target.hpp"
#include "replay/editing/cubin.hpp"
#include "replay/editing/flags.hpp"
#include "replay/editing/nvcc.hpp"
#include "replay/editing/recipe.hpp"
#include "replay/source.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

bool is_ptx(std::string_view text) {
  const std::string code = without_comments(text);
  return trim(code).starts_with(".version");
}

bool is_cuda_binary(std::string_view bytes) {
  constexpr std::size_t machine_at = 18;
  constexpr char cuda_machine = '\xBE';
  const bool is_cubin =
      bytes.starts_with("\177ELF") && bytes.size() > machine_at && bytes[machine_at] == cuda_machine;
  return is_cubin || bytes.starts_with("\x50\xED\x55\xBA") || is_ptx(bytes);
}

/// Whether `file`, in the copy, came with it and was not added by the user.
bool was_extracted(const Path& file, const Path& copy) {
  return exists(copy.parent_path() / pristine_folder_name / file.lexically_relative(copy));
}

bool is_header(const Path& file) {
  return contains(" .h .hh .hpp .hxx .cuh .inl ", " " + file.extension().string() + " ");
}

/// Headers are looked for beside the variant, then as the copy of the kernel would look for them.
std::vector<std::string> flags_for(const Path& variant, const Path& copy, const Recipe& recipe) {
  std::vector<std::string> flags;
  if (!is_inside(variant, copy)) {
    flags.push_back("-I" + variant.parent_path().string());
    flags.push_back("-I" + (copy / recipe.kernel).parent_path().string());
  }
  for (const std::string& flag : recipe.flags) {
    const auto path = as_path_flag(flag);
    flags.push_back(path ? path->option + (copy / path->path).lexically_normal().string() : flag);
  }
  return flags;
}

Variant opencl_variant(const SourceFile& file, const std::vector<std::string>& flags) {
  std::vector<Path> folders;
  std::vector<std::string> options;
  for (const std::string& flag : flags) {
    if (const auto path = as_path_flag(flag)) {
      folders.push_back(path->path);
    } else {
      options.push_back(flag);
    }
  }
  return {.source = inline_includes(file, headers_in(folders)), .build_options = join(options, " ")};
}

/// A header alone instantiates no template, so it is built through the unit that includes it.
std::string compiled_variant(const Path& file, const Path& copy, const Recipe& recipe,
                             const std::vector<std::string>& defines, const std::string& arch) {
  const auto build = [&](const Path& unit, const Path& root) {
    std::vector<std::string> flags = flags_for(file, root, recipe);
    flags.insert(flags.end(), defines.begin(), defines.end());
    if (recipe.nvrtc_version != 0)
      return cuda::compile_as_given({unit, read_text(unit), flags}, recipe.instances, arch,
                                    recipe.nvrtc_version);
    return arch.starts_with("gfx") ? compile_with_hipcc(unit, flags, arch)
                                   : compile_with_nvcc(unit, flags, arch);
  };
  if (recipe.unit.empty()) return build(file, copy);
  if (is_inside(file, copy) && (is_header(file) || file == copy / recipe.kernel)) {
    const bool stands_in =
        recipe.kernel != recipe.unit && file != copy / recipe.kernel && !was_extracted(file, copy);
    if (!stands_in) return build(copy / recipe.unit, copy);
  }
  if (!is_header(file) || recipe.kernel == recipe.unit) return build(file, copy);

  const TemporaryFolder mirror;
  const Path replaced = (mirror.path() / recipe.kernel).lexically_normal();
  if (!is_inside(replaced, mirror.path())) {
    fail(ErrorKind::bad_input, "{} names a kernel file outside its folder", (copy / recipe_name).string());
  }
  fs::copy(copy, mirror.path(), fs::copy_options::recursive);
  write_file_atomically(replaced, include_directive(file));
  return build(mirror.path() / recipe.unit, mirror.path());
}

}  // namespace

/// Every driver's binaries have zero bytes, but for NVIDIA's OpenCL, whose binaries are PTX.
bool is_binary(std::string_view bytes) { return !is_text(bytes) || is_ptx(bytes); }

Variant build_variant(const Path& folder, const Reproducer& reproducer, const Path& file,
                      const std::vector<std::string>& defines) {
  const bool is_cuda = reproducer.runtime == "cuda";
  const bool is_hip = reproducer.runtime == "hip";
  std::string bytes = read_input(file);
  if (trim(bytes).empty()) fail(ErrorKind::bad_input, "the variant {} is empty", file.string());
  if (is_binary(bytes)) {
    if (is_cuda && !is_cuda_binary(bytes)) {
      fail(ErrorKind::bad_input, "{} is not CUDA source, a cubin, PTX or a fatbin", file.string());
    }
    if (is_hip && !amd::is_code_object(bytes) && !amd::is_bundle(bytes))
      fail(ErrorKind::bad_input, "{} is not HIP source, a code object or a bundle of them", file.string());
    if (!defines.empty())
      fail(ErrorKind::bad_input, "{} is already compiled, so -D cannot change it", file.string());
    return {.binary = std::move(bytes)};
  }

  const Path copy = fs::weakly_canonical(absolute(folder) / copy_folder_name);
  const Path path = fs::weakly_canonical(absolute(file));
  Recipe recipe = read_recipe(folder, reproducer.runtime);
  std::vector<std::string> macros;
  macros.reserve(defines.size());
  for (const std::string& definition : defines) macros.push_back(define_flag(definition, reproducer.runtime));
  if (is_cuda && path.extension() == ".py") {
    recipe.flags.insert(recipe.flags.end(), macros.begin(), macros.end());
    // The copy's other files are built through its kernel.
    const bool is_copied = is_inside(path, copy) && was_extracted(path, copy);
    return {.binary = compile_with_triton(copy, is_copied ? copy / recipe.unit : path, recipe.flags,
                                          reproducer.arch)};
  }
  if (is_hip)
    return {.binary = amd::code_object_for(compiled_variant(path, copy, recipe, macros, reproducer.arch),
                                           reproducer.arch)};
  if (is_cuda) {
    // The original's target comes first, since a source may choose its code by the target's macros.
    const std::string target = cubin_target(reproducer.binary, reproducer.arch);
    try {
      return {.binary = compiled_variant(path, copy, recipe, macros, target)};
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::bad_input || own_dialect(target) == target) throw;
      return {.binary = compiled_variant(path, copy, recipe, macros, own_dialect(target))};
    }
  }

  if (!is_inside(path, copy) && (path.extension() == ".cu" || path.extension() == ".hip"))
    fail(ErrorKind::bad_input, "this kernel was captured under OpenCL; give a .cl file, not {}",
         file.string());
  if (recipe.unit.empty() && recipe.flags.empty())
    recipe.flags = sort_opencl_flags(reproducer.build_options).kept;
  recipe.flags.insert(recipe.flags.end(), macros.begin(), macros.end());
  const bool is_copied_header = is_inside(path, copy) && is_header(path) && !recipe.unit.empty();
  // Messages name the file as the user did.
  const Path unit = is_copied_header ? folder / copy_folder_name / recipe.unit : file;
  return opencl_variant({unit, decode_text(is_copied_header ? read_file(unit) : bytes, unit)},
                        flags_for(path, copy, recipe));
}

}  // namespace warpsmith
