#include "reproducer/snapshot.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "base/files/private_file.hpp"
#include "base/hash.hpp"
#include "base/process/parallel.hpp"
#include "base/text/strings.hpp"
#include "reproducer/pages.hpp"

namespace warpsmith {
namespace {

/// How many are compressed or unpacked side by side. Each takes up to 3 MiB, in the user's program too.
constexpr std::size_t chunks_at_once = 16;

/// Stands before each chunk's zstd frame, little-endian.
struct ChunkHeader {
  std::uint32_t region;
  std::uint32_t stored_bytes;
  std::int64_t offset;
  std::uint64_t hash;
};

class Compressor {
 public:
  /// The result lasts until the next call.
  std::string_view pack(std::string_view chunk) {
    const std::size_t size =
        ZSTD_compressCCtx(context_.get(), packed_.data(), packed_.size(), chunk.data(), chunk.size(), 1);
    if (ZSTD_isError(size) != 0)
      fail(ErrorKind::failed, "cannot compress memory: {}", ZSTD_getErrorName(size));
    return {packed_.data(), size};
  }

 private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string packed_ = std::string(ZSTD_compressBound(chunk_bytes), '\0');
};

/// Appends chunks to a snapshot in order, and compresses several at once.
class ChunkFile {
 public:
  explicit ChunkFile(Path path)
      : path_(std::move(path)), file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)) {
    if (!file_) cannot_write();
  }

  /// Takes the content of `chunk`, and leaves it some other.
  void add(ChunkId id, std::uint64_t hash, std::string& chunk) {
    if (waiting_ == slots_.size()) slots_.emplace_back();
    Slot& slot = slots_[waiting_++];
    slot.header = {static_cast<std::uint32_t>(id.region), 0, id.offset, hash};
    slot.content.swap(chunk);
    if (waiting_ == chunks_at_once) flush();
  }

  void flush() {
    parallel_for(waiting_,
                 [&](std::size_t i) { slots_[i].packed = slots_[i].compressor.pack(slots_[i].content); });
    for (Slot& slot : std::span(slots_).first(std::exchange(waiting_, 0))) {
      slot.header.stored_bytes = static_cast<std::uint32_t>(slot.packed.size());
      if (!write_all(file_.get(), {reinterpret_cast<const char*>(&slot.header), sizeof slot.header}) ||
          !write_all(file_.get(), slot.packed)) {
        cannot_write();
      }
    }
  }

 private:
  struct Slot {
    ChunkHeader header{};
    std::string content;
    Compressor compressor;
    std::string_view packed;
  };

  [[noreturn]] void cannot_write() const {
    fail(ErrorKind::failed, "cannot write the launch's memory to {}: {}", path_.string(), errno_text());
  }

  Path path_;
  Descriptor file_;
  std::vector<Slot> slots_;
  std::size_t waiting_ = 0;
};

}  // namespace

Path size_note_path(const Path& folder) { return folder / ".size"; }

SnapshotWriter::SnapshotWriter(Path folder, const Reproducer& reproducer, ReadMemory read,
                               std::int64_t max_bytes)
    : folder_(std::move(folder)), reproducer_(reproducer), read_(std::move(read)), max_bytes_(max_bytes) {
  std::filesystem::create_directories(capture_folder(folder_));
  // A program's memory can hold weights, keys and its users' data.
  make_private(capture_folder(folder_));
}

void SnapshotWriter::write_before(const std::function<void(std::string_view)>& inspect) {
  write(before_path(folder_), [&](ChunkId id, std::string_view chunk, std::uint64_t hash) {
    hashes_[id] = hash;
    if (inspect) inspect(chunk);
    return true;
  });
}

void SnapshotWriter::write_after() {
  write(after_path(folder_),
        [&](ChunkId id, std::string_view /*chunk*/, std::uint64_t hash) { return hashes_.at(id) != hash; });
}

void SnapshotWriter::write(const Path& path, const Keep& keep) {
  ChunkFile file(path);
  std::string chunk;

  // By index, because `keep` may add regions.
  for (std::size_t index = 0; index < reproducer_.regions.size(); ++index) {
    if (admitted_regions_ < reproducer_.regions.size()) admit(index);
    const std::int64_t bytes = reproducer_.regions[index].bytes;
    for (ChunkId id{static_cast<int>(index), 0}; id.offset < bytes; id.offset += chunk_bytes) {
      if (!read_chunk(id, chunk)) continue;
      const std::uint64_t hash = quick_hash(chunk);
      if (keep(id, chunk, hash)) file.add(id, hash, chunk);
    }
  }
  file.flush();
}

bool SnapshotWriter::read_chunk(ChunkId id, std::string& chunk) const {
  const MemoryRegion& region = reproducer_.regions[static_cast<std::size_t>(id.region)];
  const ByteRange whole{id.offset, std::min(id.offset + chunk_bytes, region.bytes)};
  if (without(whole, region.dropped).empty()) return false;
  chunk.resize(static_cast<std::size_t>(whole.bytes()));
  read_(id.region, id.offset, chunk.data(), whole.bytes());
  blank_dropped(chunk, region, id.offset);
  return true;
}

void SnapshotWriter::admit(std::size_t first) {
  admitted_regions_ = reproducer_.regions.size();
  const std::string size = format_bytes(static_cast<double>(memory_bytes(reproducer_)));
  if (memory_bytes(reproducer_) > max_bytes_) {
    fail(ErrorKind::bad_input, "the launch's memory is at least {}, and --max-size allows {}", size,
         format_bytes(static_cast<double>(max_bytes_)));
  }
  std::error_code unknown;
  const auto free_bytes = static_cast<double>(std::filesystem::space(folder_, unknown).available);
  std::int64_t unwritten = 0;
  for (std::size_t i = first; i < admitted_regions_; ++i) unwritten += reproducer_.regions[i].bytes;

  // Memory that is mostly zeros fits where its size would not, so chunks from all over it are tried first.
  if (!unknown && static_cast<double>(unwritten) > free_bytes) {
    constexpr std::int64_t samples = 256;
    const std::int64_t stride = ceil_div(unwritten, samples);
    Compressor compressor;
    std::string chunk;
    double needed = 0;
    for (std::int64_t at = stride / 2; first < admitted_regions_; at -= reproducer_.regions[first++].bytes) {
      for (; at < reproducer_.regions[first].bytes; at += stride) {
        if (read_chunk({static_cast<int>(first), at - at % chunk_bytes}, chunk))
          needed += static_cast<double>(stride) *
                    static_cast<double>(sizeof(ChunkHeader) + compressor.pack(chunk).size()) /
                    static_cast<double>(chunk.size());
      }
    }
    if (needed > free_bytes) {
      fail(
          ErrorKind::missing,
          "the launch's {} of memory need about {} of disk before they can be trimmed, and {} are free; make "
          "room, or give -o a folder on a larger disk",
          size, format_bytes(needed), format_bytes(free_bytes));
    }
  }
  write_file_atomically(size_note_path(folder_), unknown ? size + " of memory"
                                                         : fmt::format("{} of memory, with {} of disk free",
                                                                       size, format_bytes(free_bytes)));
}

Snapshot::Snapshot(Path path, const std::vector<MemoryRegion>& regions)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  ChunkHeader header{};
  for (std::int64_t position = 0;; position += header.stored_bytes) {
    const ssize_t count = pread(file_.get(), &header, sizeof header, position);
    if (count == 0) return;
    if (count != sizeof header || header.region >= regions.size() || header.offset < 0 ||
        header.offset % chunk_bytes != 0 || header.offset >= regions[header.region].bytes ||
        header.stored_bytes > ZSTD_compressBound(chunk_bytes)) {
      damaged();
    }
    position += count;
    chunks_[{static_cast<int>(header.region), header.offset}] = {
        position, header.stored_bytes, std::min(chunk_bytes, regions[header.region].bytes - header.offset),
        header.hash};
  }
}

std::string Snapshot::read(ChunkId id) const {
  const Chunk& chunk = chunks_.at(id);
  std::string packed(static_cast<std::size_t>(chunk.stored_bytes), '\0');
  std::string content(static_cast<std::size_t>(chunk.bytes), '\0');
  if (pread(file_.get(), packed.data(), packed.size(), chunk.position) != chunk.stored_bytes ||
      ZSTD_decompress(content.data(), content.size(), packed.data(), packed.size()) != content.size() ||
      quick_hash(content) != chunk.hash) {
    damaged();
  }
  return content;
}

void Snapshot::read_each(std::span<const ChunkId> ids,
                         const std::function<void(ChunkId, std::string)>& use) const {
  std::vector<std::string> contents(chunks_at_once);
  for (std::size_t first = 0; first < ids.size(); first += chunks_at_once) {
    const std::size_t count = std::min(chunks_at_once, ids.size() - first);
    parallel_for(count, [&](std::size_t i) { contents[i] = read(ids[first + i]); });
    for (std::size_t i = 0; i < count; ++i) use(ids[first + i], std::move(contents[i]));
  }
}

void Snapshot::damaged() const {
  fail(ErrorKind::bad_input, "{} is damaged; copy or extract the reproducer again", path_.string());
}

void write_trimmed(const Path& from, const Path& to, const Reproducer& trimmed) {
  const Snapshot before(before_path(from), trimmed.regions);
  const Snapshot after(after_path(from), trimmed.regions);
  const Snapshot* latest = &before;
  const auto read = [&](int region, std::int64_t offset, void* into, std::int64_t bytes) {
    const ChunkId id{region, offset};
    (latest->chunks().contains(id) ? *latest : before)
        .read(id)
        .copy(static_cast<char*>(into), static_cast<std::size_t>(bytes));
  };
  SnapshotWriter writer(to, trimmed, read, memory_bytes(trimmed));
  writer.write_before();
  latest = &after;
  writer.write_after();
  write_reproducer(to, trimmed);
}

}  // namespace warpsmith
