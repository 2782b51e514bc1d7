#include "measure/check/checker.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/refusal.hpp"
#include "base/stopwatch.hpp"
#include "base/text/strings.hpp"
#include "device/vendor_call.hpp"
#include "measure/check/sweep_kernels.hpp"
#include "measure/check/tensor.hpp"
#include "measure/epilogue/epilogue_reference.hpp"

namespace warpsmith {
namespace {

/// NaN in every floating-point type.
constexpr std::uint8_t nan_byte = 0xff;

/// As it stands before the word "data" in a message.
std::string_view pattern_name(Pattern pattern) {
  return std::array{"integer", "full-precision", "partly non-finite", "random"}.at(
      static_cast<std::size_t>(pattern));
}

/// Whether `launchable` must pass on `pattern`.
bool is_held_to(Pattern pattern, const Launchable& launchable, const ReferenceModel& model) {
  if (arithmetic_of(launchable).is_vendors && !model.binds_vendors(pattern)) return false;
  // A transform mixes each input into the outputs around it, so it has no bound for a single element.
  return pattern == Pattern::exact || pattern == Pattern::random ||
         launchable.method() != Method::transformed;
}

KernelSource check_source(const DeviceInfo& device) { return sweep_source(device, "measure/check.cl"); }

std::unique_ptr<ReferenceModel> model_of(const Problem& problem) {
  return with_epilogue(reference_models()(problem), problem.signature());
}

/// Throws `unsupported` unless the device can hold the tensors and the reference.
void require_fit(const DeviceInfo& device, const Problem& problem, int set_count) {
  if (!device.has_f64) fail(ErrorKind::unsupported, "{} has no f64, which the reference needs", device.name);
  std::vector<double> allocations = model_of(problem)->reference_bytes(device);
  for (const TensorSpec& tensor : problem.signature().tensors) {
    if (tensor.is_used()) allocations.push_back(GuardedBuffers::arena_bytes(tensor.span_bytes(), set_count));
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

}  // namespace

Arithmetic arithmetic_of(const Launchable& launchable) {
  const auto* vendor_call = dynamic_cast<const VendorCall*>(&launchable);
  return {launchable.method(), vendor_call != nullptr ? vendor_call->rounded_parts() : 0,
          vendor_call != nullptr};
}

Checker::Checker(Device& device, const Problem& problem, int set_count)
    : device_(device),
      signature_(problem.signature()),
      model_(model_of(problem)),
      sets_(static_cast<std::size_t>(set_count), BufferSet(signature_.tensors.size())) {
  require_fit(device.info(), problem, set_count);
  module_ = device.build(check_source(device.info()));
  tallies_ = device.allocate(sweep_shape(device.info()).grid[0] * std::int64_t{sizeof(Tally)});
  for (const auto& [role, all] : {std::pair{Role::output, &outputs_}, {Role::input, &inputs_}}) {
    for (const std::size_t place : signature_.places_of(role)) {
      const std::int64_t bytes = signature_.tensors[place].span_bytes();
      const GuardedBuffers& copies = all->try_emplace(place, device, bytes, set_count).first->second;
      for (std::size_t set = 0; set < sets_.size(); ++set) sets_[set][place] = copies[set];
    }
  }
}

std::vector<Pattern> Checker::patterns() const {
  std::vector<Pattern> all = model_->untimed_patterns();
  all.push_back(Pattern::random);
  return all;
}

void Checker::load(Pattern pattern) {
  pattern_ = pattern;
  fill_inputs();
  references_.clear();
  references_ = model_->references(device_, sets_.front(), pattern);
}

void Checker::fill_inputs() {
  for (const auto& [place, copies] : inputs_) {
    device_.fill(copies.arena(), nan_byte);
    model_->fill(device_, *module_, place, *copies[0], pattern_);
    for (std::size_t set = 1; set < copies.size(); ++set) device_.copy(*copies[set], *copies[0]);
  }
  checksum_ = input_checksum();
}

std::uint64_t Checker::input_checksum() {
  std::uint64_t checksum = 0;
  for (const auto& [place, copies] : inputs_)
    checksum += scan(device_, *module_, *tallies_, copies.arena(), 0).checksum;
  return checksum;
}

/// Any byte is a valid i8, so the patterns use different poison, each unlikely among its own results.
std::uint8_t Checker::poison(std::size_t output) const {
  return is_integer(signature_.tensors[output].type) && pattern_ == Pattern::exact ? 0x7e : nan_byte;
}

Verdict Checker::check(Launchable& launchable) {
  if (!is_held_to(pattern_, launchable, *model_)) return {.work_ns = std::numeric_limits<double>::infinity()};
  return judge([&] { launchable.enqueue(sets_.front()); }, 1, arithmetic_of(launchable));
}

Verdict Checker::check_all(const std::function<void()>& work, Arithmetic arithmetic) {
  return judge(work, sets_.size(), arithmetic);
}

Verdict Checker::judge(const std::function<void()>& work, std::size_t set_count, Arithmetic arithmetic) {
  if (references_.empty()) fail(ErrorKind::failed, "the checker was used before it was loaded");
  for (const auto& [place, copies] : outputs_) device_.fill(copies.arena(), poison(place));
  device_.synchronize();
  const Stopwatch watch;
  work();
  device_.synchronize();
  Verdict verdict{.work_ns = watch.nanoseconds()};

  for (std::size_t index = 0; const auto& [place, copies] : outputs_) {
    const Reference& reference = references_.at(index++);
    for (std::size_t set = 0; set < set_count && verdict.passed(); ++set) {
      const Verdict part = compare(place, *copies[set], reference, arithmetic);
      verdict.fault = part.fault;
      verdict.max_error = std::max(verdict.max_error, part.max_error);
    }
    if (!verdict.passed()) break;
    if (const Tally stray = scan(device_, *module_, *tallies_, copies.arena(), poison(place));
        stray.faults > 0) {
      verdict.fault = fmt::format("it wrote outside {}: {}", signature_.tensors[place].name,
                                  copies.locate(8 * stray.worst_index));
    }
  }
  if (input_checksum() != checksum_) {
    verdict.fault = "it changed an input, or the memory around one";
    fill_inputs();
  }
  return verdict;
}

Verdict Checker::compare(std::size_t output, const Buffer& data, const Reference& reference,
                         Arithmetic arithmetic) {
  const Slack room = model_->slack(output, pattern_, arithmetic);
  const Matrix& layout = reference.layout;
  const Tally tally =
      run_tally(device_, *module_, "compare", *tallies_,
                {&data, to_tensor(layout), reference.values, reference.may_be_non_finite, reference.rooms,
                 reference.is_uncertain ? 1 : 0, room.absolute, room.relative, room.long_sums,
                 Lines{reference.line_stride, reference.lines}, std::uint32_t{0x01010101} * poison(output)});
  Verdict verdict{.max_error = tally.max_difference / (tally.max_expected > 0 ? tally.max_expected : 1)};
  if (tally.faults == 0) return verdict;
  const std::int64_t row = tally.worst_index / layout.columns;
  const std::int64_t offset = row / layout.rows * layout.batch_stride + row % layout.rows * layout.pitch +
                              tally.worst_index % layout.columns;
  const bool is_nan = std::isnan(tally.worst_actual);
  verdict.fault = fmt::format("{} of {} elements wrong on {} data; {} is {:.9g}{}, not {:.9g}", tally.faults,
                              layout.batch * layout.rows * layout.columns, pattern_name(pattern_),
                              signature_.tensors[output].element_name(offset),
                              is_nan ? std::abs(tally.worst_actual) : tally.worst_actual,
                              is_nan ? " (or was never written)" : "", tally.worst_expected);
  return verdict;
}

Rotation fitting_rotation(const DeviceInfo& device, const Problem& problem, bool warm) {
  require_supported(problem);
  Rotation rotation = plan_rotation(device, problem.signature().moved_bytes(), warm);
  while (rotation.sets > 1 && refusal([&] { require_fit(device, problem, rotation.sets); }))
    rotation = {.sets = rotation.sets / 2, .flush = true};
  require_fit(device, problem, rotation.sets);
  return rotation;
}

std::vector<KernelSource> checker_sources(const DeviceInfo& device, const Problem& problem) {
  std::vector sources{check_source(device), model_of(problem)->source(device)};
  if (problem.has_epilogue()) sources.push_back(epilogue_reference_source(device));
  return sources;
}

}  // namespace warpsmith
