#include "base/files/gzip_reader.hpp"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <new>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/error.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t fetch_bytes = 64 * kibibyte;
constexpr std::string_view magic = "\x1F\x8B";
constexpr int gzip_window_bits = 16 + MAX_WBITS;

void end_inflating(z_stream* stream) { inflateEnd(std::unique_ptr<z_stream>(stream).get()); }

}  // namespace

bool is_gzip(std::string_view head) { return head.starts_with(magic); }

GzipReader::GzipReader(Descriptor file, std::string name)
    : file_(std::move(file)), name_(std::move(name)), inflater_(nullptr, end_inflating) {
  if (!member_follows()) return;
  inflater_.reset(std::make_unique<z_stream>().release());
  if (inflateInit2(inflater_.get(), gzip_window_bits) != Z_OK) throw std::bad_alloc();
}

std::size_t GzipReader::read(std::span<char> out) {
  std::size_t done = 0;
  for (std::size_t more = 1; more > 0 && done < out.size(); done += more)
    more = is_compressed() ? inflate_some(out.subspan(done)) : copy_some(out.subspan(done));
  return done;
}

/// A terminal would wait again after its end, so that is remembered.
std::size_t GzipReader::fetch(std::span<char> out) {
  const std::size_t count = file_ended_ ? 0 : read_some(file_.get(), out, name_);
  file_ended_ = count == 0;
  return count;
}

/// What has been fetched and not used: at least `wanted_bytes`, unless the file ends first.
std::string_view GzipReader::waiting(std::size_t wanted_bytes) {
  while (fetched_.size() - used_bytes_ < wanted_bytes && !file_ended_) {
    fetched_.erase(0, std::exchange(used_bytes_, 0));
    const std::size_t kept = fetched_.size();
    fetched_.resize(fetch_bytes);
    fetched_.resize(kept + fetch(std::span(fetched_).subspan(kept)));
  }
  return std::string_view(fetched_).substr(used_bytes_);
}

bool GzipReader::member_follows() { return is_gzip(waiting(magic.size())); }

std::size_t GzipReader::copy_some(std::span<char> out) {
  const std::size_t count = waiting(0).copy(out.data(), out.size());
  used_bytes_ += count;
  return count > 0 ? count : fetch(out);
}

std::size_t GzipReader::inflate_some(std::span<char> out) {
  z_stream& stream = *inflater_;
  const auto room = static_cast<uInt>(std::min<std::size_t>(out.size(), mebibyte));
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = room;
  while (stream.avail_out == room && (in_member_ || member_follows())) {
    if (!in_member_) inflateReset(&stream);
    stream.avail_in = waiting(1).size();
    stream.next_in = reinterpret_cast<Bytef*>(&fetched_[used_bytes_]);
    const int code = inflate(&stream, Z_NO_FLUSH);
    used_bytes_ = fetched_.size() - stream.avail_in;
    in_member_ = code != Z_STREAM_END;
    if (code == Z_BUF_ERROR) {
      cut_short_ = true;
      break;
    }
    if (code == Z_MEM_ERROR) throw std::bad_alloc();
    if (code != Z_OK && code != Z_STREAM_END)
      fail(ErrorKind::bad_input, "cannot read {}: its gzip data is damaged; copy it again", name_);
  }
  return room - stream.avail_out;
}

}  // namespace warpsmith
