// Analyses and compares files. Both return the command's JSON.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "calls.hpp"
#include "report/comparison/comparison_report.hpp"
#include "report/tracing/ranking_report.hpp"
#include "workflow/comparison/compare.hpp"
#include "workflow/tracing/profile.hpp"

namespace warpsmith::python {
namespace {

std::string analyze(const std::vector<Path>& paths) {
  return unlocked(
      [&] { return render_ranking(rank_kernels(load_traces({paths.begin(), paths.end()})), Format::json); });
}

std::string compare(const Path& baseline, const Path& candidate, double threshold_percent,
                    const std::vector<std::string>& providers, double delay_s,
                    std::optional<double> duration_s, const std::string& nvtx) {
  const Window window{delay_s, duration_s, nvtx};
  const CompareSettings settings{.threshold_percent = threshold_percent, .providers = providers};
  return unlocked([&] {
    return render_comparison(compare_files(baseline, candidate, settings, window), Format::json, false);
  });
}

}  // namespace

void bind_reports(nb::module_& module) {
  module.def("analyze", analyze);
  module.def("compare", compare, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg());
}

}  // namespace warpsmith::python
