// Shows the analysis of a trace: what to fix first, where the time went, and the kernels, costliest first.
#pragma once

#include <string>

#include "analyze/ranking.hpp"
#include "report/format.hpp"

namespace warpsmith {

/// What reports say of a trace's `failures`.
std::vector<std::string> failure_sentences(std::vector<std::string> failures);

std::vector<Format> ranking_formats();

struct RankingView {
  std::optional<std::int64_t> top_kernels;  ///< By default 20 in text and Markdown, and otherwise all.
  double min_duration_ns = 0;               ///< Leaves out kernels whose mean is shorter. Totals keep them.
  bool colour = false;
  std::size_t width = 0;         ///< The columns that text must fit in; 0 for any number.
  const Trace* trace = nullptr;  ///< The one that was ranked, for the timeline in HTML.
};

/// Only JSON and HTML hold the warnings; with other formats, the caller shows them.
std::string render_ranking(const Ranking& ranking, Format format, const RankingView& view = {});

}  // namespace warpsmith
