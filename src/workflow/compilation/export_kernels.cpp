#include "workflow/compilation/export_kernels.hpp"

#include <algorithm>
#include <map>

#include "base/files/paths.hpp"
#include "dispatch/standalone.hpp"
#include "generate/generator.hpp"

namespace warpsmith {

void export_kernels(std::vector<CompiledKernel>& kernels, const DeviceInfo& device, const Path& folder) {
  if (!kernels.empty() && std::ranges::count(kernels, "", &CompiledKernel::unsupported) == 0) {
    fail(ErrorKind::bad_input, "there is nothing to export; {}: {}", kernels.front().label,
         kernels.front().unsupported);
  }
  make_writable_folder(folder);
  std::map<Path, std::string> files;
  for (CompiledKernel& kernel : kernels) {
    if (!kernel.unsupported.empty()) continue;
    const Problem problem = parse_problem(kernel.problem);
    StandaloneSource source =
        standalone_source(problem, plan_problem(problem, device, kernel.config), device);
    kernel.file = folder / (source.name + ".cu");
    if (std::filesystem::exists(kernel.file) && read_file(kernel.file) != source.text) {
      fail(ErrorKind::bad_input,
           "{} was edited, or written by another version or for another card; remove it, or export to "
           "another folder",
           kernel.file);
    }
    files[kernel.file] = std::move(source.text);
  }
  for (const auto& [path, text] : files) write_file_atomically(path, text);
}

}  // namespace warpsmith
