#include "measure/timing/roofline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/arithmetic.hpp"
#include "base/gpu/architectures.hpp"
#include "base/stopwatch.hpp"
#include "measure/check/sweep_kernels.hpp"

namespace warpsmith {
namespace {

/// Independent sums, enough to hide the latency of two FMA pipes and few enough for 16 registers.
constexpr int chains = 12;

/// A ceiling is the best that the device can do, so this is the least of several runs.
double best_seconds(Device& device, std::function<void()> enqueue) {
  enqueue();
  device.synchronize();
  const auto recording = device.record({{std::move(enqueue), true}});
  double best_ns = std::numeric_limits<double>::infinity();
  // A virtual CPU can be slow for a tenth of a second at a time.
  const double least_s = device.info().is_cpu ? 0.5 : 0;
  const Stopwatch watch;
  for (int run = 0; run < 8 || watch.seconds() < least_s; ++run)
    best_ns = std::min(best_ns, recording->run());
  return best_ns * 1e-9;
}

double measure_bandwidth(Device& device, Module& module) {
  const DeviceInfo& info = device.info();
  const std::int64_t wanted = std::max(info.is_cpu ? 128 * mebibyte : 2 * gibibyte, 4 * info.cache_bytes);
  const std::int64_t bytes =
      round_up(std::min({wanted, info.memory_bytes / 16, info.max_allocation_bytes / 2}), mebibyte);
  const auto data = device.allocate(bytes);
  device.fill(*data, 0x3c);
  const auto kernel = module.kernel("read_memory");
  const double read_s =
      best_seconds(device, [&] { device.launch(*kernel, sweep_shape(info), {data, data, bytes / 16}); });
  const auto from = data->slice(0, bytes / 2);
  const auto to = data->slice(bytes / 2, bytes / 2);
  const double copy_s = best_seconds(device, [&] { device.copy(*to, *from); });
  return static_cast<double>(bytes) / std::min(read_s, copy_s);
}

double measure_f32_rate(Device& device, Module& module) {
  const DeviceInfo& info = device.info();
  const LaunchShape shape = sweep_shape(info);
  const std::int64_t lanes = shape.grid[0] * shape.block[0] * info.vector_floats;
  const int steps = info.is_cpu ? 1 << 17 : 1 << 15;
  const auto sink = device.allocate(4 * lanes);
  const auto kernel = module.kernel("multiply_add");
  const double seconds =
      best_seconds(device, [&] { device.launch(*kernel, shape, {sink, 0.999F, 0.37F, steps}); });
  return 2.0 * chains * steps * static_cast<double>(lanes) / seconds;
}

}  // namespace

KernelSource ceilings_source(const DeviceInfo& device) {
  return sweep_source(
      device, "measure/ceilings.cl",
      fmt::format("#define FLOAT_LANES {}\n#define CHAINS {}\n", device.vector_floats, chains));
}

Ceilings measure_ceilings(Device& device) {
  const DeviceInfo& info = device.info();
  const auto module = device.build(ceilings_source(info));
  Ceilings ceilings{.bandwidth_bytes_per_s = measure_bandwidth(device, *module)};
  const double f32_rate = measure_f32_rate(device, *module);
  const double unit_clocks = info.compute_units * (info.max_clock_mhz * 1e6);
  using enum ElementType;
  // No floor is better than one that the device's matrix cores may go below.
  const bool is_unknown = info.arch.starts_with("gfx") && find_architecture(info.arch) == nullptr;
  for (const InputType type : std::to_array<InputType>({f32, tf32, f16, bf16, fp8, bf8, i8})) {
    if (is_unknown && type != f32) continue;
    const double matrix_rate = peak_flops(info.arch, type) * unit_clocks;
    ceilings.peak_flops_per_s[std::string(name(type))] = std::max(f32_rate, matrix_rate);
  }
  return ceilings;
}

double floor_ns(const Problem& problem, const Ceilings& ceilings, bool warm) {
  const Signature signature = problem.signature();
  const auto peak = ceilings.peak_flops_per_s.find(std::string(name(signature.input_type)));
  if (peak == ceilings.peak_flops_per_s.end()) return 0;
  const double memory_s =
      warm ? 0 : static_cast<double>(signature.moved_bytes()) / ceilings.bandwidth_bytes_per_s;
  return 1e9 * std::max(static_cast<double>(signature.flops) / peak->second, memory_s);
}

}  // namespace warpsmith
