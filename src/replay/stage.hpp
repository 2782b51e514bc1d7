// A reproducer's memory, set up on a device, and the kernels that run on it.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string_view>

#include "device/launchable.hpp"
#include "replay/filler.hpp"
#include "replay/placement.hpp"
#include "replay/spans.hpp"
#include "reproducer/capture_protocol.hpp"
#include "reproducer/snapshot.hpp"

namespace warpsmith {

/// The original kernel or a variant, ready to launch.
struct StagedKernel final : Launchable {
  Device* device = nullptr;
  std::string symbol;
  std::shared_ptr<Kernel> kernel;
  LaunchShape shape;
  /// By region. Variables are its own module's, and null where that has none of the name.
  BufferSet memory;
  BufferSet slices;
  std::vector<KernelArgument> arguments;

  void enqueue(const BufferSet& /*buffers*/) override { device->launch(*kernel, shape, arguments); }
};

/// A kept part of a span that lies in one chunk. Host memory holds only a few chunks at a time.
struct Piece {
  ChunkId chunk;
  std::size_t skip;  ///< Bytes of the chunk before it.
  std::size_t bytes;
  std::size_t offset;  ///< Kept bytes of the span before it.

  /// Where it starts in its region.
  std::int64_t position() const { return chunk.offset + static_cast<std::int64_t>(skip); }
  std::string cut(std::string whole_chunk) const {
    return std::move(whole_chunk.erase(skip + bytes).erase(0, skip));
  }
};

std::vector<Piece> pieces_of(const MemorySpan& span);

class Stage {
 public:
  /// Null if the program's addresses are taken in this process.
  static std::unique_ptr<Stage> create(Device& device, const Path& folder, Reproducer reproducer);

  const Reproducer& reproducer() const { return reproducer_; }
  Device& device() const { return device_; }
  PageFiller& filler() { return filler_; }
  const std::vector<Guard>& guards() const { return guards_; }

  StagedKernel load_original();
  /// Throws `bad_input` if it has no such kernel, or one with another signature.
  StagedKernel load_variant(const Variant& variant, const LaunchShape& shape);

  bool is_variable(int region) const {
    return !reproducer_.regions[static_cast<std::size_t>(region)].symbol.empty();
  }

  enum class Scope { everything, variables };
  /// Puts kept memory back as it was before the launch.
  void restore(const StagedKernel& kernel, Scope scope = Scope::everything);
  void write(const StagedKernel& kernel, const Piece& piece, std::string_view bytes);
  /// Makes the next `restore` write these chunks, whatever they are thought to hold.
  void distrust(const std::set<ChunkId>& chunks);
  /// Dropped pages hold `Filler::ones` until this is called.
  void fill_dropped(Filler filler);
  /// Launches, waits, and notes which chunks are not what the program computed. Returns a hash of them all.
  std::uint64_t run(StagedKernel& kernel);
  /// The same, taking it that only `watched` can change. Returns whether they are all as expected.
  bool run_watching(StagedKernel& kernel, const std::set<ChunkId>& watched);
  /// The second half of that, for a launch that is enqueued already.
  bool inspect_watched(const StagedKernel& kernel, const std::set<ChunkId>& watched);

  std::string before(const Piece& piece) const { return piece.cut(before_.read(piece.chunk)); }
  std::string expected(const Piece& piece) const {
    return piece.cut(snapshot_after(piece.chunk).read(piece.chunk));
  }
  std::string actual(const StagedKernel& kernel, const Piece& piece) const {
    return piece.cut(read(kernel, piece.chunk));
  }
  /// Whether the program's launch changed anything in the span.
  bool changes(const MemorySpan& span) const;
  /// After `run`: false only if the piece is certainly as expected.
  bool may_differ(const Piece& piece) const { return unexpected_.contains(piece.chunk); }

  /// Copies `chunks` aside, on the device. The result enqueues the copies back.
  std::function<void()> back_up(const StagedKernel& kernel, const std::set<ChunkId>& chunks);
  /// For each kernel, what undoes its launch. They share one backup of the allocations.
  std::vector<std::function<void()>> make_resets(const std::vector<StagedKernel>& kernels);

 private:
  Stage(Device& device, const Path& folder, Reproducer reproducer, PlacedMemory placement);
  StagedKernel bind(const std::shared_ptr<Module>& module, std::string_view binary, const std::string& symbol,
                    const LaunchShape& shape) const;
  std::string read(const StagedKernel& kernel, ChunkId id) const;
  std::uint64_t inspect(const StagedKernel& kernel, ChunkId id);
  std::string move_addresses(const StagedKernel& kernel, ChunkId id, std::string chunk, bool to_replay) const;
  const Snapshot& snapshot_after(ChunkId id) const { return after_.chunks().contains(id) ? after_ : before_; }

  Device& device_;
  Reproducer reproducer_;
  Snapshot before_;
  Snapshot after_;
  BufferSet allocations_;
  std::vector<Guard> guards_;
  PageFiller filler_;
  std::set<ChunkId> pristine_;  ///< Chunks of allocations that hold what they held before the launch.
  std::set<ChunkId> unexpected_;
};

}  // namespace warpsmith
