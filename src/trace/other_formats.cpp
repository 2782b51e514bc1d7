#include "trace/other_formats.hpp"

#include <algorithm>

#include "base/files/database_formats.hpp"
#include "base/text/strings.hpp"
#include "trace/readers/chrome_events.hpp"

namespace warpsmith {
namespace {

using namespace std::string_view_literals;

std::string_view other_json(std::string_view head) {
  const auto has = [head](auto... parts) { return (contains(head, parts) && ...); };
  if (has("\"Agent\"", "\"otherData\"") || has("\"CPU HIP API\"") || has("\"CPU HSA API\"") ||
      has("\"COPY\"", "\"process_name\""))
    return "rocprof's export for viewers; give the results.db or the results.csv that it wrote beside it";
  if (has("\"traceEvents\"", "\"/host:CPU\"") || has("\"traceEvents\"", "/device:GPU:"))
    return "JAX's or TensorFlow's export for viewers; give the .xplane.pb beside it";
  if (has("\"nodes\"", "\"schema\""))
    return "PyTorch's execution trace, which has no kernels' times; record one with torch.profiler.profile() "
           "and "
           "export_chrome_trace()";
  if (has("\"frame\"", "\"children\"", "\"metrics\""))
    return "a profile of Triton's Proton, which has only totals by scope; record one with 'warpsmith "
           "profile'";
  if (has("\"CudaEvent\"") || has("\"NvtxEvent\"") || has("\"TraceProcessEvent\"") ||
      has("\"type\":\"String\"", "\"id\""))
    return "Nsight Systems' export as JSON; give the .nsys-rep, or export it with: nsys export --type sqlite "
           "REPORT";
  if (has("\"ph\"", "\"CPU functions\""))
    return "from a PyTorch that was built without Kineto, and has neither kernels nor shapes; use another "
           "build, or record with 'warpsmith profile'";
  if (has("\"traceEvents\"") || has("\"ph\""))
    return "in Chrome's trace format, but not a trace that PyTorch's profiler wrote; record one with "
           "torch.profiler.profile() and export_chrome_trace(), or with 'warpsmith profile'";
  return {};
}

std::string_view other_text(std::string_view head) {
  const auto has = [head](auto... parts) { return (contains(head, parts) && ...); };
  if (has("Total Time (", "Instances") || has("Total Time (", "Num Calls") || has("Start (", "CorrId"))
    return "a table of 'nsys stats'; give the .nsys-rep, or the .sqlite that nsys stats wrote beside it";
  if (has("Metric Name", "Metric Unit", "-----") || has("Context 1, Stream"))
    return "Nsight Compute's text output; give the .ncu-rep, or run it again with: ncu --csv --page raw";
  if (has("Self CPU %", "CPU total"))
    return "the table of PyTorch's key_averages(); write the trace with the profiler's export_chrome_trace()";
  if (has("Profiling application:") || has("NVPROF is profiling"))
    return "nvprof's output; record the program with 'warpsmith profile', or with: nsys profile PROGRAM";
  return {};
}

std::string_view other_binary(std::string_view head, const Path& extension) {
  if (head.starts_with("PK\x03\x04"))
    return "an archive or a workbook, not a trace; unpack it, or save it as CSV";
  if (head.size() > 262 && head.substr(257, 5) == "ustar")
    return "a tar archive; unpack it with tar -xf, and give the folder";
  if (head.starts_with("\x28\xB5\x2F\xFD"))
    return "compressed with zstd, and only gzip is read; unpack it with: zstd -d";
  if (head.starts_with("\xFD"
                       "7zXZ\0"sv))
    return "compressed with xz, and only gzip is read; unpack it with: xz -d";
  if (head.starts_with("BZh"))
    return "compressed with bzip2, and only gzip is read; unpack it with: bzip2 -d";
  if (extension == ".pftrace" || extension == ".perfetto-trace" || extension == ".otf2")
    return "a trace for Perfetto or Vampir; if rocprofv3 wrote it, record it again with: rocprofv3 "
           "--output-format csv";
  if (extension == ".qdstrm")
    return "a capture that Nsight Systems did not finish; make a report of it with: QdstrmImporter -i FILE";
  if (extension == ".pickle" || extension == ".pkl")
    return "a pickle, such as PyTorch's snapshot of memory; record a trace with torch.profiler.profile() and "
           "export_chrome_trace()";
  return {};
}

}  // namespace

std::string other_format(std::string_view head, const Path& name) {
  for (const DatabaseFormat& format : {results_format, tuning_format}) {
    if (has_format(head, format)) return "not a trace; " + std::string(use_of_database(format.id));
  }
  if (starts_as_results(head)) return "not a trace; " + std::string(use_of_database(results_format.id));
  if (is_sqlite(head)) return {};
  if (is_perfetto_export(head))
    return "not a trace, but an export for Perfetto; give the trace that it was made from";
  const std::string_view binary = other_binary(head, name.extension());
  return std::string(!binary.empty() ? binary : starts_as_json(head) ? other_json(head) : other_text(head));
}

bool is_perfetto_export(std::string_view head) {
  return head.starts_with(R"({"schema_version":)") && contains(head.substr(0, 64), "displayTimeUnit");
}

std::string other_database(const std::set<std::string>& tables) {
  if (tables.contains("StringTable") && tables.contains("CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL"))
    return "a profile of nvprof; record the program with 'warpsmith profile', or with: nsys profile PROGRAM";
  if (std::ranges::any_of(tables, [](const std::string& table) { return table.starts_with("compute_"); }))
    return "an analysis of rocprof-compute; give the pmc_perf.csv in the workload's folder";
  return {};
}

}  // namespace warpsmith
