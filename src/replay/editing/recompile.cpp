#include "replay/editing/recompile.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/files/paths.hpp"
#include "base/gpu/code_object.hpp"
#include "base/gpu/kernel_name.hpp"
#include "base/text/printable.hpp"
#include "device/runtimes.hpp"
#include "replay/editing/cubin.hpp"
#include "replay/editing/recipe.hpp"
#include "replay/source.hpp"

namespace warpsmith {
namespace {

void require_kernel(const std::vector<std::string>& symbols, const Reproducer& reproducer, const Path& file) {
  const auto name = [](const std::string& symbol) { return qualified_kernel_name(demangle(symbol)); };
  if (std::ranges::find(symbols, name(reproducer.symbol), name) != symbols.end()) return;
  fail(ErrorKind::bad_input,
       "{} compiles, but has no kernel {}; keep its name, and instantiate it if it is a template",
       file.string(), printable(name(reproducer.symbol)));
}

KernelBinary compile_for_opencl(const Variant& variant, const Reproducer& reproducer, const Path& file,
                                const std::string& device_id) {
  const auto device = open_device(device_id.empty() ? "opencl" : device_id);
  KernelBinary binary;
  try {
    binary = compile_cached(device->compiler(), {file.string(), variant.source, {variant.build_options}});
  } catch (const Error& error) {
    throw Error(error.kind() == ErrorKind::failed ? ErrorKind::bad_input : error.kind(), error.what());
  }
  require_kernel(device->load(binary)->kernel_names(), reproducer, file);
  return binary;
}

/// Only the compiler knows which headers a variant includes, so no text at all is replaced.
void require_no_source(const Path& output) {
  if (!is_file(output)) return;
  const std::string bytes = read_file(output, most_binary_bytes);
  if (bytes.empty() || is_binary(bytes)) return;
  fail(ErrorKind::bad_input,
       "the output would replace {}, which is text and may be an input; choose another name",
       output.string());
}

}  // namespace

Recompiled recompile(const Recompilation& request) {
  const Reproducer reproducer = read_reproducer(request.folder);
  const bool is_cuda = reproducer.runtime == "cuda";
  Path file = request.variant;
  if (file.empty()) {
    const Path kernel = read_recipe(request.folder, reproducer.runtime).kernel;
    if (kernel.empty()) {
      fail(ErrorKind::bad_input, "{} has no source; give --variant FILE, or extract again with --source-dir",
           request.folder.string());
    }
    file = (request.folder / copy_folder_name / kernel).lexically_normal();
  }
  Path output = request.output;
  if (output.empty()) {
    output = (request.folder / "build" /
              (is_cuda                       ? "variant.cubin"
               : reproducer.runtime == "hip" ? "variant.hsaco"
                                             : "variant.bin"))
                 .lexically_normal();
    make_writable_folder(output.parent_path());
  }
  require_replaceable(output, inputs_of(request.folder, file));
  require_no_source(output);

  const Variant variant = build_variant(request.folder, reproducer, file, request.defines);
  KernelBinary binary{.image = variant.binary};
  if (binary.image.empty()) binary = compile_for_opencl(variant, reproducer, file, request.device);
  if (is_cuda && binary.image.starts_with("\177ELF"))
    require_kernel(cubin_functions(binary.image), reproducer, file);
  if (amd::is_code_object(binary.image)) {
    std::vector<std::string> symbols;
    for (amd::KernelMetadata& kernel : amd::kernels_of(binary.image))
      symbols.push_back(std::move(kernel.symbol));
    require_kernel(symbols, reproducer, file);
  }
  write_file_atomically(output, binary.image);
  return {output, binary.log};
}

}  // namespace warpsmith
