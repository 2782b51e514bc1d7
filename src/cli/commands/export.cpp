// `warpsmith export`: writes a trace's timeline for Perfetto.
#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "cli/options/ranking_options.hpp"
#include "cli/options/window_options.hpp"
#include "cli/output.hpp"
#include "report/tracing/perfetto.hpp"
#include "workflow/tracing/profile.hpp"

namespace warpsmith::cli::export_command {
namespace {

Action declare(Options& options) {
  const auto paths = std::make_shared<std::vector<std::string>>();
  options.option("traces", "TRACE", *paths,
                 "Files or folders that 'warpsmith analyze' reads; - is standard input");
  const auto output = std::make_shared<Output>(options, std::vector{Format::json});
  const auto window = std::make_shared<WindowOptions>(options, false);
  options.footer("Example: warpsmith export python.wstrace -o timeline.json");
  return [=] {
    if (paths->empty()) fail(ErrorKind::bad_input, "give a trace; see 'warpsmith export --help'");
    output->check(*paths);
    const Trace trace = load_traces(*paths, window->window());
    if (std::ranges::none_of(trace.hosts, &TraceHost::has_timeline))
      fail(ErrorKind::bad_input, "there is no timeline to export; record one with 'warpsmith profile'");
    std::ranges::for_each(trace.warnings, warn);
    output->write(render_perfetto(trace));
    return exit_code_for(trace);
  };
}

const Command command("export", "Write a trace's timeline for Perfetto", declare);

}  // namespace
}  // namespace warpsmith::cli::export_command
