// `warpsmith extract`: writes a standalone reproducer of one launch.
#include <unistd.h>

#include "base/text/strings.hpp"
#include "cli/options/replay_options.hpp"
#include "cli/options/window_options.hpp"
#include "cli/output.hpp"
#include "report/reproducer/replay_report.hpp"
#include "report/sweep/progress.hpp"

namespace warpsmith::cli::extract_command {
namespace {

struct Arguments {
  explicit Arguments(Options& options) : program(options), window(options) {
    options.group("Options");
    options.option("kernel", "KERNEL", request.capture.kernel,
                   "A name that 'warpsmith profile' prints, a part of one, or a regular expression");
    options.option("-o,--output", "DIR", folder, "The new folder (default: isolated/KERNEL)");
    options.integer("--dispatch", "N", dispatch, -1,
                    "Which launch of the kernel, from 0 (default: the first)");
    options.integer("--rank", "N", rank, 0, "Under torchrun, MPI or Slurm, the rank whose launch to capture");
    options.flag("--stop", request.stop, "End the program once the launch is captured");
    options.real("--timeout", "SECONDS", timeout_s, 0.001, "End the program after this long (default 300)");
    options.flag("--all-memory", request.capture.all_memory,
                 "Keep every allocation, not only those that the arguments reach");
    options.option("--max-size", "SIZE", max_size,
                   "Refuse a launch with more memory than this before trimming, as in 500M or 2GiB");
    options.flag("--trim", trim,
                 "Drop the pages that the launch does not need (default: from 256 MiB of memory)");
    options.real("--trim-time", "SECONDS", trim_time_s, 0,
                 "Stop narrowing down the pages after this long (default 120)");
    options.flag("--no-trim", no_trim, "Keep whole allocations, however large");
    options.repeated("--source-dir", "DIR", source_folders,
                     "Where to look for the kernel's source, or the file itself");
    options.repeated("-D,--defines", "NAME[=VALUE]", request.source.defines,
                     "Define a macro for building the source's copy");
    options.option("--language", "NAME", language,
                   "cuda, triton, hip or opencl; it is detected, and a difference is a warning");
    options.option("--format", "FORMAT", format, "Of the summary: text or json");
    options.footer("Example: warpsmith extract blur_rows --dispatch 3 -o blur -- ./app");
  }

  ProgramOptions program;
  WindowOptions window;
  ExtractRequest request;
  std::string folder;
  std::optional<std::int64_t> dispatch;
  std::optional<std::int64_t> rank;
  std::optional<double> timeout_s;
  std::string max_size;
  bool trim = false;
  std::optional<double> trim_time_s;
  bool no_trim = false;
  std::vector<std::string> source_folders;
  std::string language;
  std::string format;
};

ExtractRequest make_request(const Arguments& arguments) {
  ExtractRequest request = arguments.request;
  request.command = arguments.program.command();
  request.window = arguments.window.window();
  request.capture.dispatch = std::max<std::int64_t>(arguments.dispatch.value_or(0), 0);
  request.timeout_s = arguments.timeout_s.value_or(request.timeout_s);
  request.folder =
      arguments.folder.empty() ? default_reproducer_folder(request.capture.kernel) : Path(arguments.folder);
  request.worker_command = replay_worker_command();
  request.language = arguments.language;
  request.own_rank = rank_among_others();
  request.capture.rank = arguments.rank.value_or(request.own_rank ? 0 : -1);
  request.announce = warn;
  request.trim_time_s = arguments.trim_time_s.value_or(request.trim_time_s);
  if (arguments.trim && arguments.no_trim) fail(ErrorKind::bad_input, "give --trim or --no-trim, not both");
  if (arguments.trim || arguments.no_trim) request.trim = arguments.trim;
  if (!arguments.max_size.empty()) {
    const std::optional<std::int64_t> bytes = parse_bytes(arguments.max_size);
    if (!bytes)
      fail(ErrorKind::bad_input, "--max-size takes a size such as 500M or 2GiB, not '{}'",
           arguments.max_size);
    request.capture.max_bytes = *bytes;
  }
  request.source.folders.assign(arguments.source_folders.begin(), arguments.source_folders.end());
  return request;
}

int run_extract(const Arguments& arguments) {
  const Format format = choose_format(arguments.format, "", {Format::text, Format::json}, Format::text);
  const ExtractRequest request = make_request(arguments);
  const Extraction extraction = extract(request, warn);
  if (extraction.left_to_another) {
    warn(fmt::format("this is {}, and leaves the capture to rank {}", describe(*request.own_rank),
                     request.capture.rank));
    return extraction.left_to_another->shell_code();
  }
  print(render_extraction(extraction, format, takes_colour(STDOUT_FILENO)));
  return extraction.proof.passed ? 0 : 1;
}

const Command command("extract", "Cut one kernel launch out of a program, into a reproducer",
                      declare<Arguments, run_extract>);

}  // namespace
}  // namespace warpsmith::cli::extract_command
