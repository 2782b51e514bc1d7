// RapidJSON's input over the pieces of a file that is too large to hold.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/arithmetic.hpp"

namespace warpsmith {

/// Gives the next piece of a file; nothing at its end.
using PieceSource = std::function<std::string_view()>;

/// The parser recurses, so nesting must be bounded.
inline constexpr int most_streamed_depth = 200;

/// A whole number as the parser gives it, also with the ".0" that a script which rewrote the trace can leave.
std::optional<std::int64_t> streamed_integer(std::string_view text);

/// It reads as zeros after the end. The text since a mark can be taken back, and read again in another form.
class PieceStream {
 public:
  using Ch = char;

  /// `file` names it in messages.
  PieceStream(const PieceSource& pieces, std::string file);

  // NOLINTBEGIN(readability-identifier-naming): RapidJSON chooses these names.
  char Peek() const { return *at_; }
  char Take() {
    const char taken = *at_;
    if (++at_ == end_) [[unlikely]]
      refill();
    return taken;
  }
  /// The place in the file. It means nothing while `is_rereading`.
  std::size_t Tell() const { return given_ - static_cast<std::size_t>(end_ - at_); }

  // For parsing in place, which is not used.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*unused*/) {}
  static std::size_t PutEnd(char* /*unused*/) { return 0; }
  // NOLINTEND(readability-identifier-naming)

  /// The parser holds a string whole, so reading throws `bad_input` if this is not called for too long.
  void note_progress() { value_bytes_ = 0; }

  /// Passes over zeros, which a crash can leave, and blanks. True if nothing else follows.
  bool reaches_end();

  void mark() {
    mark_ = at_;
    before_piece_.clear();
  }
  /// Reads on to just after `ending`, or to the end, and gives all since the mark. Nothing if that is too
  /// long.
  std::optional<std::string> marked_text_through(std::string_view ending);
  /// Makes `text`, which is not empty, what is read next. It must not be called while `is_rereading`.
  void reread(std::string text);
  bool is_rereading() const { return resume_.has_value(); }

  /// Throws `bad_input` for JSON that is damaged at `offset`, where RapidJSON gave the error `code`.
  [[noreturn]] void reject(std::size_t offset, int code) const;

 private:
  static constexpr std::size_t most_held_bytes = 16 * mebibyte;

  void refill();
  void enter(std::string_view piece);

  const PieceSource* pieces_;
  std::string file_;
  const char* at_ = nullptr;
  const char* end_ = nullptr;
  const char* mark_ = nullptr;  ///< The piece's start, if the mark was in an earlier one.
  std::string before_piece_;    ///< From the mark on. It stops growing once it is too long.
  std::string reread_;
  std::optional<std::string_view> resume_;  ///< What is left of the piece that `reread_` interrupts.
  std::size_t given_ = 0;
  std::size_t value_bytes_ = 0;
  bool ended_ = false;
};

}  // namespace warpsmith
