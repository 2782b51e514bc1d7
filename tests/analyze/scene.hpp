// Plays a host thread and a device against each other, to make traces for the rules' tests.
#pragma once

#include <algorithm>
#include <string_view>
#include <utility>

#include "analyze/ranking.hpp"
#include "trace/builder.hpp"

namespace warpsmith::test {

struct Described {
  std::string_view shapes, types, strides, values;
};

/// Times are in microseconds. The device is an H100 or, for "AMD", an MI300X.
class Scene {
 public:
  explicit Scene(std::string_view vendor = "NVIDIA", std::string_view source = "warpsmith")
      : is_amd_(vendor == "AMD") {
    trace.hosts.push_back({text(source)});
    use_device(0);
  }

  Trace trace;

  StringId text(std::string_view value) { return trace.strings.intern(value); }

  /// What follows runs on that device, issued by a thread of its own from time 0.
  void use_device(Index device) {
    trace.devices.resize(std::max<std::size_t>(trace.devices.size(), device + 1));
    trace.devices[device] = {.ordinal = device,
                             .name = text(is_amd_ ? "AMD Instinct MI300X" : "NVIDIA H100"),
                             .arch = text(is_amd_ ? "gfx942" : "sm_90"),
                             .vendor = text(is_amd_ ? "AMD" : "NVIDIA"),
                             .compute_units = is_amd_ ? 304 : 132};
    const Index process = builder_.process(0, 1);
    thread_ = builder_.thread(process, device);
    stream_ = builder_.stream(process, device, 0);
    host_ns_ = device_ns_ = 0;
  }

  void think(double us) { host_ns_ += ns(us); }

  /// `name` lacks its "cuda" or "hip".
  Index call(std::string_view name, double us) {
    const Span span{host_ns_, host_ns_ + ns(us)};
    host_ns_ = span.end_ns;
    return builder_.add_call(span, thread_, text((is_amd_ ? "hip" : "cuda") + std::string(name)));
  }

  TraceLaunch& launch(std::string_view name, double us,
                      KernelShape shape = {.grid = {13200, 1, 1}, .block = {256, 1, 1}}) {
    return trace.launches.emplace_back(
        TraceLaunch{run(call("LaunchKernel", 4), us), builder_.shape(text(name), shape)});
  }

  /// Plays `body` inside a range of that name.
  void range(std::string_view name, const auto& body) {
    const std::size_t place = trace.ranges.size();
    trace.ranges.push_back({{host_ns_++, 0}, thread_, text(name)});
    body();
    trace.ranges[place].span.end_ns = ++host_ns_;
    ++host_ns_;
  }

  /// The same inside an operator, whose inputs are described as Kineto does it.
  void in_operator(std::string_view name, const Described& inputs, const auto& body) {
    const auto place = static_cast<Index>(trace.operators.size());
    trace.operators.push_back({{host_ns_++, 0},
                               thread_,
                               text(name),
                               text(inputs.shapes),
                               text(inputs.types),
                               text(inputs.strides),
                               text(inputs.values)});
    const Index outer = std::exchange(operator_, place);
    body();
    operator_ = outer;
    trace.operators[place].span.end_ns = ++host_ns_;
    ++host_ns_;
  }

  /// An operator that launches one kernel.
  void run_operator(std::string_view name, const Described& inputs, std::string_view kernel, double us) {
    in_operator(name, inputs, [&] { launch(kernel, us); });
  }

  /// The call lasts as long as the copy, unless the host's memory is pinned.
  void copy(TransferKind kind, MemoryKind host_memory, std::int64_t bytes, double us) {
    const Index asked = call("MemcpyAsync", 4);
    const bool up = kind == TransferKind::host_to_device;
    trace.transfers.push_back({run(asked, us), bytes, kind, up ? host_memory : MemoryKind::device,
                               up ? MemoryKind::device : host_memory});
    if (host_memory != MemoryKind::pinned) trace.calls[asked].span.end_ns = host_ns_ = device_ns_;
  }

  void wait(std::string_view name = "DeviceSynchronize") {
    call(name, static_cast<double>(std::max<std::int64_t>(device_ns_ - host_ns_, 0)) / 1000 + 2);
  }

  /// Plays `step` so many times, with a wait after each.
  void repeat(int steps, const auto& step) {
    for (int i = 0; i < steps; ++i) {
      step();
      wait();
    }
  }

  std::int64_t now_ns() const { return host_ns_; }

  /// The first recommendation with that id, or one whose id is empty.
  Recommendation advice(std::string_view id) const {
    const std::vector<Recommendation> all = rank_kernels(trace).recommendations;
    const auto found = std::ranges::find(all, id, &Recommendation::id);
    return found != all.end() ? *found : Recommendation{};
  }

  std::string first_id() const { return rank_kernels(trace).recommendations.at(0).id; }

 private:
  static std::int64_t ns(double us) { return static_cast<std::int64_t>(us * 1000); }

  DeviceWork run(Index asked, double us) {
    const std::int64_t start_ns = std::max(host_ns_, device_ns_) + 1000;
    device_ns_ = start_ns + ns(us);
    return {{start_ns, device_ns_}, stream_, asked, operator_};
  }

  TraceBuilder builder_{trace};
  bool is_amd_;
  Index thread_ = 0;
  Index stream_ = 0;
  Index operator_ = no_index;
  std::int64_t host_ns_ = 0;
  std::int64_t device_ns_ = 0;
};

}  // namespace warpsmith::test
