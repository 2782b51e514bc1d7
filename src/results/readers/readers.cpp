#include "results/readers/readers.hpp"

#include "base/text/strings.hpp"
#include "results/readers/scan.hpp"

namespace warpsmith {

std::optional<Run> read_foreign_run(std::string_view text, const std::string& name) {
  const std::string plain = without_colour(text);
  for (const auto read : {read_benchmark_json, read_cutlass_profiler, read_blas_bench, read_perfrunner,
                          read_miopen_driver, read_ckprofiler}) {
    std::optional<Run> run = read(plain, name);
    if (!run) continue;
    if (contains("0123456789.", plain.substr(plain.size() - 1)))
      run->warnings.emplace_back("its last line has no end, so its last number may be cut short");
    return run;
  }
  return std::nullopt;
}

}  // namespace warpsmith
