// `warpsmith devices`: what there is to run on, and what is missing.

#include "cli/options/device_option.hpp"
#include "cli/output.hpp"
#include "report/devices_report.hpp"

namespace warpsmith::cli::devices_command {
namespace {

struct Arguments {
  explicit Arguments(Options& options)
      : device(options), output(options, {Format::text, Format::json, Format::markdown}) {
    options.flag("--measure", measure, "Measure each device's memory bandwidth and f32 rate");
  }

  DeviceOption device;
  Output output;
  bool measure = false;
};

int run_devices(const Arguments& arguments) {
  arguments.output.check();
  const Inventory inventory =
      arguments.device.request().empty() ? take_inventory() : Inventory{{arguments.device.choose()}};
  const Survey survey = survey_machine(inventory, arguments.measure, warn);
  arguments.output.write(render_survey(survey, arguments.output.format(), arguments.output.colour()));
  return survey.devices.empty() ? 3 : 0;
}

const Command command("devices", "List devices, the libraries found and missing, and measured ceilings",
                      declare<Arguments, run_devices>);

}  // namespace
}  // namespace warpsmith::cli::devices_command
