#include "reproducer/nvrtc_build.hpp"

#include "base/json_fields.hpp"
#include "base/text/strings.hpp"
#include "reproducer/capture_protocol.hpp"

namespace warpsmith {
namespace {

Path output_path(Path record) { return record.replace_extension(".output"); }

}  // namespace

WARPSMITH_JSON_FIELDS(NvrtcBuild, name, source, headers, options, instances, folder, major_version)

void write_nvrtc_build(const Path& path, const NvrtcBuild& build, std::string_view output) {
  write_file_atomically(output_path(path), output);
  write_file_atomically(path, to_text(build));
}

std::optional<NvrtcBuild> find_nvrtc_build(const Path& agent_folder, const Reproducer& reproducer) {
  if (reproducer.runtime != "cuda") return std::nullopt;
  const std::string identity = code_identity(reproducer.binary, reproducer.symbol);
  Path found;
  std::map<std::string, Path> by_ptx;
  for (const auto& entry : std::filesystem::directory_iterator(agent_folder)) {
    if (entry.path().extension() != nvrtc_build_extension) continue;
    const std::string output = read_file(output_path(entry), most_binary_bytes);
    if (!output.starts_with("\177ELF")) {
      if (contains(output, ".entry " + reproducer.symbol + "(")) by_ptx[output] = entry;
    } else if (code_identity(output, reproducer.symbol) == identity) {
      found = entry;
      // Other source can compile to the same instructions, with other constants.
      if (output.starts_with(reproducer.binary)) break;
    }
  }
  if (found.empty() && by_ptx.size() == 1) found = by_ptx.begin()->second;
  if (found.empty()) return std::nullopt;
  return Json::parse(read_file(found, most_binary_bytes)).get<NvrtcBuild>();
}

}  // namespace warpsmith
