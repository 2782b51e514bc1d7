#include "measure/check/problem_checker.hpp"

#include "base/refusal.hpp"
#include "measure/conv/conv_checker.hpp"
#include "measure/conv/conv_reference.hpp"
#include "measure/gemm/gemm_reference.hpp"

namespace warpsmith {
namespace {

void require_supported(const Problem& problem) {
  if (const std::string reason = unsupported_reason(problem); !reason.empty())
    fail(ErrorKind::unsupported, "{}", reason);
}

}  // namespace

Rotation fitting_rotation(const DeviceInfo& device, const Problem& problem, bool warm) {
  require_supported(problem);
  const auto* gemm = std::get_if<Gemm>(&problem.operation);
  const Checker::Needs needs = gemm != nullptr
                                   ? GemmChecker::needs(device, *gemm)
                                   : ConvChecker::needs(device, std::get<Conv>(problem.operation));
  Rotation rotation = plan_rotation(device, moved_bytes(problem), warm);
  while (rotation.sets > 1 && refusal([&] { Checker::require_fit(device, needs, rotation.sets); })) {
    rotation = {.sets = rotation.sets / 2, .flush = true};
  }
  Checker::require_fit(device, needs, rotation.sets);
  return rotation;
}

std::unique_ptr<Checker> make_checker(Device& device, const Problem& problem, int set_count) {
  require_supported(problem);
  if (const auto* gemm = std::get_if<Gemm>(&problem.operation))
    return std::make_unique<GemmChecker>(device, *gemm, set_count);
  return std::make_unique<ConvChecker>(device, std::get<Conv>(problem.operation), set_count);
}

std::vector<KernelSource> checker_sources(const DeviceInfo& device) {
  return {Checker::source(device), gemm_reference_source(device), conv_reference_source(device)};
}

}  // namespace warpsmith
