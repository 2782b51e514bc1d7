#include "trace/readers/kineto.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "base/error.hpp"
#include "base/text/quantities.hpp"
#include "base/text/strings.hpp"
#include "trace/operators.hpp"
#include "trace/readers/kineto_processes.hpp"
#include "trace/readers/recording.hpp"

namespace warpsmith {
namespace {

Span span_of(const ChromeObject& event) {
  const auto start_ns = microseconds_to_ns(event[Member::start]);
  const auto duration_ns = microseconds_to_ns(event[Member::duration]);
  return start_ns && duration_ns ? checked_span(*start_ns, *start_ns + *duration_ns) : Span{};
}

/// From "[256,1,1]".
Extents extents_in(std::string_view list) {
  Extents extents{};
  const char* at = list.begin();
  for (std::uint32_t& value : extents) {
    if (at == list.end()) break;
    at = std::find(std::from_chars(at + 1, list.end(), value).ptr, list.end(), ',');
  }
  return extents;
}

KernelShape shape_of(const ChromeObject& event) {
  return {.grid = extents_in(event[Member::grid]),
          .block = extents_in(event[Member::block]),
          .registers = resource(event.integer(Member::registers, not_known)),
          .shared_bytes = resource(event.integer(Member::shared_bytes, not_known))};
}

MemoryKind memory_named(std::string_view name, MemoryKind otherwise) {
  if (contains(name, "Pageable")) return MemoryKind::pageable;
  if (contains(name, "Pinned")) return MemoryKind::pinned;
  return contains(name, "Managed") ? MemoryKind::managed : otherwise;
}

/// Whether a frame of Python's stack is a module's call, or a function from outside PyTorch, which is named
/// as in "model.py(12): gelu". A module's `forward` adds nothing to the module.
bool is_the_programs_own(std::string_view frame) {
  return frame.starts_with(module_range_prefix) ||
         (contains(frame, ".py(") && !frame.starts_with("torch/") && !contains(frame, "/torch/") &&
          !frame.ends_with(": forward") && !frame.ends_with('>'));
}

/// What ROCm's traces say of a launch or a copy only in the call that asked for it.
struct Request {
  KernelShape shape;
  std::int64_t bytes = not_known;
  std::int64_t copy_kind = 0;  ///< A hipMemcpyKind.

  auto operator<=>(const Request&) const = default;
};

class KinetoReader {
 public:
  void add_event(const ChromeObject& event) {
    if (event[Member::phase] != "X") return;
    const auto is = [category = event[Member::category]](auto... names) {
      return ((category == std::string_view(names)) || ...);
    };
    if (is("kernel", "Kernel")) {
      out_.add_launch(work_of(event), name_of(event), shape_of(event), event.integer(Member::correlation));
      launch_ids_.push_back(event.integer(Member::external_id));
    } else if (is("cuda_runtime", "cuda_driver", "Runtime")) {
      add_call(event);
    } else if (is("cpu_op", "Operator") && !event[Member::name].starts_with("ProfilerStep#")) {
      add_operator(event);
    } else if (is("user_annotation", "cpu_op", "Operator") ||
               (is("python_function") && is_the_programs_own(event[Member::name]))) {
      out_.add_range(out_.trace.ranges, {span_of(event), thread_of(event), name_of(event)});
    } else if (is("gpu_memcpy", "gpu_memset", "Memcpy", "Memset")) {
      add_transfer(event);
    } else if (is("overhead")) {
      out_.add_range(out_.trace.overheads,
                     {span_of(event), thread_in(processes_.of_host_event(""), event), name_of(event)});
    } else if (is("cuda_profiler_range")) {
      has_counter_ranges_ = true;
    } else if (!is("Trace", "python_function")) {
      return;
    }
    is_kineto_ = true;
  }

  void add_device(const ChromeObject& properties) {
    properties_.push_back(properties);
    is_kineto_ = true;
  }

  std::optional<Trace> finish(const ChromeOutcome& outcome, const std::string& file) {
    if (!is_kineto_) return std::nullopt;
    if (outcome.truncated) out_.warn_truncated(file);
    if (outcome.mended > 0) {
      out_.warn(fmt::format(
          "{} is not valid JSON in {}, where PyTorch left text unescaped; it is read as if escaped", file,
          counted(outcome.mended, "place")));
    }
    if (has_counter_ranges_) {
      out_.warn(fmt::format(
          "{} holds CUPTI's counter ranges in place of kernels, and they are not read; record it without "
          "profiler_metrics in torch.profiler's experimental_config",
          file));
    }
    if (!processes_.assign_streams()) {
      out_.distrust_streams();
      out_.warn(
          fmt::format("{} joins several processes, whose kernels cannot all be matched with their calls; "
                      "give each process's own file",
                      file));
    }
    describe_devices();
    out_.link_calls();
    apply_requests();
    link_operators(out_.trace);
    link_operators_by_id();
    link_gradients(out_.trace, std::move(sequence_numbers_));
    return out_.finish();
  }

 private:
  StringId name_of(const ChromeObject& event) { return out_.text(event[Member::name]); }

  Index thread_in(Index process, const ChromeObject& event) {
    const std::int64_t tid = event.integer(Member::tid, not_known);
    return out_.builder.thread(process, tid != not_known ? tid : out_.text(event[Member::tid]));
  }

  Index thread_of(const ChromeObject& event) {
    return thread_in(processes_.of_host_event(event[Member::pid]), event);
  }

  DeviceWork work_of(const ChromeObject& event) {
    return {.span = span_of(event),
            .stream = processes_.stream(event[Member::pid],
                                        event.integer(Member::device, event.integer(Member::pid)),
                                        event.integer(Member::stream, event.integer(Member::tid))),
            .graph = extent(event.integer(Member::graph))};
  }

  void add_call(const ChromeObject& event) {
    const Index call = out_.add_call(span_of(event), thread_in(processes_.of_call(event[Member::pid]), event),
                                     name_of(event), event.integer(Member::correlation));
    if (call == no_index || !event[Member::name].starts_with("hip")) return;
    is_rocm_ = true;
    const Request request{shape_of(event), event.integer(Member::bytes, not_known),
                          event.integer(Member::kind)};
    request_of_call_.resize(call + 1);
    request_of_call_[call] = &*requests_.insert(request).first;
  }

  void add_operator(const ChromeObject& event) {
    const Span span = span_of(event);
    if (!span.timed()) return;
    if (const std::int64_t number = event.integer(Member::sequence, not_known); number >= 0)
      sequence_numbers_.push_back({static_cast<Index>(out_.trace.operators.size()), number});
    operator_ids_.emplace_back(event.integer(Member::external_id), out_.trace.operators.size());
    out_.trace.operators.push_back({span, thread_of(event), name_of(event), out_.text(event[Member::shapes]),
                                    out_.text(event[Member::types]), out_.text(event[Member::strides]),
                                    out_.text(event[Member::values])});
  }

  /// Named as in "Memcpy HtoD (Pageable -> Device)".
  void add_transfer(const ChromeObject& event) {
    const std::string_view name = event[Member::name];
    TraceTransfer transfer =
        transfer_of(work_of(event), transfer_kind_in(name), event.integer(Member::bytes, not_known));
    const std::size_t arrow = contains(name, "->") ? name.find("->") : 0;
    transfer.source = memory_named(name.substr(0, arrow), transfer.source);
    transfer.destination = memory_named(name.substr(arrow), transfer.destination);
    out_.add_transfer(transfer, event.integer(Member::correlation));
  }

  const Request* request_for(const DeviceWork& work) const {
    return work.call < request_of_call_.size() && work.graph == 0 ? request_of_call_[work.call] : nullptr;
  }

  void apply_requests() {
    Trace& trace = out_.trace;
    for (TraceLaunch& launch : trace.launches) {
      const Request* request = request_for(launch.work);
      if (request == nullptr || request->shape.block[0] == 0) continue;
      KernelShape shape = trace.shapes[launch.shape];
      shape.block = request->shape.block;
      shape.grid = request->shape.grid;
      if (takes_grid_in_threads(trace.strings[trace.calls[launch.work.call].name])) {
        shape.grid = grid_in_blocks({shape.grid[0], shape.grid[1], shape.grid[2]}, shape.block);
      }
      // The call knows only of dynamic shared memory, so its 0 says nothing.
      if (request->shape.shared_bytes > 0)
        shape.shared_bytes = std::max(shape.shared_bytes, request->shape.shared_bytes);
      launch.shape = out_.builder.shape(shape.symbol, shape);
    }
    for (TraceTransfer& transfer : trace.transfers) {
      const Request* request = request_for(transfer.work);
      if (request == nullptr) continue;
      if (transfer.bytes == not_known) transfer.bytes = std::max<std::int64_t>(request->bytes, not_known);
      // A copy to or from host memory that the device can reach is named as one within the device.
      if (transfer.kind == TransferKind::device_to_device &&
          (request->copy_kind == 1 || request->copy_kind == 2)) {
        transfer =
            transfer_of(transfer.work,
                        request->copy_kind == 1 ? TransferKind::host_to_device : TransferKind::device_to_host,
                        transfer.bytes);
      }
    }
  }

  /// For calls that are missing, or whose threads are numbered unlike the operators'. Some versions fill
  /// the id with the correlation, so it is believed only where the times agree.
  void link_operators_by_id() {
    Trace& trace = out_.trace;
    // Each process numbers its own operators.
    const auto scope = [&](Index process) { return processes_.are_several() ? process : 0; };
    const auto key_of = [&](const std::pair<std::int64_t, Index>& op) {
      return std::pair(op.first, scope(trace.threads[trace.operators[op.second].thread].process));
    };
    std::ranges::stable_sort(operator_ids_, {}, key_of);
    for (std::size_t i = 0; i < launch_ids_.size(); ++i) {
      DeviceWork& work = trace.launches[i].work;
      if (work.op != no_index || launch_ids_[i] == 0) continue;
      const std::pair key(launch_ids_[i], scope(trace.streams[work.stream].process));
      const auto found = std::ranges::lower_bound(operator_ids_, key, {}, key_of);
      if (found == operator_ids_.end() || key_of(*found) != key) continue;
      const Span& op = trace.operators[found->second].span;
      const bool has_call = work.call != no_index;
      const std::int64_t asked_ns = (has_call ? trace.calls[work.call].span : work.span).start_ns;
      if (op.start_ns <= asked_ns && (!has_call || asked_ns <= op.end_ns)) work.op = found->second;
    }
  }

  /// ROCm's events number devices with the CPUs among them, so properties apply only if all GPUs are alike.
  const ChromeObject* properties_of(std::int64_t ordinal) const {
    for (const ChromeObject& given : properties_) {
      if (!is_rocm_ && given.integer(Member::id) == ordinal) return &given;
    }
    const auto is_like_first = [&](const ChromeObject& given) {
      return given[Member::name] == properties_[0][Member::name] &&
             given[Member::units] == properties_[0][Member::units];
    };
    return !properties_.empty() && std::ranges::all_of(properties_, is_like_first) ? properties_.data()
                                                                                   : nullptr;
  }

  void describe_devices() {
    is_rocm_ |= std::ranges::any_of(properties_, [](const ChromeObject& given) {
      return given.integer(Member::warp_threads) == 64 || given[Member::name].starts_with("AMD");
    });
    for (TraceDevice& device : out_.trace.devices) {
      device.vendor = out_.text(is_rocm_ ? "AMD" : "NVIDIA");
      const ChromeObject* given = properties_of(device.ordinal);
      if (given == nullptr) continue;
      const auto number = [given](Member member) -> std::int64_t { return extent(given->integer(member)); };
      if (!(*given)[Member::name].empty()) device.name = name_of(*given);
      device.arch = out_.text(architecture_name(is_rocm_, number(Member::major), number(Member::minor)));
      device.compute_units = number(Member::units);
      device.warp_threads = number(Member::warp_threads);
      if (device.warp_threads > 0)
        device.max_warps_per_unit = number(Member::threads_per_unit) / device.warp_threads;
      device.registers_per_unit = number(Member::registers_per_unit);
      device.shared_bytes_per_unit = number(Member::shared_bytes_per_unit);
      device.memory_bytes = given->integer(Member::memory_bytes);
    }
  }

  TraceRecording out_{"kineto", ""};
  KinetoProcesses processes_{out_};
  std::vector<ChromeObject> properties_;
  std::set<Request> requests_;
  std::vector<const Request*> request_of_call_;
  std::vector<std::int64_t> launch_ids_;  ///< Each launch's "External id".
  std::vector<std::pair<std::int64_t, Index>> operator_ids_;
  std::vector<SequenceNumber> sequence_numbers_;
  bool has_counter_ranges_ = false;
  bool is_kineto_ = false;
  bool is_rocm_ = false;
};

}  // namespace

std::optional<Trace> read_kineto(const PieceSource& pieces, const std::string& file) {
  KinetoReader reader;
  const ChromeOutcome outcome =
      read_chrome_events(pieces, file,
                         {[&](const ChromeObject& event) { reader.add_event(event); },
                          [&](const ChromeObject& properties) { reader.add_device(properties); }});
  std::optional<Trace> trace = reader.finish(outcome, file);
  if (!trace && outcome.truncated) {
    fail(ErrorKind::bad_input, "{} is truncated before its first event; copy or export it again", file);
  }
  return trace;
}

}  // namespace warpsmith
