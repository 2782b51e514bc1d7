#include "core/record_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/process/ranks.hpp"
#include "core/agent.hpp"
#include "core/per_process.hpp"

namespace warpsmith::agent {
namespace {

class RecordFile {
 public:
  void write(raw::Type type, std::string_view body, std::string_view text) {
    text = text.substr(0, raw::chunk_bytes / 2);
    const std::lock_guard lock(mutex_);
    if (failed_) return;
    if (chunk_ == nullptr || used_ + padded_bytes(body, text) > raw::chunk_bytes) {
      failed_ = true;
      add_chunk();
      failed_ = false;
    }
    append(type, body, text);
  }

 private:
  static std::size_t padded_bytes(std::string_view body, std::string_view text) {
    return sizeof(raw::Header) + round_up(static_cast<std::int64_t>(body.size() + text.size()), 8);
  }

  void append(raw::Type type, std::string_view body, std::string_view text) {
    char* const start = chunk_ + used_;
    std::ranges::copy(text, std::ranges::copy(body, start + sizeof(raw::Header)).out);
    const raw::Header header{type, static_cast<std::uint32_t>(body.size() + text.size())};
    std::atomic_ref(*reinterpret_cast<std::uint64_t*>(start))
        .store(std::bit_cast<std::uint64_t>(header), std::memory_order_release);
    used_ += padded_bytes(body, text);
  }

  /// The space is reserved first, since a full disk would otherwise raise SIGBUS. No descriptor is kept,
  /// since programs close those that they do not know.
  void add_chunk() {
    if (path_.empty()) path_ = new_process_file(raw::extension);
    const Descriptor file(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!file) give_up(errno);
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_ + raw::chunk_bytes > limit.rlim_cur) {
      give_up(EFBIG);
    }
    const auto offset = static_cast<off_t>(size_);
    int error = EINTR;
    while (error == EINTR) error = posix_fallocate(file.get(), offset, raw::chunk_bytes);
    if (error != 0) give_up(error);
    void* chunk = mmap(nullptr, raw::chunk_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), offset);
    if (chunk == MAP_FAILED) give_up(errno);
    if (chunk_ != nullptr) munmap(chunk_, raw::chunk_bytes);
    chunk_ = static_cast<char*>(chunk);
    used_ = 0;
    size_ += raw::chunk_bytes;
    if (offset == 0) {
      const raw::Process process{getpid()};
      std::string name(std::string_view(program_invocation_short_name).substr(0, 256));
      if (const std::optional<JobRank> rank = rank_among_others()) name += ", " + describe(*rank);
      append(raw::Type::process, {reinterpret_cast<const char*>(&process), sizeof process}, name);
    }
  }

  [[noreturn]] void give_up(int error) const {
    errno = error;
    fail(ErrorKind::failed, "records were dropped: cannot write to {}: {}; make room, or set TMPDIR",
         folder().string(), errno_text());
  }

  std::mutex mutex_;
  Path path_;
  char* chunk_ = nullptr;
  std::size_t used_ = 0;
  std::size_t size_ = 0;
  bool failed_ = false;
};

struct Names {
  std::mutex mutex;
  std::deque<std::string> texts;
  std::unordered_map<std::string_view, std::uint32_t> ids;
};

}  // namespace

void write_record(raw::Type type, std::string_view body, std::string_view text) noexcept {
  guarded([&] { per_process<RecordFile>().write(type, body, text); });
}

std::uint32_t name_id(std::string_view name) {
  auto& names = per_process<Names>();
  const std::lock_guard lock(names.mutex);
  if (const auto found = names.ids.find(name); found != names.ids.end()) return found->second;
  const auto id = static_cast<std::uint32_t>(names.texts.size() + 1);
  names.ids.emplace(names.texts.emplace_back(name), id);
  write_record(raw::Name{id}, name);
  return id;
}

}  // namespace warpsmith::agent
