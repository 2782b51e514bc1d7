#include "dispatch/first_use_check.hpp"

#include <algorithm>
#include <future>
#include <optional>

#include "base/files/cache.hpp"
#include "base/hash.hpp"
#include "base/refusal.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "device/runtimes.hpp"
#include "dispatch/check_samples.hpp"
#include "generate/tuned_plan.hpp"
#include "measure/check/checker.hpp"

namespace warpsmith {
namespace {

/// A verdict's file is the first of these alone, or the second and then the fault. Any other is checked anew.
constexpr std::string_view passed = "warpsmith verdict 1: passed\n";
constexpr std::string_view failed = "warpsmith verdict 1: failed\n";

/// Empty for a kernel that passed, and nothing without a verdict.
std::optional<std::string> stored_fault(const Path& path) {
  const std::string text = read_cached(path).value_or("");
  if (text == passed) return std::string();
  if (text.starts_with(failed) && text != failed) return text.substr(failed.size());
  return std::nullopt;
}

/// Loading and launching need memory too, and the runtimes report its lack as any other failure.
bool is_lack_of_memory(const Error& error) {
  return std::ranges::any_of(
      std::array{"_OUT_OF_MEMORY", "hipErrorOutOfMemory", "_ALLOCATION_FAILURE", "_OUT_OF_HOST_MEMORY"},
      [&](const char* name) { return contains(error.what(), name); });
}

/// Runs `work`, and returns the reason if it could not be done here and now.
template <typename Work>
std::optional<std::string> obstacle_to(const Work& work) {
  try {
    return refusal(work);
  } catch (const Error& error) {
    if (!is_lack_of_memory(error)) throw;
    return error.what();
  }
}

std::string fault_on(Device& device, const CheckSample& sample) {
  Checker checker(device, sample.problem);
  const std::shared_ptr<Launchable> kernel = bind_plan(sample.plan, device);
  for (const Pattern pattern : checker.patterns()) {
    checker.load(pattern);
    // An error up to here is not the kernel's, and must not be remembered as that.
    device.synchronize();
    std::string fault;
    try {
      fault = checker.check(*kernel).fault;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::failed || is_lack_of_memory(error)) throw;
      fault = error.what();
    }
    if (!fault.empty()) return fmt::format("on {}, {}", sample.problem.label(), fault);
  }
  return {};
}

/// On the largest sample that fits. Throws `unsupported` if none does.
std::string find_fault(const CallerContext& context, const Problem& problem, const KernelPlan& plan) {
  context.allow_calls_during_capture();
  const std::unique_ptr<Device> device = open_device(context.info().id);
  std::string fault;
  std::optional<std::string> obstacle;
  for (const CheckSample& sample : check_samples(problem, plan, context.info())) {
    obstacle = obstacle_to([&] { fault = fault_on(*device, sample); });
    if (!obstacle) return fault;
  }
  fail(ErrorKind::unsupported, "{}", *obstacle);
}

bool is_check_needed(const CallerContext& context) {
  const std::string wish = environment("WARPSMITH_CHECK_KERNELS");
  if (wish.empty()) return !is_familiar(context.info(), context.compiler().version());
  if (wish != "always" && wish != "never")
    fail(ErrorKind::bad_input, "WARPSMITH_CHECK_KERNELS is '{}'; set it to always or never", excerpt(wish));
  return wish == "always";
}

}  // namespace

bool is_familiar(const DeviceInfo& device, const std::string& compiler_version) {
  return (device.arch == "sm_90" && compiler_version == "NVRTC 13.0") ||
         (device.is_cpu && device.driver.starts_with("Portable Computing Language"));
}

FirstUseCheck::FirstUseCheck(std::shared_ptr<CallerContext> context)
    : context_(std::move(context)), is_needed_(is_check_needed(*context_)) {}

Path FirstUseCheck::verdict_path(const Problem& problem, const KernelPlan& plan) {
  std::string& setting = settings_[problem.kind().verb];
  if (setting.empty()) {
    const DeviceInfo& device = context_->info();
    std::vector<std::string> parts{device.name, device.arch, device.driver, context_->compiler().identity()};
    // A better checker may find what an older one missed.
    for (const KernelSource& source : checker_sources(device, problem))
      parts.push_back(content_hash(source.text));
    setting = join(parts, "\n");
  }
  return cache_entry("verdicts", join({setting, plan.config, kernel_version(plan)}, "\n"));
}

Clearance FirstUseCheck::clear(const Problem& problem, const KernelPlan& plan) {
  if (!is_needed_) return {};
  const std::scoped_lock lock(mutex_);
  const Path path = verdict_path(problem, plan);
  if (!faults_.contains(path)) {
    std::optional<std::string> fault = stored_fault(path);
    if (!fault) {
      const auto check = [&] { return find_fault(*context_, problem, plan); };
      if (const auto obstacle = obstacle_to([&] { fault = std::async(std::launch::async, check).get(); }))
        return {.note = fmt::format("{} runs unchecked: {}", plan.config, *obstacle)};
      write_cached(path, std::string(fault->empty() ? passed : failed) + *fault);
    }
    faults_[path] = *fault;
  }
  const std::string& fault = faults_[path];
  if (fault.empty()) return {};
  return {.may_run = false,
          .note = fmt::format("{} failed its check on this device: {} (delete {} to check it again)",
                              plan.config, printable(fault), printable(path.string()))};
}

}  // namespace warpsmith
