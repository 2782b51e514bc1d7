#include "base/files/files.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <random>

#include "base/error.hpp"
#include "base/files/abandoned_folders.hpp"
#include "base/process/interrupt.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

Path xdg_folder(const char* variable, const char* below_home) {
  if (const Path root = environment(variable); root.is_absolute()) return root / "warpsmith";
  if (const Path home = environment("HOME"); home.is_absolute()) return home / below_home / "warpsmith";
  return temporary_root() / fmt::format("warpsmith-{}", getuid()) / below_home;
}

bool is_special(const Path& path) {
  std::error_code ignored;
  return fs::is_other(fs::status(path, ignored));
}

Path resolved(const Path& path) {
  std::error_code error;
  Path target = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::absolute(path) : target;
}

[[noreturn]] void cannot_write(ErrorKind kind, const Path& path, const std::string& cause) {
  fail(kind, "cannot write {}: {}{}", path.string(), cause,
       kind == ErrorKind::bad_input ? "; choose another path" : "");
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Descriptor open_waiting(const Path& path, int flags) {
  for (;; ask_embedder()) {
    Descriptor file(open(path.c_str(), flags | O_CLOEXEC));
    if (file || errno != EINTR) return file;
  }
}

std::size_t read_some(int fd, std::span<char> out, std::string_view name) {
  // A signal that came just before the wait, or to another thread, does not end it.
  constexpr int patience_ms = 100;
  for (pollfd waiting{.fd = fd, .events = POLLIN};; ask_embedder()) {
    if (const int ready = poll(&waiting, 1, patience_ms); ready == 0 || (ready < 0 && errno == EINTR))
      continue;
    if (const ssize_t count = read(fd, out.data(), out.size()); count >= 0) return count;
    if (errno != EINTR && errno != EAGAIN)
      fail(ErrorKind::bad_input, "cannot read {}: {}", name, errno_text());
  }
}

bool write_all(int fd, std::string_view bytes) noexcept {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

void require_within_limit(std::string_view name, std::uintmax_t bytes, std::int64_t limit_bytes,
                          std::string_view advice) {
  if (std::cmp_less_equal(bytes, limit_bytes)) return;
  fail(ErrorKind::bad_input, "{} holds more than the limit of {}; {}", name,
       format_bytes(static_cast<double>(limit_bytes)), advice);
}

std::string read_file(const Path& path, std::int64_t limit_bytes) {
  const auto require_within = [&](std::uintmax_t bytes) {
    require_within_limit(path.native(), bytes, limit_bytes, "check that it is the right file");
  };
  const Descriptor file = open_waiting(path, O_RDONLY);
  if (!file) fail(ErrorKind::bad_input, "cannot read {}: {}", path.string(), errno_text());
  std::string content;
  if (struct stat status{}; fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode)) {
    require_within(status.st_size);
    content.reserve(status.st_size);
  }
  std::array<char, 65536> chunk{};
  while (const std::size_t count = read_some(file.get(), chunk, path.native())) {
    content.append(chunk.data(), count);
    require_within(content.size());
  }
  return content;
}

void write_file_atomically(const Path& path, std::string_view bytes) {
  if (is_special(path)) {
    const Descriptor file = open_waiting(path, O_WRONLY);
    if (!file || !write_all(file.get(), bytes)) cannot_write(ErrorKind::failed, path, errno_text());
    return;
  }
  const Path target = resolved(path);
  const Path partial =
      target.parent_path() / fmt::format(".warpsmith-{}-{:08x}", getpid(), std::random_device{}());
  const Descriptor file(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) cannot_write(ErrorKind::bad_input, path, errno_text());
  if (struct stat old{}; stat(target.c_str(), &old) == 0) fchmod(file.get(), old.st_mode & 0777);
  if (!write_all(file.get(), bytes) || fsync(file.get()) != 0 ||
      rename(partial.c_str(), target.c_str()) != 0) {
    const std::string cause = errno_text();
    unlink(partial.c_str());
    cannot_write(ErrorKind::failed, path, cause);
  }
}

void require_writable(const Path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) cannot_write(ErrorKind::bad_input, path, "it is a folder");
  const Path needed = is_special(path) ? path : resolved(path).parent_path() / ".";
  if (access(needed.c_str(), W_OK) != 0) cannot_write(ErrorKind::bad_input, path, errno_text());
}

std::string environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

Path cache_folder() { return xdg_folder("XDG_CACHE_HOME", ".cache"); }
Path data_folder() { return xdg_folder("XDG_DATA_HOME", ".local/share"); }
Path executable_path() { return fs::read_symlink("/proc/self/exe"); }

Path temporary_root() {
  for (const char* variable : {"TMPDIR", "TMP", "TEMP", "TEMPDIR"}) {
    if (const Path chosen = environment(variable); !chosen.empty()) return fs::absolute(chosen);
  }
  return "/tmp";
}

TemporaryFolder::TemporaryFolder(const Path& parent) {
  std::string pattern = (fs::absolute(parent) / temporary_name_prefix()).string() + "XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    const std::string cause = errno_text();
    fail(ErrorKind::failed, "cannot make a folder in {}: {}{}", parent.string(), cause,
         parent == temporary_root() ? "; point TMPDIR at a folder with room" : "");
  }
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace warpsmith
