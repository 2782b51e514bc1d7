#include "base/process/python_hook.hpp"

#include "base/embedded_file.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr EmbeddedFile start_up_files[] = {
#include "python_hook_files.inc"
};

}  // namespace

std::map<std::string, std::string> install_python_hooks(const Path& folder) {
  const Path place = absolute(folder);
  if (contains(place.string(), ":")) return {};
  unpack(start_up_files, place);
  const std::string others = environment("PYTHONPATH");
  return {{"PYTHONPATH", place.string() + (others.empty() ? "" : ":" + others)}};
}

}  // namespace warpsmith
