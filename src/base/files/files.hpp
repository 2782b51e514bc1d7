// Whole-file reads, atomic writes and the folders that Warpsmith keeps things in.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace warpsmith {

using Path = std::filesystem::path;

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) noexcept : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const noexcept { return fd_; }
  explicit operator bool() const noexcept { return fd_ >= 0; }

 private:
  int fd_;
};

/// As `open`, for what may be a pipe that waits for its other end. A signal does not end the wait, unless an
/// `Embedder` then wants to stop, which throws `interrupted`.
Descriptor open_waiting(const Path& path, int flags);

/// As `read`, and waits as `open_waiting` does. Throws `bad_input`, with `name`, if it cannot be read.
std::size_t read_some(int fd, std::span<char> out, std::string_view name);

/// Writes all of `bytes`, or returns false with `errno` set.
bool write_all(int fd, std::string_view bytes) noexcept;

/// The most that is read of a file by default; of a compressed one, after decompression.
inline constexpr std::int64_t default_input_limit_bytes = std::int64_t{1} << 30;
/// For a program's device code, which may be a whole library's.
inline constexpr std::int64_t most_binary_bytes = 16 * default_input_limit_bytes;
/// For a file that Warpsmith has just written itself.
inline constexpr std::int64_t no_input_limit = INT64_MAX;

/// Throws `bad_input` if `bytes` are more than the limit, with `advice` after the name and the limit.
void require_within_limit(std::string_view name, std::uintmax_t bytes, std::int64_t limit_bytes,
                          std::string_view advice);

/// Throws `bad_input` if it cannot be read or is past the limit, which an ordinary file's size shows at once.
std::string read_file(const Path& path, std::int64_t limit_bytes = default_input_limit_bytes);

/// Readers see the old content or the new, never a part. A symbolic link is followed, and a device or a
/// pipe is written in place.
void write_file_atomically(const Path& path, std::string_view bytes);

/// Throws now if `path` could not be written later, so that a long run does not end by losing its output.
void require_writable(const Path& path);

/// The variable's value; empty if it is not set.
std::string environment(const char* variable);

Path cache_folder();    ///< `$XDG_CACHE_HOME/warpsmith`; not created.
Path data_folder();     ///< `$XDG_DATA_HOME/warpsmith`; not created.
Path temporary_root();  ///< `$TMPDIR` or /tmp, made absolute; it may not exist.
Path executable_path();

/// A new private folder, removed with its content on destruction.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const Path& parent = temporary_root());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace warpsmith
