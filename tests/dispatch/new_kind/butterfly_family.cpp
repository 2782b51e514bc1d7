// The butterfly's kernels.
#include "base/arithmetic.hpp"
#include "butterfly.hpp"

namespace warpsmith::test {
namespace {

constexpr const char* butterfly_kernel = R"(
KERNEL butterfly(GLOBAL const float* x, GLOBAL const float* y, GLOBAL const float* w, GLOBAL float* top,
                 GLOBAL float* bottom, s64 n, s64 wrong) {
  const s64 i = GLOBAL_INDEX;
  if (i >= n) return;
  top[i] = x[i] + w[i] * y[i];
  bottom[i] = i == wrong ? top[i] : x[i] - w[i] * y[i];
})";

std::vector<Estimate> butterfly_estimates(const Butterfly& /*butterfly*/, const DeviceInfo& /*device*/) {
  return {{"butterfly_right", 1}, {"butterfly_sign", 2}};
}

KernelPlan plan_butterfly(std::string_view config, const Butterfly& butterfly, const DeviceInfo& /*device*/) {
  KernelPlan plan{.config = std::string(config), .source = embedded_source("portable/dialect.h")};
  plan.source.text += butterfly_kernel;
  const std::int64_t wrong = config == "butterfly_sign" ? 7 : -1;
  plan.launches.push_back(
      {"butterfly",
       {.grid = {ceil_div(butterfly.n, 64), 1, 1}, .block = {64, 1, 1}},
       {Place{Butterfly::x}, Place{Butterfly::y}, Place{Butterfly::w}, Place{Butterfly::top},
        Place{Butterfly::bottom}, by_value(butterfly.n), by_value(wrong)}});
  return plan;
}

}  // namespace

std::vector<BoundFamily> butterfly_families(const Butterfly& butterfly) {
  return bind_families(butterfly, {{"butterfly", butterfly_estimates, plan_butterfly}});
}

}  // namespace warpsmith::test
