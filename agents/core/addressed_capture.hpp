// A launch between its two snapshots, under a runtime whose pointers are plain addresses.
#pragma once

#include "base/gpu/kernel_name.hpp"
#include "core/address_space.hpp"
#include "core/capture.hpp"
#include "reproducer/snapshot.hpp"

namespace warpsmith::agent {

class AddressedCapture {
 public:
  /// False if the memory is not there.
  using CopyToHost = bool (*)(void* to, std::uint64_t address, std::size_t bytes);

  AddressedCapture(Claim claim, CopyToHost copy)
      : claim_(std::move(claim)),
        copy_(copy),
        reproducer_{.dispatch = claim_.dispatch, .all_memory = capture_settings().all_memory},
        writer_(
            claim_.folder, reproducer_, [this](auto... request) { read(request...); },
            capture_settings().max_bytes) {}

  const Claim& claim() const { return claim_; }
  /// For the runtime to describe the launch in, with its arguments and its module's variables.
  Reproducer& reproducer() { return reproducer_; }

  /// The device is idle for each of these two. A kernel may wait in a peer's memory for that peer to run, so
  /// a launch that reaches such an allocation is refused.
  void write_before(const Allocations& allocations, const std::function<bool(std::uint64_t)>& is_peers = {}) {
    // Memory that the launch is not known to reach may point anywhere.
    bool is_reached = !reproducer_.all_memory;
    Reach reach(allocations, reproducer_, [&](std::uint64_t address) {
      char byte = 0;
      if (!is_peers || !is_peers(address)) return copy_(&byte, address, 1);
      if (!is_reached) return false;
      fail(ErrorKind::unsupported,
           "{} reaches the memory of another GPU or rank, at {:#x}, and could wait for it for ever in a "
           "replay; extract it from a run on one GPU",
           short_kernel_name(demangle(reproducer_.symbol)), address);
    });
    if (reproducer_.all_memory) reach.add_everything();
    is_reached = true;
    reach.follow_arguments();
    is_reached = !reproducer_.all_memory;
    writer_.write_before([&](std::string_view chunk) { reach.follow(chunk); });
  }
  void write_after() { writer_.write_after(); }

  /// `duration_ns` is 0 if it is unknown.
  void finish(double duration_ns) {
    reproducer_.program_ns = duration_ns;
    write_reproducer(claim_.folder, reproducer_);
  }

 private:
  void read(int region, std::int64_t offset, void* to, std::int64_t bytes) const {
    const std::uint64_t address =
        reproducer_.regions[static_cast<std::size_t>(region)].address + static_cast<std::uint64_t>(offset);
    if (!copy_(to, address, static_cast<std::size_t>(bytes)))
      fail(ErrorKind::failed, "cannot read device memory at {:#x}", address);
  }

  Claim claim_;
  CopyToHost copy_;
  Reproducer reproducer_;
  SnapshotWriter writer_;
};

}  // namespace warpsmith::agent
