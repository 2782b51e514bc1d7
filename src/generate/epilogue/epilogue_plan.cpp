#include "generate/epilogue/epilogue_plan.hpp"

#include <algorithm>
#include <bit>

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

/// The f32 parts of one reduction, in the workspace.
struct ReductionParts {
  std::int64_t count = 0, elements = 0;
  std::int64_t part_stride = 0, element_stride = 1;
  Place place, totals;
  int kind = 0;  ///< As the kernels number it.
};

ReductionParts reserve_parts(StepKind kind, const OutputGrid& grid, Place totals, KernelPlan& plan) {
  const EpilogueSite& site = plan.epilogue;
  const std::int64_t all_rows = grid.batch * grid.rows;
  ReductionParts parts{site.column_parts > 0 ? site.column_parts : all_rows, grid.columns, grid.columns};
  if (reduces_rows(kind)) {
    parts = site.row_parts > 0 ? ReductionParts{site.row_parts, all_rows, all_rows}
                               : ReductionParts{grid.columns, all_rows, 1, grid.columns};
  }
  parts.place = plan.reserve(4 * parts.count * parts.elements);
  parts.totals = totals;
  static_assert(static_cast<int>(StepKind::column_sums) - static_cast<int>(StepKind::scalar) ==
                KIND_column_sums);
  parts.kind = static_cast<int>(kind) - static_cast<int>(StepKind::scalar);
  return parts;
}

/// For one reduction, or for two along the same axis.
void add_combining_launches(std::vector<ReductionParts> all, KernelPlan& plan) {
  // More threads to an element would use less than half of each sector that they read.
  constexpr std::int64_t most_sharers = COMBINING_THREADS / 4;
  // Only Hopper stages a program, and there a launch can overlap the one before it.
  const bool is_staged = plan.epilogue.column_parts > 0;
  for (bool is_last = false; !is_last;) {
    const ReductionParts first = all.front(), second = all.back();
    const std::int64_t sharers = std::min<std::int64_t>(
        most_sharers, std::bit_ceil(static_cast<std::uint32_t>(ceil_div(first.count, PARTS_PER_THREAD))));
    const std::int64_t groups = ceil_div(first.count, sharers * PARTS_PER_THREAD);
    const std::int64_t width = COMBINING_THREADS / sharers;
    const std::int64_t blocks = std::ssize(all) * groups * ceil_div(first.elements, width);
    if (blocks > INT32_MAX) fail(ErrorKind::unsupported, "the epilogue's reductions have too many parts");
    is_last = groups == 1;
    for (ReductionParts& each : all) {
      const Place next = is_last ? each.totals : plan.reserve(4 * groups * each.elements);
      each = {groups, each.elements, each.elements, 1, next, each.totals, each.kind};
    }
    plan.launches.push_back(
        {"combine_parts",
         {.grid = {blocks, 1, 1}, .block = {COMBINING_THREADS, 1, 1}, .overlaps_previous = is_staged},
         {first.place, all.front().place, by_value(first.kind), second.place, all.back().place,
          by_value(second.kind), by_value(first.part_stride), by_value(first.element_stride),
          by_value(to_int(first.count)), by_value(to_int(first.elements)), by_value(to_int(width)),
          by_value(to_int(groups))}});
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
  std::vector<ReductionParts> of_rows, of_columns;
  for (std::size_t tensor = first_epilogue_tensor;
       const EpilogueStep& step : signature.epilogue.tensor_steps()) {
    Place place{tensor++};
    if (is_reduction(step.kind)) {
      std::vector<ReductionParts>& alike = reduces_rows(step.kind) ? of_rows : of_columns;
      place = alike.emplace_back(reserve_parts(step.kind, grid, place, plan)).place;
    }
    arguments.emplace_back(place);
  }
  for (PlannedLaunch& launch : plan.launches) {
    if (std::ranges::any_of(launch.arguments, is_output))
      launch.arguments.insert(launch.arguments.end(), arguments.begin(), arguments.end());
  }

  if (of_rows.size() + of_columns.size() > 0)
    plan.source.text += embedded_source("portable/combine_parts.cl").text;
  for (const std::vector<ReductionParts>& alike : {of_rows, of_columns}) {
    for (std::ptrdiff_t i = 0; i < std::ssize(alike); i += 2)
      add_combining_launches({alike.begin() + i, alike.begin() + std::min(i + 2, std::ssize(alike))}, plan);
  }
  return plan;
}

}  // namespace warpsmith
