#include "trace/readers/ncu_metrics.hpp"

#include <algorithm>
#include <array>

#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// The best first. A GPU is one unit, so their sum, mean, least and greatest are the same.
constexpr std::array<std::string_view, 4> duration_counters{
    "gpu__time_duration.", "gpu__time_duration_measured_user", "gpu__time_duration_measured_wallclock",
    "gpu__time_active."};

/// 0 for what is not a unit of time.
double nanoseconds_in(std::string_view unit) {
  static const std::map<std::string_view, double> times{{"ns", 1},        {"nsecond", 1}, {"us", 1e3},
                                                        {"usecond", 1e3}, {"ms", 1e6},    {"msecond", 1e6},
                                                        {"s", 1e9},       {"second", 1e9}};
  const auto found = times.find(unit);
  return found != times.end() ? found->second : 0;
}

/// Prefixes are powers of 1000, for bytes too.
BaseUnit without_prefix(std::string_view unit) {
  double scale = 1;
  for (const char prefix : std::string_view("KMGTP")) {
    scale *= 1000;
    if (unit.starts_with(prefix) && (unit.substr(1) == "byte" || unit.substr(1) == "hz")) {
      return {std::string(unit.substr(1)), scale};
    }
  }
  return {std::string(unit)};
}

}  // namespace

BaseUnit base_unit(std::string_view unit) {
  if (const double scale = nanoseconds_in(unit); scale > 0) return {"ns", scale};
  const std::size_t slash = unit.find('/');
  BaseUnit above = without_prefix(unit.substr(0, slash));
  if (slash == std::string_view::npos) return above;
  if (const double period_ns = nanoseconds_in(unit.substr(slash + 1)); period_ns > 0) {
    return {above.name == "cycle" ? "hz" : above.name + "/s", above.scale * 1e9 / period_ns};
  }
  const BaseUnit below = without_prefix(unit.substr(slash + 1));
  return {above.name + "/" + below.name, above.scale / below.scale};
}

std::string_view raw_metric_name(std::string_view label, std::string_view unit) {
  if (label == "Memory Throughput" && unit != "%") return "dram__bytes.sum.per_second";
  static const std::map<std::string_view, std::string_view> names{
      {"Duration", "gpu__time_duration.sum"},
      {"DRAM Frequency", "dram__cycles_elapsed.avg.per_second"},
      {"SM Frequency", "gpc__cycles_elapsed.avg.per_second"},
      {"Elapsed Cycles", "gpc__cycles_elapsed.max"},
      {"SM Active Cycles", "sm__cycles_active.avg"},
      {"Memory Throughput", "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"Memory [%]", "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"DRAM Throughput", "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"SOL DRAM", "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"L1/TEX Cache Throughput", "l1tex__throughput.avg.pct_of_peak_sustained_active"},
      {"L2 Cache Throughput", "lts__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"Compute (SM) Throughput", "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"Compute (SM) [%]", "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"SM [%]", "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"Executed Ipc Active", "sm__inst_executed.avg.per_cycle_active"},
      {"Executed Ipc Elapsed", "sm__inst_executed.avg.per_cycle_elapsed"},
      {"Issued Ipc Active", "sm__inst_issued.avg.per_cycle_active"},
      {"Local Memory Spilling Requests", "derived__local_spilling_requests"},
      {"Local Memory Spilling Request Overhead", "derived__local_spilling_requests_pct"},
      {"Mem Busy", "gpu__compute_memory_access_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"Max Bandwidth", "gpu__compute_memory_request_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"L1/TEX Hit Rate", "l1tex__t_sector_hit_rate.pct"},
      {"L2 Hit Rate", "lts__t_sector_hit_rate.pct"},
      {"Mem Pipes Busy", "sm__memory_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"One or More Eligible", "smsp__issue_active.avg.pct_of_peak_sustained_active"},
      {"Issued Warp Per Scheduler", "smsp__issue_active.avg.per_cycle_active"},
      {"No Eligible", "smsp__issue_inst0.avg.pct_of_peak_sustained_active"},
      {"Active Warps Per Scheduler", "smsp__warps_active.avg.per_cycle_active"},
      {"Eligible Warps Per Scheduler", "smsp__warps_eligible.avg.per_cycle_active"},
      {"Warp Cycles Per Issued Instruction", "smsp__average_warp_latency_per_inst_issued.ratio"},
      {"Warp Cycles Per Executed Instruction", "smsp__average_warps_active_per_inst_executed.ratio"},
      {"Avg. Active Threads Per Warp", "smsp__thread_inst_executed_per_inst_executed.ratio"},
      {"Avg. Not Predicated Off Threads Per Warp",
       "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"},
      {"Executed Instructions", "smsp__inst_executed.sum"},
      {"Issued Instructions", "smsp__inst_issued.sum"},
      {"Branch Instructions", "smsp__inst_executed_op_branch.sum"},
      {"Branch Efficiency", "smsp__sass_average_branch_targets_threads_uniform.pct"},
      {"Block Size", "launch__block_size"},
      {"Grid Size", "launch__grid_size"},
      {"Cluster Size", "launch__cluster_size"},
      {"Registers Per Thread", "launch__registers_per_thread"},
      {"Shared Memory Configuration Size", "launch__shared_mem_config_size"},
      {"Driver Shared Memory Per Block", "launch__shared_mem_per_block_driver"},
      {"Dynamic Shared Memory Per Block", "launch__shared_mem_per_block_dynamic"},
      {"Static Shared Memory Per Block", "launch__shared_mem_per_block_static"},
      {"# SMs", "launch__sm_count"},
      {"Stack Size", "launch__stack_size"},
      {"Threads", "launch__thread_count"},
      {"Waves Per SM", "launch__waves_per_multiprocessor"},
      {"Block Limit Barriers", "launch__occupancy_limit_barriers"},
      {"Block Limit SM", "launch__occupancy_limit_blocks"},
      {"Block Limit Registers", "launch__occupancy_limit_registers"},
      {"Block Limit Shared Mem", "launch__occupancy_limit_shared_mem"},
      {"Block Limit Warps", "launch__occupancy_limit_warps"},
      {"Theoretical Active Warps per SM", "sm__maximum_warps_avg_per_active_cycle"},
      {"Theoretical Occupancy", "sm__maximum_warps_per_active_cycle_pct"},
      {"Achieved Occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active"},
      {"Achieved Active Warps Per SM", "sm__warps_active.avg.per_cycle_active"},
  };
  const auto found = names.find(label);
  return found != names.end() ? found->second : label;
}

bool is_duration_metric(std::string_view name) {
  return std::ranges::any_of(duration_counters,
                             [name](std::string_view counter) { return name.starts_with(counter); });
}

std::optional<double> launch_duration_ns(const NcuMetrics& metrics) {
  if (const auto usual = metrics.find("gpu__time_duration.sum"); usual != metrics.end())
    return usual->second.value;
  for (const std::string_view counter : duration_counters) {
    for (auto at = metrics.lower_bound(counter); at != metrics.end() && at->first.starts_with(counter);
         ++at) {
      if (at->second.unit == "ns") return at->second.value;
    }
  }
  for (const auto& [name, cycles] : metrics) {
    if (!contains(name, "__cycles_elapsed.") || cycles.unit != "cycle") continue;
    auto rate = metrics.find(name + ".per_second");
    // The units share a clock, so the mean's rate is also that of the greatest count.
    if (rate == metrics.end() && name.ends_with(".max"))
      rate = metrics.find(name.substr(0, name.rfind('.')) + ".avg.per_second");
    if (rate != metrics.end() && rate->second.unit == "hz" && rate->second.value > 0)
      return cycles.value / rate->second.value * 1e9;
  }
  return std::nullopt;
}

}  // namespace warpsmith
