#include "problem/epilogue/epilogue_tensors.hpp"

#include <algorithm>

namespace warpsmith {

void add_epilogue(Signature& signature, const EpilogueProgram& program, const OutputGrid& grid) {
  constexpr std::array<std::string_view, EpilogueProgram::most_tensors> names{
      "e1", "e2", "e3", "e4", "e5", "e6", "e7", "e8", "e9", "e10", "e11", "e12"};
  std::vector<Axis> whole = signature.tensors.back().axes;
  const auto axes_of = [&](StepKind kind) -> std::vector<Axis> {
    if (kind == StepKind::scalar) return {{1, 1}};
    if (kind == StepKind::per_row || reduces_rows(kind)) return {{grid.batch * grid.rows, 1}};
    if (kind == StepKind::per_column || kind == StepKind::column_sums) return {{grid.columns, 1}};
    return whole;
  };
  signature.epilogue = program;
  signature.grid = grid;
  for (std::size_t i = 0; const EpilogueStep& step : program.tensor_steps()) {
    signature.tensors.push_back(
        {names.at(i++), reads_tensor(step.kind) ? Role::input : Role::output, step.type, axes_of(step.kind)});
  }
}

std::string epilogue_obstacle(const Signature& signature) {
  constexpr std::int64_t limit = (std::int64_t{1} << 31) - 65536;
  const OutputGrid& grid = signature.grid;
  if (signature.epilogue.empty() || std::max(grid.batch * grid.rows, grid.columns) < limit) return {};
  return "an epilogue counts the output's rows and columns in 31 bits";
}

}  // namespace warpsmith
