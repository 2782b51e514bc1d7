#include "record/operator_hook.hpp"

#include "base/embedded_file.hpp"
#include "base/error.hpp"
#include "base/process/python_hook.hpp"

namespace warpsmith {
namespace {

constexpr EmbeddedFile operator_hook_files[] = {
#include "operator_hook_files.inc"
};

}  // namespace

std::map<std::string, std::string> install_operator_hook(const Path& folder) {
  const Path hooks = folder / "python";
  std::map<std::string, std::string> variables = install_python_hooks(hooks);
  if (variables.empty()) fail(ErrorKind::bad_input, "--operators needs a TMPDIR whose path has no colon");
  unpack(operator_hook_files, hooks);
  return variables;
}

}  // namespace warpsmith
