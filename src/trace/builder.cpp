#include "trace/builder.hpp"

#include <algorithm>

#include "base/gpu/kernel_name.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

template <typename Key, typename Row>
Index find_or_add(std::map<Key, Index>& known, const Key& key, std::vector<Row>& rows, const Row& row) {
  const auto [entry, is_new] = known.try_emplace(key, static_cast<Index>(rows.size()));
  if (is_new) rows.push_back(row);
  return entry->second;
}

/// "cudaMemcpy" from "cudaMemcpy_ptds_v7000" or "cuMemcpy_v2".
std::string_view without_version(std::string_view call) {
  if (call.starts_with("__cuda")) call.remove_prefix(2);
  return call.substr(0, std::min({call.find("_v"), call.find("_pt"), call.find("_spt")}));
}

CallKind kind_of(std::string_view call) {
  const auto has = [call](auto... parts) { return (contains(call, parts) || ...); };
  if (has("GraphLaunch")) return CallKind::graph_launch;
  if (has("Graph", "HostFunc", "Configuration")) return CallKind::other;
  if (has("Launch", "EnqueueNDRange", "EnqueueTask")) return CallKind::launch;
  if (has("Memset", "EnqueueFill", "MemFill")) return CallKind::fill;
  if (has("Memcpy", "EnqueueRead", "EnqueueWrite", "EnqueueCopy", "EnqueueMap", "EnqueueUnmap")) {
    return CallKind::copy;
  }
  if (has("Synchronize", "clFinish", "clWaitForEvents")) return CallKind::synchronize;
  if (has("Free", "MemRelease", "ReleaseMemObject", "HostUnregister")) return CallKind::release;
  if (has("Malloc", "MemAlloc", "HostAlloc", "MemCreate", "HostRegister", "SVMAlloc", "clCreateBuffer",
          "clCreateImage")) {
    return CallKind::allocate;
  }
  return CallKind::other;
}

}  // namespace

Index TraceBuilder::process(Index host, std::int64_t pid, std::string_view name) {
  return find_or_add(processes_, {host, pid}, trace_->processes, {host, pid, trace_->strings.intern(name)});
}

Index TraceBuilder::thread(Index process, std::int64_t tid) {
  return find_or_add(threads_, {process, tid}, trace_->threads, {process, tid});
}

Index TraceBuilder::stream(Index process, Index device, std::int64_t id) {
  return find_or_add(streams_, {process, device, id}, trace_->streams, {process, device, id});
}

Index TraceBuilder::shape(StringId symbol, KernelShape shape) {
  const auto [entry, is_new] = demangled_.try_emplace(symbol);
  if (is_new) entry->second = trace_->strings.intern(demangle(trace_->strings[symbol]));
  shape.symbol = symbol;
  shape.name = entry->second;
  return find_or_add(shapes_, shape, trace_->shapes, shape);
}

Index TraceBuilder::add_call(Span span, Index thread, StringId name, bool blocking) {
  const auto [entry, is_new] = calls_by_name_.try_emplace(name);
  TraceCall& model = entry->second;
  if (is_new) {
    const std::string_view plain = without_version(trace_->strings[name]);
    model.name = trace_->strings.intern(plain);
    model.kind = kind_of(plain);
    model.blocking = model.kind == CallKind::synchronize ||
                     (model.kind == CallKind::copy && !plain.starts_with("cl") && !contains(plain, "Async"));
  }
  trace_->calls.push_back({span, thread, model.name, model.kind, model.blocking || blocking});
  return static_cast<Index>(trace_->calls.size() - 1);
}

}  // namespace warpsmith
