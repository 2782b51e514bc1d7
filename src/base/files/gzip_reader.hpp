// Reads a descriptor, decompressing it if it is gzip. zlib's own gzread loses data when a signal cuts a read
// short, and cannot be stopped while it waits.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/files/files.hpp"

struct z_stream_s;  // NOLINT(readability-identifier-naming)

namespace warpsmith {

bool is_gzip(std::string_view head);

/// Members are joined, and what follows the last is ignored, as by gunzip. Each call throws `bad_input` for
/// what cannot be read or is damaged, and whatever `read_some` throws.
class GzipReader {
 public:
  /// `name` is for messages.
  GzipReader(Descriptor file, std::string name);

  /// Fills `out`, or at the end a part of it, and gives the count.
  std::size_t read(std::span<char> out);

  const std::string& name() const { return name_; }
  bool is_compressed() const { return inflater_ != nullptr; }
  /// Whether the compressed data stopped before its end. Known once `read` has not filled its buffer.
  bool is_cut_short() const { return cut_short_; }

 private:
  std::size_t fetch(std::span<char> out);
  std::string_view waiting(std::size_t wanted_bytes);
  bool member_follows();
  std::size_t copy_some(std::span<char> out);
  std::size_t inflate_some(std::span<char> out);

  Descriptor file_;
  std::string name_;
  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> inflater_;
  std::string fetched_;
  std::size_t used_bytes_ = 0;  ///< Of `fetched_`.
  bool file_ended_ = false;
  bool in_member_ = false;
  bool cut_short_ = false;
};

}  // namespace warpsmith
