// Device memory on disk, as compressed chunks that are written in a stream and read in any order.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "base/arithmetic.hpp"
#include "reproducer/reproducer.hpp"

namespace warpsmith {

/// A region is cut into chunks of this size from its start; the last may be shorter.
inline constexpr std::int64_t chunk_bytes = mebibyte;

struct ChunkId {
  int region = 0;
  std::int64_t offset = 0;

  auto operator<=>(const ChunkId&) const = default;
};

/// Copies `bytes` of a region, from `offset`, to host memory.
using ReadMemory = std::function<void(int region, std::int64_t offset, void* to, std::int64_t bytes)>;

/// Where a `SnapshotWriter` says, before it writes, how much memory it is about to. It is no part of a
/// reproducer.
Path size_note_path(const Path& folder);

/// Writes the two snapshots of a launch, holding a few chunks in memory at a time.
class SnapshotWriter {
 public:
  /// `reproducer` must outlive this. Regions that total more than `max_bytes` are refused with `bad_input`,
  /// and those that the disk has no room for with `missing`, before they are written.
  SnapshotWriter(Path folder, const Reproducer& reproducer, ReadMemory read, std::int64_t max_bytes);

  /// `inspect` sees each chunk, and may add regions to the reproducer, which are then written too.
  void write_before(const std::function<void(std::string_view chunk)>& inspect = {});
  void write_after();

 private:
  using Keep = std::function<bool(ChunkId id, std::string_view chunk, std::uint64_t hash)>;
  void write(const Path& path, const Keep& keep);
  /// Call before writing the regions from `first` on, and again whenever there are more.
  void admit(std::size_t first);
  /// False if all of the chunk is dropped.
  bool read_chunk(ChunkId id, std::string& chunk) const;

  Path folder_;
  const Reproducer& reproducer_;
  ReadMemory read_;
  std::int64_t max_bytes_;
  std::size_t admitted_regions_ = 0;
  std::map<ChunkId, std::uint64_t> hashes_;
};

class Snapshot {
 public:
  /// Throws `bad_input` if the file's chunks do not fit `regions`.
  Snapshot(Path path, const std::vector<MemoryRegion>& regions);

  struct Chunk {
    std::int64_t position;  ///< Of the compressed bytes in the file.
    std::int64_t stored_bytes;
    std::int64_t bytes;
    std::uint64_t hash;  ///< `quick_hash` of the content.
  };
  const std::map<ChunkId, Chunk>& chunks() const { return chunks_; }

  /// The content of a chunk that is there.
  std::string read(ChunkId id) const;
  /// The same for many, on all cores. `use` is called in order, in this thread.
  void read_each(std::span<const ChunkId> ids, const std::function<void(ChunkId, std::string)>& use) const;

 private:
  [[noreturn]] void damaged() const;

  Path path_;
  Descriptor file_;
  std::map<ChunkId, Chunk> chunks_;
};

/// Writes into `to` the reproducer that is in `from`, without the pages that `trimmed` drops.
void write_trimmed(const Path& from, const Path& to, const Reproducer& trimmed);

}  // namespace warpsmith
