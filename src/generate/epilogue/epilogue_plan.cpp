#include "generate/epilogue/epilogue_plan.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "generate/core/params.hpp"
#include "problem/epilogue/epilogue_tensors.hpp"

namespace warpsmith {
namespace {

/// The statements of `run_steps` in kernels/portable/epilogue_program.h, on one line.
std::string step_statements(const EpilogueProgram& program) {
  std::string text;
  for (int index = 0, tensor = 0; const EpilogueStep& step : program.steps) {
    std::string value;
    if (writes_tensor(step.kind)) {
      text += fmt::format("values[{}] = v{}; ", tensor++, step.arguments[0]);
    } else if (reads_tensor(step.kind)) {
      value = fmt::format("values[{}]", tensor++);
    } else if (step.kind == StepKind::product || step.kind == StepKind::constant) {
      value = step.kind == StepKind::product ? "x" : fmt::format("{:a}f", step.constant);
    } else {
      for (int i = 0; i < argument_count(step.kind); ++i)
        value += fmt::format("{}v{}", i > 0 ? ", " : "", step.arguments.at(i));
      if (step.kind == StepKind::round) value += fmt::format(", TYPE_{}", name(step.type));
      value = fmt::format("step_{}({})", name(step.kind), value);
    }
    if (!value.empty()) text += fmt::format("const Real v{} = {}; ", index, value);
    ++index;
  }
  return text + fmt::format("return v{}", program.result);
}

std::string program_macros(const Signature& signature, const EpilogueSite& site) {
  const std::vector<EpilogueStep> tensors = signature.epilogue.tensor_steps();
  std::string each;
  for (std::size_t i = 0; i < tensors.size(); ++i)
    each += fmt::format(" EACH({}, KIND_{}, TYPE_{})", i, name(tensors[i].kind), name(tensors[i].type));
  return fmt::format(
      "#define EPILOGUE_TENSORS {}\n#define FOR_EPILOGUE_TENSORS(EACH){}\n#define EPILOGUE_STEPS {}\n"
      "#define EPILOGUE_APPROXIMATES {:d}\n#define EPILOGUE_BY_PLANES {:d}\n",
      tensors.size(), each, step_statements(signature.epilogue.primitive()),
      allows_approximate_functions(signature.input_type), site.is_by_planes);
}

/// The f32 parts of one sum, in the workspace.
struct SumParts {
  Place place;
  std::int64_t count = 0, elements = 0;
  std::int64_t part_stride = 0, element_stride = 1;
  Place totals;
};

SumParts reserve_parts(StepKind kind, const OutputGrid& grid, Place totals, KernelPlan& plan) {
  const EpilogueSite& site = plan.epilogue;
  const std::int64_t all_rows = grid.batch * grid.rows;
  SumParts parts{{}, site.column_parts > 0 ? site.column_parts : all_rows, grid.columns, grid.columns};
  if (kind == StepKind::row_sums) {
    parts = site.row_parts > 0 ? SumParts{{}, site.row_parts, all_rows, all_rows}
                               : SumParts{{}, grid.columns, all_rows, 1, grid.columns};
  }
  parts.place = plan.reserve(4 * parts.count * parts.elements);
  parts.totals = totals;
  return parts;
}

/// For one sum, or for two of the same kind.
void add_sum_launches(std::vector<SumParts> sums, KernelPlan& plan) {
  // Only Hopper stages a program, and there a launch can overlap the one before it.
  const bool is_staged = plan.epilogue.column_parts > 0;
  for (bool is_last = false; !is_last;) {
    const SumParts first = sums.front();
    const std::int64_t groups = ceil_div(first.count, SUMMED_PARTS);
    const std::int64_t blocks = std::ssize(sums) * groups * ceil_div(first.elements, SUMMED_ELEMENTS);
    if (blocks > INT32_MAX) fail(ErrorKind::unsupported, "the epilogue's sums have too many parts");
    is_last = groups == 1;
    const Place second = sums.back().place;
    for (SumParts& sum : sums) {
      const Place next = is_last ? sum.totals : plan.reserve(4 * groups * sum.elements);
      sum = {next, groups, sum.elements, sum.elements, 1, sum.totals};
    }
    plan.launches.push_back(
        {"add_parts",
         {.grid = {blocks, 1, 1}, .block = {256, 1, 1}, .overlaps_previous = is_staged},
         {first.place, sums.front().place, second, sums.back().place, by_value(first.part_stride),
          by_value(first.element_stride), by_value(to_int(first.count)), by_value(to_int(first.elements))}});
  }
}

bool is_output(const PlannedArgument& argument) {
  const auto* map = std::get_if<PlannedTileMap>(&argument);
  const Place* place = map != nullptr ? &map->place : std::get_if<Place>(&argument);
  return place != nullptr && place->buffer == operand_d;
}

}  // namespace

KernelPlan with_epilogue(KernelPlan plan, const Signature& signature) {
  if (signature.epilogue.empty() || plan.epilogue.is_added) return plan;
  plan.epilogue.is_added = true;
  plan.source.text.insert(plan.epilogue.source_offset, program_macros(signature, plan.epilogue));

  const OutputGrid& grid = signature.grid;
  std::vector arguments{by_value(EpilogueGrid{grid.batch_stride, grid.image_stride, grid.row_stride,
                                              grid.column_stride, to_int(grid.rows), to_int(grid.columns),
                                              divisor(grid.image_rows), to_int(grid.batch)})};
  std::vector<SumParts> of_rows, of_columns;
  for (std::size_t tensor = first_epilogue_tensor;
       const EpilogueStep& step : signature.epilogue.tensor_steps()) {
    Place place{tensor++};
    if (is_sum(step.kind)) {
      std::vector<SumParts>& alike = step.kind == StepKind::row_sums ? of_rows : of_columns;
      place = alike.emplace_back(reserve_parts(step.kind, grid, place, plan)).place;
    }
    arguments.emplace_back(place);
  }
  for (PlannedLaunch& launch : plan.launches) {
    if (std::ranges::any_of(launch.arguments, is_output))
      launch.arguments.insert(launch.arguments.end(), arguments.begin(), arguments.end());
  }

  if (of_rows.size() + of_columns.size() > 0)
    plan.source.text += embedded_source("portable/add_parts.cl").text;
  for (const std::vector<SumParts>& sums : {of_rows, of_columns}) {
    for (std::ptrdiff_t i = 0; i < std::ssize(sums); i += 2)
      add_sum_launches({sums.begin() + i, sums.begin() + std::min(i + 2, std::ssize(sums))}, plan);
  }
  return plan;
}

}  // namespace warpsmith
