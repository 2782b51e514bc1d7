// The threads and memory of the one cluster of blocks that runs at a time.
#pragma once

#include <deque>
#include <map>
#include <span>

#include "base/gpu/launch_shape.hpp"
#include "device/tile_map.hpp"
#include "emulator/assembly.hpp"
#include "emulator/fiber.hpp"

namespace warpsmith::emulator {

inline constexpr int warp_lanes = 32;
inline constexpr int wave_lanes = 64;  ///< AMD's.
/// What memory holds before it is written. It is NaN in every float type.
inline constexpr unsigned char poison = 0xff;

using Bytes = std::span<unsigned char>;
using Lanes = std::array<Call*, warp_lanes>;

/// The first word of a `TileMap` points at one of these.
struct MappedTensor {
  TileMapSpec spec;
  Word address;
};

/// Where a byte lies among rows of `span` bytes: its 16-byte chunk is exchanged by its 128-byte line.
inline Word swizzled(Word address, Word span) { return address ^ address / 128 % (span / 16) * 16; }

/// Threads that have ended count as arrived.
struct Meeting {
  int expected = 0, arrived = 0;
  Word completed = 0;

  void arrive() {
    ++arrived;
    settle();
  }
  void leave() {
    --expected;
    settle();
  }
  void settle() {
    if (arrived < expected) return;
    arrived = 0;
    ++completed;
  }
};

struct Warp {
  Lanes calls{};
  Meeting meeting{warp_lanes};
};

struct Wave {
  std::array<const MfmaCall*, wave_lanes> calls{};
  Meeting meeting{wave_lanes};
};

/// Runs the instruction for every lane.
void run_mfma(const Wave& wave);

struct Block {
  Word index = 0;
  Word rank = 0;  ///< In its cluster.
  std::vector<unsigned char> shared;
  Meeting meeting;
  std::vector<Warp> warps;
  std::vector<Wave> waves;
  std::map<Word, Meeting> named_meetings;  ///< Of barriers that only some threads use.
};

struct PendingCopy {
  unsigned char* to;
  const unsigned char* from;
  Word bytes, valid_bytes;
  Word group;
};

class Machine;

struct Thread {
  Machine* machine = nullptr;
  Block* block = nullptr;
  unsigned index = 0;
  Fiber fiber;
  std::deque<PendingCopy> copies;
  Word copy_groups = 0;
  Word cluster_round = 0;

  int lane() const { return static_cast<int>(index % warp_lanes); }
  /// Pauses until `counter` is no longer `seen`.
  void wait_for_change(const Word& counter, Word seen);
  void meet(Meeting& meeting);
  /// Completes the cp.async copies of the groups before this one.
  void land_copies(Word group);
  /// Once the whole warp is at this statement, one lane calls `work` with everyone's call.
  void with_warp(Call& call, const std::function<void(const Lanes&)>& work);
  /// Throws unless the bytes exist and the address is a multiple of `alignment`.
  unsigned char* shared(Word address, Word bytes, Word alignment) const;

  const Word* awaited = nullptr;
  Word awaited_value = 0;
};

/// Each warp runs for as long as it can before the next, so a missing barrier shows.
class Machine {
 public:
  /// `memory` is all that a kernel may touch through inline assembly. A warp has `lanes`.
  explicit Machine(std::vector<Bytes> memory, int lanes = warp_lanes)
      : memory_(std::move(memory)), lanes_(lanes) {}

  /// Throws `failed` on a fault or a deadlock.
  void launch(Entry entry, const LaunchShape& shape, std::span<const Argument> arguments);

  /// As `Thread::shared`. With no bytes, only the alignment is checked.
  unsigned char* global(Word address, Word bytes, Word alignment) const;
  Meeting& cluster_meeting() { return cluster_meeting_; }

  /// Shared addresses hold the block's rank plus one above this many bits; zero there means the thread's own.
  static constexpr int rank_shift = 24;

 private:
  friend struct Thread;

  void run_cluster();
  bool run_warp(std::size_t first);

  std::vector<Bytes> memory_;
  std::size_t lanes_;
  std::vector<Block> blocks_;
  std::deque<Thread> threads_;
  Meeting cluster_meeting_;
  Host host_;
};

}  // namespace warpsmith::emulator
