#include "base/files/input_stream.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/process/interrupt.hpp"
#include "base/text/text_input.hpp"

namespace warpsmith {
namespace {

constexpr unsigned piece_bytes = 256 * kibibyte;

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
  std::string bytes;
  for (std::string_view piece; !(piece = next()).empty(); bytes += piece) require_within(limit_bytes);
  return bytes;
}

void InputStream::fill() {
  poll_embedder();
  piece_.resize(piece_bytes);
  piece_.resize(file_.read(piece_));
  read_bytes_ += std::ssize(piece_);
}

}  // namespace warpsmith
