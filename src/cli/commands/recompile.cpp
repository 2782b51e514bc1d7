// `warpsmith recompile`: builds a reproducer's source, or a variant, into a binary.
#include "replay/editing/recompile.hpp"

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "cli/options/device_option.hpp"

namespace warpsmith::cli::recompile_command {
namespace {

struct Arguments {
  explicit Arguments(Options& options) : device(options) {
    options.option("folder", "DIR", folder, "The reproducer");
    options.option("--variant", "FILE", variant, "Build this file in place of the reproducer's own source");
    options.repeated("-D,--define", "NAME[=VALUE]", defines, "Define a macro, after the recorded ones");
    options.option("-o,--output", "FILE", output,
                   "The binary to write; the default is DIR/build/variant.cubin, .hsaco or .bin");
    options.footer("Example: warpsmith recompile softmax -D TILE=64 -o tile64.cubin");
  }

  DeviceOption device;
  std::string folder;
  std::string variant;
  std::vector<std::string> defines;
  std::string output;
};

int run_recompile(const Arguments& arguments) {
  if (arguments.folder.empty())
    fail(ErrorKind::bad_input, "name a reproducer, as in: warpsmith recompile DIR");
  const Recompiled built = recompile(
      {arguments.folder, arguments.variant, arguments.defines, arguments.output, arguments.device.request()});
  for (const std::string_view line : split(built.log, '\n')) {
    if (!line.empty()) warn(printable(line));
  }
  warn("built " + printable(built.output.string()));
  return 0;
}

const Command command("recompile", "Build a reproducer's edited source into a binary",
                      declare<Arguments, run_recompile>);

}  // namespace
}  // namespace warpsmith::cli::recompile_command
