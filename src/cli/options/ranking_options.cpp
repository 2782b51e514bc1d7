#include "cli/options/ranking_options.hpp"

#include <unistd.h>

#include "base/text/printable.hpp"
#include "report/sweep/progress.hpp"

namespace warpsmith::cli {

RankingOptions::RankingOptions(Options& options) {
  options.integer("--top-kernels", "N", top_kernels_, 1,
                  "Show this many (default 20; all in JSON, CSV and HTML)");
  options.real("--min-duration", "MICROSECONDS", min_duration_us_, 0, "Hide kernels whose mean is shorter");
  options.flag("--with-arguments", with_arguments_,
               "Keep the program's arguments, which may hold secrets, in what is written");
}

std::string RankingOptions::render(const Trace& trace, const Ranking& ranking, Format format,
                                   bool to_standard_output) const {
  for (const std::string& warning : ranking.warnings) warn(printable(warning));
  return render_ranking(
      ranking, format,
      {top_kernels_, min_duration_us_.value_or(0) * 1e3, to_standard_output && takes_colour(STDOUT_FILENO),
       to_standard_output ? output_width(STDOUT_FILENO) : 0, &trace});
}

int exit_code_for(const Trace& trace) {
  for (const std::string& sentence : failure_sentences(trace.failures)) warn(sentence);
  return trace.failures.empty() ? 0 : 1;
}

}  // namespace warpsmith::cli
