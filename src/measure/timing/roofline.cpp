#include "measure/timing/roofline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <limits>

#include "base/arithmetic.hpp"
#include "base/files/cache.hpp"
#include "base/gpu/architectures.hpp"
#include "base/gpu/cards.hpp"
#include "base/stopwatch.hpp"
#include "base/text/strings.hpp"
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

struct MeasuredRates {
  double bytes_per_s;
  double f32_flops_per_s;
};

Path rates_entry(const DeviceInfo& info) {
  return cache_entry("ceilings", fmt::format("{}\n{}\n{}\n{}\n{}", info.name, info.uuid, info.driver,
                                             info.compute_units, ceilings_source(info).text));
}

/// Remembers them, unless other work slowed the device meanwhile.
MeasuredRates measure_rates(Device& device) {
  const auto module = device.build(ceilings_source(device.info()));
  const std::unique_ptr<Monitor> monitor = device.monitor();
  const MeasuredRates rates{measure_bandwidth(device, *module), measure_f32_rate(device, *module)};
  if (monitor->finish().disturbance.empty())
    write_cached(rates_entry(device.info()), fmt::format("{} {}", rates.bytes_per_s, rates.f32_flops_per_s));
  return rates;
}

std::optional<MeasuredRates> remembered_rates(const DeviceInfo& info) {
  const Path entry = rates_entry(info);
  std::error_code missing;
  const auto written = std::filesystem::last_write_time(entry, missing);
  if (missing || std::chrono::abs(std::chrono::file_clock::now() - written) > std::chrono::hours(1))
    return std::nullopt;
  const std::string text = read_cached(entry).value_or("");
  const std::vector<std::string_view> words = split(text, ' ');
  if (words.size() != 2) return std::nullopt;
  const MeasuredRates rates{parse_real(words[0]).value_or(0), parse_real(words[1]).value_or(0)};
  return rates.bytes_per_s > 0 && rates.f32_flops_per_s > 0 ? std::optional(rates) : std::nullopt;
}

Ceilings ceilings_from(const MeasuredRates& rates, const DeviceInfo& info) {
  Ceilings ceilings{.bandwidth_bytes_per_s = rates.bytes_per_s};
  using enum ElementType;
  // No floor is better than one that the device's matrix cores may go below.
  const bool is_nvidia = info.arch.starts_with("sm_");
  const bool is_unknown =
      (is_nvidia || info.arch.starts_with("gfx")) && find_architecture(info.arch) == nullptr;
  for (const InputType type : std::to_array<InputType>({f32, f16x3, tf32, f16, bf16, fp8, bf8, i8})) {
    if (is_unknown && (is_nvidia || strict_if_f16x3(type) != f32)) continue;
    ceilings.peak_flops_per_s[std::string(name(type))] =
        std::max(rates.f32_flops_per_s, nominal_flops_per_s(info, type));
  }
  return ceilings;
}

}  // namespace

double nominal_flops_per_s(const DeviceInfo& device, InputType type) {
  const bool has_pieces = strict_if_f16x3(type) == ElementType::f32 && device.arch.starts_with("sm_") &&
                          parse_integer(device.arch.substr(3)) >= 80;
  const double by_pieces =
      has_pieces ? peak_flops(device.arch, ElementType::bf16) / (type == f16x3 ? 3.0 : 6.0) : 0;
  return std::max<double>(peak_flops(device.arch, type), by_pieces) * matrix_rate_share(device.name, type) *
         device.compute_units * device.max_clock_mhz * 1e6;
}

KernelSource ceilings_source(const DeviceInfo& device) {
  return sweep_source(
      device, "measure/ceilings.cl",
      fmt::format("#define FLOAT_LANES {}\n#define CHAINS {}\n", device.vector_floats, chains));
}

Ceilings measure_ceilings(Device& device) { return ceilings_from(measure_rates(device), device.info()); }

Ceilings recent_ceilings(Device& device) {
  const std::optional<MeasuredRates> rates = remembered_rates(device.info());
  return rates ? ceilings_from(*rates, device.info()) : measure_ceilings(device);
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
