#include "trace/readers/rocprof_stats.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/gpu/kernel_name.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

bool names_no_kernel(std::string_view name) {
  const auto starts = [name](auto... prefixes) { return (name.starts_with(prefixes) || ...); };
  const bool is_hip_call =
      starts("hip") && name.size() > 3 && std::isupper(static_cast<unsigned char>(name[3])) != 0;
  return !contains(name, "(") && !name.ends_with(".kd") &&
         (is_hip_call || name.ends_with("_API") ||
          starts("__hip", "hsa_", "MEMORY_", "KERNEL_DISPATCH", "CopyHost", "CopyDevice", "async-copy"));
}

bool is_named_for_other_work(std::string_view file) {
  if (file.ends_with(".gz")) file.remove_suffix(3);
  constexpr std::array kinds{"_api", ".hip", ".hsa", "copy", "_domain", "_allocation", "_scratch_memory"};
  return std::ranges::any_of(kinds,
                             [file](std::string kind) { return file.ends_with(kind += "_stats.csv"); });
}

}  // namespace

void read_rocprof_stats(Sheet& sheet, Trace& trace) {
  if (is_named_for_other_work(sheet.file())) return;
  const ColumnIndex name = sheet.column("Name");
  const ColumnIndex calls = sheet.column("Calls");
  const ColumnIndex total = sheet.column("TotalDurationNs");
  const ColumnIndex least = sheet.column("MinNs");
  const ColumnIndex most = sheet.column("MaxNs");
  const ColumnIndex deviation = sheet.column("StdDev");
  std::vector<KernelTotal> totals;
  bool has_kernels = false;
  std::uint64_t calls_above = 0;
  while (sheet.next_whole()) {
    // A kernel can be named "sum" too.
    const auto count = static_cast<std::uint64_t>(sheet.integer(calls));
    if (sheet.is_labelled_total() && !sheet.text(name).starts_with("sum") && count == calls_above) continue;
    if (sheet.text(name).empty()) sheet.reject("it names no kernel; mend or remove the line");
    calls_above += count;
    has_kernels |= !names_no_kernel(sheet.text(name));
    totals.push_back({trace.strings.intern(demangle(sheet.text(name))), sheet.integer(calls, not_known),
                      sheet.integer(total, not_known), sheet.integer(least, not_known),
                      sheet.integer(most, not_known), sheet.real(deviation).value_or(not_known)});
    if (totals.back().calls < 1 || totals.back().total_ns < 0)
      sheet.reject("Calls must be at least 1, and TotalDurationNs at least 0");
  }
  if (has_kernels) trace.totals.insert(trace.totals.end(), totals.begin(), totals.end());
}

}  // namespace warpsmith
