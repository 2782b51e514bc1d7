#include "workflow/tracing/trace_problems.hpp"

#include <algorithm>
#include <map>

#include "analyze/kernel_kinds.hpp"
#include "analyze/operators/attention_problems.hpp"
#include "analyze/operators/operator_problems.hpp"
#include "base/error.hpp"
#include "base/files/database_formats.hpp"
#include "base/files/input_stream.hpp"
#include "base/text/quantities.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "trace/operators.hpp"
#include "trace/read.hpp"
#include "trace/readers/chrome_events.hpp"
#include "workflow/lists/blas_profile.hpp"

namespace warpsmith {
namespace {

constexpr const char* how_to_record =
    "record one with torch.profiler.profile(record_shapes=True) and export_chrome_trace() or, outside "
    "PyTorch, "
    "run the program with CUBLASLT_LOG_LEVEL=2 CUBLASLT_LOG_FILE=matmuls.log and give that log";

/// What the kernels under an operator show. Times are doubles, so that no trace can overflow their sums.
struct Usage {
  std::int64_t calls = 0;
  double time_ns = 0;
  double data_gradient_ns = 0;  ///< The part of it in kernels that are named for that direction.
  double weight_gradient_ns = 0;
  bool reached_device = false;
  bool used_tf32 = false;

  void add(const Usage& other, double scale = 1) {
    calls += other.calls;
    time_ns += other.time_ns * scale;
    data_gradient_ns += other.data_gradient_ns * scale;
    weight_gradient_ns += other.weight_gradient_ns * scale;
    reached_device |= other.reached_device;
    used_tf32 |= other.used_tf32;
  }
};

/// What one nanosecond of a kernel adds.
Usage usage_of_kernel(std::string_view kernel) {
  const std::string name = to_lower(kernel);
  const auto has = [&](auto... parts) { return (contains(name, parts) || ...); };
  const bool is_weights = has("wgrad", "wrw", "bwd_weight", "grad_weight");
  const bool is_data = !is_weights && has("dgrad", "_bwd");
  return {0, 1, is_data ? 1.0 : 0.0, is_weights ? 1.0 : 0.0, true, multiplies_in_tf32(kernel)};
}

/// Products that no problem line can hold.
bool is_other_product(std::string_view name) {
  return name.starts_with("aten::") && !is_problem_operator(name) &&
         (contains(name, "_scaled_dot_product_") || contains(name, "grouped_mm") ||
          contains(name, "_scaled_mm_v2") || contains(name, "pack_mm"));
}

/// The time of the kernels that compute products, by whether an operator describes them.
struct ProductTime {
  double described_ns = 0;
  double in_graphs_ns = 0;
  double elsewhere_ns = 0;  ///< Such as that of an extension's own operators.
};

bool computes_product(std::string_view kernel) {
  // Inductor names the kernels of its GEMM, convolution and attention templates "triton_tem_".
  return kernel_kind(kernel) == KernelKind::matrix ||
         mentions(to_lower(kernel), {"triton_tem_", "matmul", "flash_fwd", "flash_bwd", "fmha", "sdpa"});
}

std::vector<std::string> warnings_of_unlisted(const ProductTime& time, const std::string& file) {
  const double total_ns = time.described_ns + time.in_graphs_ns + time.elsewhere_ns;
  std::vector<std::string> warnings;
  const auto warn = [&](double part_ns, std::string_view which, std::string_view advice) {
    if (part_ns == 0) return;
    warnings.push_back(
        fmt::format("{}: GEMM, convolution or attention kernels {} ({}, {:.1f}% of such kernels' time) are "
                    "not listed; {}",
                    file, which, format_duration(part_ns), 100 * part_ns / total_ns, advice));
  };
  warn(time.in_graphs_ns, "in graphs", "they have no operator, so trace a step that runs without graphs");
  warn(time.elsewhere_ns, "under no such operator",
       "the trace has no shapes for them, but their library's log may");
  return warnings;
}

/// Each innermost operator of interest, with the work of everything below it. The products within an
/// attention operator belong to it.
std::map<Index, Usage> innermost_usages(const Trace& trace, ProductTime& products) {
  const std::vector<Index> parents = enclosing_operators(trace);
  std::vector<bool> is_wanted(trace.strings.size());
  for (StringId id = 0; id < is_wanted.size(); ++id) {
    is_wanted[id] = is_problem_operator(trace.strings[id]) || is_other_product(trace.strings[id]);
  }
  const auto nearest_wanted = [&](Index op) {
    while (op != no_index && !is_wanted[trace.operators[op].name]) op = parents[op];
    return op;
  };
  const auto owner_of = [&](Index op) {
    const Index inner = nearest_wanted(op);
    const Index outer = inner == no_index ? no_index : nearest_wanted(parents[inner]);
    return outer != no_index && is_attention_operator(trace.strings[trace.operators[outer].name]) ? outer
                                                                                                  : inner;
  };
  std::map<Index, Usage> usages;
  std::vector<Index> outer;
  for (Index op = 0; op < parents.size(); ++op) {
    if (!is_wanted[trace.operators[op].name] || owner_of(op) != op) continue;
    usages[op].calls = 1;
    outer.push_back(owner_of(parents[op]));
  }
  for (const Index op : outer) usages.erase(op);

  const auto add = [&](const DeviceWork& work, const Usage& each_ns) {
    const auto owner = usages.find(owner_of(work.op));
    if (owner != usages.end()) owner->second.add(each_ns, static_cast<double>(work.span.duration_ns()));
  };
  std::vector<std::pair<Usage, bool>> by_shape;
  by_shape.reserve(trace.shapes.size());
  for (const KernelShape& shape : trace.shapes)
    by_shape.emplace_back(usage_of_kernel(trace.strings[shape.name]),
                          computes_product(trace.strings[shape.name]));
  for (const auto& [work, shape] : trace.launches) {
    const auto& [each_ns, is_product] = by_shape[shape];
    add(work, each_ns);
    const bool is_described = owner_of(work.op) != no_index;
    if (!is_described && !is_product) continue;
    (is_described      ? products.described_ns
     : work.graph != 0 ? products.in_graphs_ns
                       : products.elsewhere_ns) += static_cast<double>(work.span.duration_ns());
  }
  for (const TraceTransfer& transfer : trace.transfers) add(transfer.work, usage_of_kernel(""));
  return usages;
}

/// Two entries are the data's and the weights' gradients, which share what is named for neither.
void weigh(std::vector<ListEntry>& entries, const Usage& usage) {
  const auto whole = [](double time_ns) { return static_cast<std::int64_t>(std::min(time_ns, 1e17)); };
  for (ListEntry& entry : entries) entry.count = usage.calls;
  if (!usage.reached_device) return;
  entries[0].device_time_ns = whole(usage.time_ns);
  if (entries.size() == 1) return;
  const double shared_ns = usage.time_ns - usage.data_gradient_ns - usage.weight_gradient_ns;
  // If only one direction's kernels are named, the others must be the other's.
  const bool is_data_named = usage.data_gradient_ns > 0;
  const bool is_weights_named = usage.weight_gradient_ns > 0;
  const double weights_share = is_data_named == is_weights_named ? 0.5 : is_data_named ? 1 : 0;
  entries[1].device_time_ns = whole(usage.weight_gradient_ns + weights_share * shared_ns);
  *entries[0].device_time_ns -= *entries[1].device_time_ns;
  if (is_data_named || is_weights_named) return;
  for (ListEntry& entry : entries) entry.notes.insert("its time is half that of both gradients");
}

void sort_by_time(ProblemList& list) {
  std::ranges::stable_sort(list.entries, std::greater(), &ListEntry::device_time_ns);
}

}  // namespace

ProblemList trace_problems(const Trace& trace, const std::string& file) {
  if (trace.operators.empty()) {
    fail(ErrorKind::bad_input, "{} is a trace without a framework's operators; {}", file, how_to_record);
  }
  if (std::ranges::all_of(trace.operators, [](const TraceOperator& op) { return op.shapes == 0; })) {
    fail(ErrorKind::bad_input, "{} is a trace without shapes; {}", file, how_to_record);
  }
  if (std::ranges::all_of(trace.operators, [](const TraceOperator& op) { return op.types == 0; })) {
    fail(ErrorKind::bad_input, "{} has its operators' shapes but not their types, as NVTX ranges do; {}",
         file, how_to_record);
  }
  // Alike calls are described once.
  std::map<std::tuple<StringId, StringId, StringId, StringId, StringId, bool, bool>, std::pair<Index, Usage>>
      groups;
  ProductTime products;
  for (const auto& [index, usage] : innermost_usages(trace, products)) {
    const TraceOperator& op = trace.operators[index];
    auto& [example, total] =
        groups[{op.name, op.shapes, op.types, op.strides, op.values, usage.used_tf32, usage.reached_device}];
    example = index;
    total.add(usage);
  }
  if (groups.empty()) {
    fail(ErrorKind::bad_input,
         "{} has no matmul, convolution or attention operators; those inside a CUDA graph are not "
         "recorded, so trace a step that runs without one",
         file);
  }
  ProblemList found{.warnings = trace.warnings};
  std::ranges::move(warnings_of_unlisted(products, file), std::back_inserter(found.warnings));
  for (const auto& [key, group] : groups) {
    const auto& [example, usage] = group;
    const TraceOperator& op = trace.operators[example];
    const std::string& name = trace.strings[op.name];
    try {
      if (is_other_product(name)) fail(ErrorKind::unsupported, "another operation");
      if (!usage.reached_device && !trace.launches.empty())
        fail(ErrorKind::unsupported, "the trace has no device work for it");
      std::vector<ListEntry> entries = operator_problems(trace.strings, op, usage.used_tf32);
      weigh(entries, usage);
      std::ranges::move(entries, std::back_inserter(found.entries));
    } catch (const Error& error) {
      found.skipped.push_back({file, 0, name + " " + trace.strings[op.shapes],
                               fmt::format("{}: {}", name, error.what()),
                               error.kind() == ErrorKind::bad_input});
    }
  }
  ProblemList list;
  append(list, std::move(found));
  sort_by_time(list);
  return list;
}

ProblemList read_problem_files(const std::vector<std::string>& paths, const Sweep& sweep) {
  ProblemList list;
  for (const std::string& path : paths) {
    InputStream input(path);
    if (starts_as_results(input.head())) {
      fail(ErrorKind::bad_input, "{} is not a list of problems; {}", input.name(),
           use_of_database(results_format.id));
    }
    append(list,
           starts_as_trace(input.head())
               ? trace_problems(read_traces(input, path), input.name())
               : parse_list_or_profile(decode_text(read_input(input), input.name()), input.name(), sweep));
  }
  sort_by_time(list);
  return list;
}

}  // namespace warpsmith
