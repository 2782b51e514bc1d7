// Reads a user's file a piece at a time, decompressing as it goes, for inputs too large to hold.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/files/gzip_reader.hpp"

namespace warpsmith {

class InputStream {
 public:
  /// "-" is standard input. Throws `bad_input`, as does `next`, for what cannot be read or is damaged.
  explicit InputStream(const std::string& path);

  /// The first piece, which `next` will give too. Valid until `next` has been called twice.
  std::string_view head() const { return piece_; }
  /// Valid until the next call. Empty at the end.
  std::string_view next();

  /// Throws `bad_input` if the input is known to be larger: a plain file by its size, any other by what has
  /// been read of it.
  void require_within(std::int64_t limit_bytes) const;

  /// All that `next` would give. Throws `bad_input` past `limit_bytes`.
  std::string rest(std::int64_t limit_bytes);
  bool is_compressed() const { return file_.is_compressed(); }
  /// Whether the compressed data stopped before its end. Known once `next` has given nothing.
  bool is_cut_short() const { return file_.is_cut_short(); }
  /// For messages.
  const std::string& name() const { return file_.name(); }

 private:
  InputStream(Descriptor file, const std::string& path);

  void fill();

  std::optional<std::int64_t> file_bytes_;  ///< Of an ordinary file.
  GzipReader file_;
  std::string piece_;
  std::int64_t read_bytes_ = 0;
  bool started_ = false;
};

}  // namespace warpsmith
