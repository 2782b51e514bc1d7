// `warpsmith analyze`: says where a traced program's time went, and what to fix first.
#include <memory>

#include "base/error.hpp"
#include "cli/options/ranking_options.hpp"
#include "cli/options/window_options.hpp"
#include "cli/output.hpp"
#include "workflow/tracing/profile.hpp"

namespace warpsmith::cli::analyze_command {
namespace {

Action declare(Options& options) {
  const auto paths = std::make_shared<std::vector<std::string>>();
  options.option(
      "traces,-i,--input", "TRACE", *paths,
      "Files or folders from 'warpsmith profile', PyTorch, Nsight or ROCm's profilers; - is standard input");
  const auto output = std::make_shared<Output>(options, ranking_formats());
  const auto folder = std::make_shared<std::string>();
  options.option("-d,--output-dir", "DIR", *folder,
                 "Write DIR/NAME.EXTENSION, with NAME from -o (default: analysis)");
  const auto view = std::make_shared<RankingOptions>(options);
  const auto window = std::make_shared<WindowOptions>(options, false);
  options.footer("Example: warpsmith analyze python.wstrace --nvtx step --top-kernels 5");
  return [=] {
    if (paths->empty()) fail(ErrorKind::bad_input, "give a trace; see 'warpsmith analyze --help'");
    if (!folder->empty()) output->put_in(*folder, "analysis");
    output->check(*paths);
    const Trace trace = load_traces(*paths, window->window());
    const Ranking ranking = rank_kernels(trace, window->flags(),
                                         view->with_arguments() ? trace.command : std::vector<std::string>());
    output->write(view->render(trace, ranking, output->format(), output->path().empty()));
    return exit_code_for(trace);
  };
}

const Command command("analyze", "Say where a trace's time went, and what to fix first", declare);

}  // namespace
}  // namespace warpsmith::cli::analyze_command
