#include "measure/check/checker.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "base/text/strings.hpp"
#include "measure/check/sweep_kernels.hpp"
#include "measure/check/tensor.hpp"
#include "measure/gemm/gemm_reference.hpp"

namespace warpsmith {
namespace {

/// NaN in every floating-point type.
constexpr std::uint8_t nan_byte = 0xff;

const Matrix& fitting_output(const DeviceInfo& device, const Checker::Needs& needs, int set_count) {
  Checker::require_fit(device, needs, set_count);
  return needs.output;
}

/// Launches a kernel that writes one tally a block, and joins them.
Tally run_tally(Device& device, Module& module, const std::string& kernel, const Buffer& tallies,
                std::vector<KernelArgument> arguments) {
  const LaunchShape shape = sweep_shape(device.info());
  arguments.insert(arguments.begin(), &tallies);
  device.launch(*module.kernel(kernel), shape, arguments);
  std::vector<Tally> parts(static_cast<std::size_t>(shape.grid[0]));
  device.read(parts.data(), tallies, 0, tallies.size_bytes());

  Tally total = *std::ranges::max_element(parts, {}, &Tally::worst_difference);
  total.faults = 0;
  total.checksum = 0;
  for (const Tally& part : parts) {
    total.faults += part.faults;
    total.checksum += part.checksum;
    total.max_difference = std::max(total.max_difference, part.max_difference);
    total.max_expected = std::max(total.max_expected, part.max_expected);
  }
  return total;
}

Tally scan(Device& device, Module& module, const Buffer& tallies, const Buffer& data, std::uint8_t poison) {
  return run_tally(device, module, "scan", tallies,
                   {&data, data.size_bytes() / 8, std::uint64_t{0x0101010101010101} * poison});
}

/// The input with more lines, each of which tries another product.
GemmOperand selector_of(const Gemm& gemm) { return gemm.m > gemm.n ? operand_a : operand_b; }

}  // namespace

Checker::Checker(Device& device, const Needs& needs, int set_count)
    : device_(device),
      output_matrix_(fitting_output(device.info(), needs, set_count)),
      module_(device.build(source(device.info()))),
      output_(device, output_matrix_.span_bytes(), set_count),
      sets_(static_cast<std::size_t>(set_count), BufferSet(4)),
      tallies_(device.allocate(sweep_shape(device.info()).grid[0] * std::int64_t{sizeof(Tally)})) {
  for (const auto& [operand, matrix] : needs.inputs) {
    inputs_.push_back({operand, GuardedBuffers(device, matrix.span_bytes(), set_count)});
  }
  for (std::size_t set = 0; set < sets_.size(); ++set) {
    for (const Input& input : inputs_) sets_[set][input.operand] = input.buffers[set];
    sets_[set][operand_d] = output_[set];
  }
}

void Checker::require_fit(const DeviceInfo& device, const Needs& needs, int set_count) {
  if (!device.has_f64) fail(ErrorKind::unsupported, "{} has no f64, which the reference needs", device.name);
  std::vector<double> allocations = needs.reference_bytes;
  allocations.push_back(GuardedBuffers::arena_bytes(needs.output.span_bytes(), set_count));
  for (const auto& [operand, matrix] : needs.inputs) {
    allocations.push_back(GuardedBuffers::arena_bytes(matrix.span_bytes(), set_count));
  }
  const double total = std::accumulate(allocations.begin(), allocations.end(), 0.0);
  // The rest is for workspaces and the runtime itself.
  const double usable = 0.85 * static_cast<double>(device.memory_bytes);
  if (total > usable) {
    fail(ErrorKind::unsupported,
         "too large: it needs {} with its f64 reference, and the device has {} to use", format_bytes(total),
         format_bytes(usable));
  }
  const auto limit = static_cast<double>(device.max_allocation_bytes);
  if (const double largest = std::ranges::max(allocations); largest > limit) {
    fail(ErrorKind::unsupported, "too large: it needs {} in one allocation, and the device allows {}",
         format_bytes(largest), format_bytes(limit));
  }
}

KernelSource Checker::source(const DeviceInfo& device) { return sweep_source(device, "measure/check.cl"); }

void Checker::load(Pattern pattern) {
  pattern_ = pattern;
  fill_inputs();
  reference_ = {};
  reference_ = reference(pattern);
}

void Checker::fill_inputs() {
  for (const Input& input : inputs_) {
    device_.fill(input.buffers.arena(), nan_byte);
    fill(*module_, input.operand, *input.buffers[0], pattern_);
    for (std::size_t set = 1; set < input.buffers.size(); ++set)
      device_.copy(*input.buffers[set], *input.buffers[0]);
  }
  checksum_ = input_checksum();
}

std::uint64_t Checker::input_checksum() {
  std::uint64_t checksum = 0;
  for (const Input& input : inputs_)
    checksum += scan(device_, *module_, *tallies_, input.buffers.arena(), 0).checksum;
  return checksum;
}

/// Any byte is a valid i8, so the patterns use different poison, each unlikely among its own results.
std::uint8_t Checker::poison() const {
  return is_integer(output_matrix_.type) && pattern_ == Pattern::exact ? 0x7e : nan_byte;
}

Verdict Checker::check(Launchable& launchable) {
  if (!is_held_to(pattern_, launchable)) return {.work_ns = std::numeric_limits<double>::infinity()};
  return judge([&] { launchable.enqueue(sets_.front()); }, 1, arithmetic_of(launchable));
}

Verdict Checker::check_all(const std::function<void()>& work, Method method) {
  return judge(work, sets_.size(), {method});
}

Verdict Checker::check_all(const std::function<void()>& work, const Launchable& launchable) {
  return judge(work, sets_.size(), arithmetic_of(launchable));
}

Verdict Checker::judge(const std::function<void()>& work, std::size_t set_count, Arithmetic arithmetic) {
  if (!reference_.values) fail(ErrorKind::failed, "the checker was used before it was loaded");
  device_.fill(output_.arena(), poison());
  device_.synchronize();
  const Stopwatch watch;
  work();
  device_.synchronize();
  const double work_ns = watch.nanoseconds();

  Verdict verdict;
  for (std::size_t set = 0; set < set_count && verdict.passed(); ++set)
    verdict = compare(*output_[set], arithmetic);
  if (verdict.passed()) {
    const Tally stray = scan(device_, *module_, *tallies_, output_.arena(), poison());
    if (stray.faults > 0) verdict.fault = "it wrote outside D: " + output_.locate(8 * stray.worst_index);
  }
  if (input_checksum() != checksum_) {
    verdict.fault = "it changed an input, or the memory around one";
    fill_inputs();
  }
  verdict.work_ns = work_ns;
  return verdict;
}

Verdict Checker::compare(const Buffer& output, Arithmetic arithmetic) {
  const Slack room = slack(pattern_, arithmetic);
  const Matrix& d = output_matrix_;
  const Tally tally =
      run_tally(device_, *module_, "compare", *tallies_,
                {&output, to_tensor(d), reference_.values, reference_.may_be_non_finite, room.absolute,
                 room.relative, room.long_sums, Lines{reference_.line_stride, reference_.lines},
                 std::uint32_t{0x01010101} * poison()});
  Verdict verdict{.max_error = tally.max_difference / (tally.max_expected > 0 ? tally.max_expected : 1)};
  if (tally.faults > 0) {
    verdict.fault =
        fmt::format("{} of {} elements wrong on {} data; {} is {:.9g}{}, not {:.9g}", tally.faults,
                    d.batch * d.rows * d.columns, name(pattern_), element_name(tally.worst_index),
                    std::isnan(tally.worst_actual) ? std::abs(tally.worst_actual) : tally.worst_actual,
                    std::isnan(tally.worst_actual) ? " (or was never written)" : "", tally.worst_expected);
  }
  return verdict;
}

GemmChecker::GemmChecker(Device& device, const Gemm& gemm, int set_count)
    : Checker(device, needs(device.info(), gemm), set_count), gemm_(gemm) {}

Checker::Needs GemmChecker::needs(const DeviceInfo& device, const Gemm& gemm) {
  Needs all{.inputs = {{operand_a, gemm.a()}, {operand_b, gemm.b()}},
            .output = gemm.d(),
            .reference_bytes = gemm_reference_bytes(gemm, device)};
  if (gemm.reads_c()) all.inputs.emplace_back(operand_c, gemm.c());
  return all;
}

std::vector<Pattern> GemmChecker::untimed_patterns() const { return untimed_patterns_for(gemm_); }

void GemmChecker::fill(Module& module, GemmOperand operand, const Buffer& data, Pattern pattern) {
  const Matrix matrix = std::array{gemm_.a(), gemm_.b(), gemm_.c()}.at(operand);
  FillRule rule = fill_rule(operand, matrix.type, {gemm_.out_type, gemm_.k, selector_of(gemm_)}, pattern,
                            device().info());
  rule.k_is_column = int{operand == operand_a ? !gemm_.trans_a : gemm_.trans_b};
  device().launch(*module.kernel("fill"), sweep_shape(device().info()), {&data, to_tensor(matrix), rule});
}

Checker::Reference GemmChecker::reference(Pattern /*pattern*/) {
  const bool by_rows = selector_of(gemm_) == operand_a;
  return {.values = gemm_reference(device(), gemm_, sets().front()),
          .line_stride = by_rows ? gemm_.n : 1,
          .lines = by_rows ? gemm_.m : gemm_.n};
}

Slack GemmChecker::slack(Pattern pattern, Arithmetic arithmetic) const {
  return allowed_slack(gemm_, pattern, arithmetic);
}

std::string GemmChecker::element_name(std::int64_t index) const {
  return fmt::format("D[{}][{}][{}]", index / gemm_.n / gemm_.m, index / gemm_.n % gemm_.m, index % gemm_.n);
}

}  // namespace warpsmith
