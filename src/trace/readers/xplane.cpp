#include "trace/readers/xplane.hpp"

#include <algorithm>
#include <protozero/exception.hpp>
#include <unordered_set>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "trace/readers/recording.hpp"
#include "trace/readers/xplane_messages.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view gpu_plane_prefix = "/device:GPU:";

/// A stat of the form "regs:32 grid:8,1,1 block:256,1,1".
class EventDetails {
 public:
  // Many events can refer to one text, so only so much of it is searched.
  explicit EventDetails(const XStat& stat) : text_(" " + std::string(stat.text.substr(0, 400)) + " ") {}

  std::string_view text(std::string_view key) const {
    const std::size_t at = text_.find(fmt::format(" {}:", key));
    if (at == std::string::npos) return {};
    const std::string_view rest = std::string_view(text_).substr(at + key.size() + 2);
    return rest.substr(0, rest.find(' '));
  }

  std::int64_t number(std::string_view key) const { return parse_integer(text(key)).value_or(not_known); }

  MemoryKind memory(std::string_view key, MemoryKind otherwise) const {
    for (const MemoryKind kind :
         {MemoryKind::pageable, MemoryKind::pinned, MemoryKind::device, MemoryKind::managed}) {
      if (text(key).starts_with(name(kind))) return kind;
    }
    return otherwise;
  }

 private:
  std::string text_;
};

KernelShape shape_in_details(const EventDetails& details) {
  const std::int64_t static_bytes = resource(details.number("static_shared"));
  return {.grid = parse_extents_list(details.text("grid")),
          .block = parse_extents_list(details.text("block")),
          .registers = resource(details.number("regs")),
          .shared_bytes = resource(static_bytes >= 0 ? static_bytes + extent(details.number("dynamic_shared"))
                                                     : details.number("group_mem")),
          .local_bytes = resource(details.number("private_mem"))};
}

Span span_of_event(const XEvent& event) {
  if (!checked_span(event.line_start_ns, event.line_start_ns).timed()) return {};
  const std::int64_t start_ns = event.line_start_ns + event.offset_ps / 1000;
  return checked_span(start_ns, start_ns + event.duration_ps / 1000);
}

std::int64_t stat_number(const std::vector<XStat>& stats, std::string_view name) {
  const XStat* stat = find_stat(stats, name);
  return stat != nullptr ? std::max<std::int64_t>(stat->number, 0) : 0;
}

std::string_view stat_text(const std::vector<XStat>& stats, std::string_view name) {
  const XStat* stat = find_stat(stats, name);
  return stat != nullptr ? stat->text : std::string_view();
}

/// XLA's direction is in the name, as in "MemcpyH2D".
TransferKind direction_named(std::string_view name) {
  std::string spelt(name.substr(0, 32));
  if (const std::size_t two = spelt.find('2'); two != std::string::npos) spelt.replace(two, 1, "to");
  return transfer_kind_in(spelt);
}

/// A file is one process.
class XplaneReader {
 public:
  Trace read(const XSpace& space, const std::string& file) {
    for (const XPlane& plane : space.planes) {
      if (plane.name().starts_with(gpu_plane_prefix)) read_gpu(plane);
    }
    for (const XPlane& plane : space.planes) {
      names_.clear();
      if (plane.name().starts_with("/host:"))
        plane.for_each_event([&](const XEvent& event) { add_host_event(event); });
    }
    constexpr std::size_t most_complaints = 10;
    for (std::size_t i = 0; i < std::min(space.complaints.size(), most_complaints); ++i)
      out_.warn(fmt::format("{}: its profiler reports: {}", file, excerpt(space.complaints[i], 300)));
    return out_.finish();
  }

 private:
  StringId name_of(const XEvent& event) {
    const auto [entry, is_new] = names_.try_emplace(event.kind);
    if (is_new) entry->second = out_.text(event.name);
    return entry->second;
  }

  void describe_gpu(TraceDevice& device, const std::vector<XStat>& stats) {
    const bool is_amd = stat_text(stats, "device_vendor") == "AMD";
    device.vendor = out_.text(is_amd ? "AMD" : "NVIDIA");
    if (const std::string_view name = stat_text(stats, "gpu_device_name"); !name.empty())
      device.name = out_.text(name);
    device.arch = out_.text(architecture_name(is_amd, stat_number(stats, "compute_cap_major"),
                                              stat_number(stats, "compute_cap_minor")));
    device.compute_units = extent(stat_number(stats, "core_count"));
    device.clock_mhz = extent(stat_number(stats, "clock_rate") / 1000);
    device.memory_bytes = stat_number(stats, "memory_size");
    device.bandwidth_bytes_per_s = stat_number(stats, "memory_bandwidth");
  }

  /// Lines that a viewer derived, such as "XLA Ops", repeat the kernels' time but have no details.
  void read_gpu(const XPlane& plane) {
    const std::int64_t ordinal = parse_integer(plane.name().substr(gpu_plane_prefix.size())).value_or(0);
    const Index device = out_.device(ordinal);
    describe_gpu(out_.trace.devices[device], plane.stats());
    names_.clear();
    plane.for_each_event([&](const XEvent& event) {
      const Correlation correlation = stat_number(event.stats, "correlation_id");
      const auto work = [&] {
        return DeviceWork{.span = span_of_event(event),
                          .stream = out_.stream(0, ordinal, event.line),
                          .graph = extent(stat_number(event.stats, "cuda_graph_id"))};
      };
      if (const XStat* kernel = find_stat(event.stats, "kernel_details")) {
        out_.add_launch(work(), name_of(event), shape_in_details(EventDetails(*kernel)), correlation);
        launched_.insert(correlation);
      } else if (const XStat* copy = find_stat(event.stats, "memcpy_details")) {
        const EventDetails details(*copy);
        TraceTransfer transfer = transfer_of(work(), direction_named(event.name), details.number("size"));
        transfer.source = details.memory("kind_src", transfer.source);
        transfer.destination = details.memory("kind_dst", transfer.destination);
        out_.add_transfer(transfer, correlation);
      } else if (const XStat* fill = find_stat(event.stats, "Memset_details")) {
        out_.add_transfer(transfer_of(work(), TransferKind::fill, EventDetails(*fill).number("num_bytes")),
                          correlation);
      }
    });
  }

  /// XLA names most calls after their work, so a launch has its kernel's name.
  StringId call_name(const XEvent& event, Correlation correlation) {
    const std::string_view name = event.name.substr(0, 64);
    if (name.starts_with("cuGraphLaunch") || name.starts_with("hipGraphLaunch"))
      return out_.text(name.substr(0, name.find(' ')));
    if (launched_.contains(correlation)) return out_.text("LaunchKernel");
    if (const XStat* copy = find_stat(event.stats, "memcpy_details"))
      return out_.text(EventDetails(*copy).number("async") == 0 ? "Memcpy" : "MemcpyAsync");
    return name == "MemoryAlloc" ? out_.text("MemAlloc") : name_of(event);
  }

  void add_host_event(const XEvent& event) {
    if (const Correlation correlation = stat_number(event.stats, "correlation_id"); correlation != 0) {
      out_.add_call(span_of_event(event), out_.thread(0, event.line), call_name(event, correlation),
                    correlation);
    } else if (const XStat* step = find_stat(event.stats, "step_num")) {
      // Whatever the program calls it, the analysis knows a step by this name.
      out_.add_range(out_.trace.ranges, {span_of_event(event), out_.thread(0, event.line),
                                         out_.text(fmt::format("step {}", step->number))});
    } else if (!event.name.starts_with('$')) {  // Those are the frames of Python's stack.
      out_.add_range(out_.trace.ranges, {span_of_event(event), out_.thread(0, event.line), name_of(event)});
    }
  }

  TraceRecording out_{"xplane", ""};
  std::map<std::int64_t, StringId> names_;  ///< Of the kinds of event in the plane that is being read.
  std::unordered_set<Correlation> launched_;
};

}  // namespace

bool starts_as_xplane(std::string_view head) {
  // The first plane, with its length and perhaps its id, and then the tag and the length of its name.
  const std::string_view start = head.substr(0, 40);
  return start.starts_with('\n') &&
         std::ranges::any_of(std::array{"/host:", "/device:", "Task Environment"}, [start](const char* name) {
           const std::size_t at = start.find(name);
           return at != std::string_view::npos && at >= 4 && start[at - 2] == '\x12';
         });
}

Trace read_xplane(std::string_view bytes, const std::string& file) {
  try {
    return XplaneReader().read(XSpace(bytes), file);
  } catch (const protozero::exception& error) {
    fail(ErrorKind::bad_input, "{} is an xplane file that is truncated or damaged; copy it again ({})", file,
         error.what());
  }
}

}  // namespace warpsmith
