#include "generate/epilogue/epilogue_model.hpp"

#include <algorithm>

namespace warpsmith {
namespace {

double instructions(StepKind kind, bool is_staged) {
  using enum StepKind;
  switch (kind) {
    case product:
    case constant:
    case scalar:
    case neg:
    case abs:
      return 0;
    case per_row:
    case per_column:
      return is_staged ? 0.5 : 3;
    case tensor:
    case store:
      return is_staged ? 1.5 : 24;
    case row_sums:
    case row_max:
      return is_staged ? 2 : 48;
    case column_sums:
      return is_staged ? 3 : 48;
    case row_logsumexp:
      return is_staged ? 7 : 48;
    case exp:
    case sigmoid:
    case div:
      return 5;
    case tanh:
    case normal_cdf:
      return 8;
    case erf:
    case log:
    case sqrt:
    case gelu:
    case gelu_tanh:
    case silu:
    case silu_derivative:
      return 11;
    case gelu_derivative:
    case gelu_tanh_derivative:
      return 16;
    default:
      return 1;
  }
}

}  // namespace

double epilogue_element_ns(const EpilogueProgram& program, bool is_staged, int warps) {
  // An SM issues for 128 lanes in a clock of about 0.6 ns, and a warp that is alone leaves gaps.
  const double lanes_per_ns = warps > 1 ? 180 : 130;
  double count = 0;
  for (const EpilogueStep& step : program.steps) count += instructions(step.kind, is_staged);
  return count / lanes_per_ns;
}

double unstaged_epilogue_ns(const Signature& signature, const DeviceInfo& device) {
  const OutputGrid& grid = signature.grid;
  return static_cast<double>(grid.batch * grid.rows * grid.columns) *
         epilogue_element_ns(signature.epilogue, false, 2) / std::max(device.compute_units, 1);
}

}  // namespace warpsmith
