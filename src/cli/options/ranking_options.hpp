// The options that choose what a ranking shows.
#pragma once

#include "cli/command.hpp"
#include "report/tracing/ranking_report.hpp"

namespace warpsmith::cli {

class RankingOptions {
 public:
  explicit RankingOptions(Options& options);
  RankingOptions(const RankingOptions&) = delete;
  RankingOptions& operator=(const RankingOptions&) = delete;

  bool with_arguments() const { return with_arguments_; }

  /// Also prints the ranking's warnings.
  std::string render(const Trace& trace, const Ranking& ranking, Format format,
                     bool to_standard_output) const;

 private:
  std::optional<std::int64_t> top_kernels_;
  std::optional<double> min_duration_us_;
  bool with_arguments_ = false;
};

/// 0 unless the traced program went wrong. Then it says so on standard error, and gives 1.
int exit_code_for(const Trace& trace);

}  // namespace warpsmith::cli
