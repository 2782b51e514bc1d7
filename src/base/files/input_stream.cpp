#include "base/files/input_stream.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/error.hpp"
#include "base/files/sqlite.hpp"
#include "base/json_input.hpp"
#include "base/process/interrupt.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"

namespace warpsmith {
namespace {

constexpr unsigned piece_bytes = 256 * kibibyte;

/// The first two characters that are neither blanks nor part of a byte order mark.
std::string opening_of(std::string_view head) {
  using namespace std::string_view_literals;
  std::string opening;
  for (std::size_t at = 0; at < head.size() && opening.size() < 2; ++at) {
    if (!contains(" \t\r\n\0\xEF\xBB\xBF\xFE\xFF"sv, head.substr(at, 1))) opening += head[at];
  }
  return opening;
}

/// Keeps what a pipe gave in a file that has no name, so that even a kill leaves nothing behind.
class Spool {
 public:
  explicit Spool(std::string input) : input_(std::move(input)), folder_(temporary_root()) {
    std::string path = folder_ + "/warpsmith-XXXXXX";
    file_ = Descriptor(mkostemp(path.data(), O_CLOEXEC));
    require(file_ && unlink(path.c_str()) == 0);
  }

  void add(std::string_view piece) { require(write_all(file_.get(), piece)); }

  /// Appends the `count` bytes that were added.
  void give(std::string& bytes, std::int64_t count) const {
    const std::size_t start = bytes.size();
    bytes.resize(start + count);
    for (ssize_t done = 0, more = 0; done < count; done += more) {
      more = pread(file_.get(), &bytes[start + done], count - done, done);
      require(more > 0);
    }
  }

 private:
  void require(bool has_worked) const {
    if (has_worked) return;
    fail(ErrorKind::failed, "cannot keep {} in {}: {}; point TMPDIR at a folder with room, or give a file",
         input_, folder_, errno_text());
  }

  std::string input_;
  std::string folder_;
  Descriptor file_;
};

Descriptor open_input(const std::string& path) {
  Descriptor file =
      path == "-" ? Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)) : open_waiting(path, O_RDONLY);
  if (!file) fail(ErrorKind::bad_input, "cannot read {}: {}", input_name(path), errno_text());
  return file;
}

std::optional<std::int64_t> bytes_left_in(const Descriptor& file) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size - lseek(file.get(), 0, SEEK_CUR);
}

}  // namespace

InputStream::InputStream(const std::string& path) : InputStream(open_input(path), path) {}

InputStream::InputStream(Descriptor file, const std::string& path)
    : file_bytes_(bytes_left_in(file)), file_(std::move(file), input_name(path)) {
  fill();
}

std::string_view InputStream::next() {
  if (std::exchange(started_, true)) fill();
  return piece_;
}

void InputStream::require_within(std::int64_t limit_bytes) const {
  const std::int64_t known_bytes = std::max(read_bytes_, is_compressed() ? 0 : file_bytes_.value_or(0));
  require_within_limit(name(), known_bytes, limit_bytes, "split it");
}

std::string InputStream::rest(std::int64_t limit_bytes) {
  const std::string opening = opening_of(head());
  const bool limits_nesting = opening.starts_with('{') || opening.starts_with('[');
  // A log's line may start with a bracket too, as in "[INFO]" or "[2026-01-31".
  const bool is_json = opening.starts_with('{') || opening == "[{" || opening == "[[" || opening == "[\"";
  const bool limits_lines = !is_json && !is_sqlite(head()) && !head().starts_with("\177ELF");
  JsonGauge gauge;
  std::string excess;
  std::string bytes;
  std::optional<Spool> spool;
  std::int64_t passed_bytes = 0;  // Those after `bytes`.
  std::int64_t line_bytes = 0;
  for (std::string_view piece; !(piece = next()).empty();) {
    require_within(limit_bytes);
    line_bytes = contains(piece, "\n") || contains(piece, "\r") ? 0 : line_bytes + std::ssize(piece);
    if (limits_lines && line_bytes > most_line_bytes) {
      fail(ErrorKind::bad_input, "{} has a line of more than {}, so it is not a list, a log or a table",
           name(), format_bytes(most_line_bytes));
    }
    if (limits_nesting && excess.empty()) excess = gauge.excess_after(piece);
    if (std::ssize(bytes) < most_held_bytes) {
      bytes += piece;
      continue;
    }
    // A smaller input is left to its reader, which knows whether it must be JSON.
    if (!excess.empty()) fail(ErrorKind::bad_input, "{} cannot be read as JSON: {}", name(), excess);
    passed_bytes += std::ssize(piece);
    if (!file_bytes_) (spool ? *spool : spool.emplace(name())).add(piece);
  }
  if (spool) {
    spool->give(bytes, passed_bytes);
  } else if (passed_bytes > 0) {
    read_again(bytes, passed_bytes);
  }
  return bytes;
}

/// Appends the last `count` bytes that were read, and none that the file has gained since.
void InputStream::read_again(std::string& bytes, std::int64_t count) {
  read_bytes_ -= count;
  file_.seek(read_bytes_);
  const std::size_t whole = bytes.size() + count;
  bytes.reserve(whole);
  while (bytes.size() < whole && !next().empty()) bytes.append(piece_, 0, whole - bytes.size());
}

void InputStream::fill() {
  poll_embedder();
  piece_.resize(piece_bytes);
  piece_.resize(file_.read(piece_));
  read_bytes_ += std::ssize(piece_);
}

}  // namespace warpsmith
