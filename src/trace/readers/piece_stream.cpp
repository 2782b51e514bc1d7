#include "trace/readers/piece_stream.hpp"

#include <rapidjson/error/en.h>

#include <utility>

#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"

namespace warpsmith {

std::optional<std::int64_t> streamed_integer(std::string_view text) {
  if (text.ends_with(".0")) text.remove_suffix(2);
  return text.empty() ? std::nullopt : parse_integer(text);
}

PieceStream::PieceStream(const PieceSource& pieces, std::string file)
    : pieces_(&pieces), file_(std::move(file)) {
  refill();
  if (std::string_view(at_, end_).starts_with(byte_order_mark)) {
    for (std::size_t i = 0; i < byte_order_mark.size(); ++i) Take();
  }
  mark();
}

bool PieceStream::reaches_end() {
  const auto is_at_end = [&] { return ended_ && !is_rereading(); };
  for (; !is_at_end() && static_cast<unsigned char>(Peek()) <= ' '; Take()) note_progress();
  return is_at_end();
}

std::optional<std::string> PieceStream::marked_text_through(std::string_view ending) {
  std::string text = before_piece_ + std::string(mark_, at_);
  const std::size_t least_size = text.size() + ending.size();
  while (!ended_ && (text.size() < least_size || !text.ends_with(ending))) {
    if (text.size() > most_held_bytes) return std::nullopt;
    note_progress();
    text += Take();
  }
  return text;
}

void PieceStream::reread(std::string text) {
  resume_.emplace(at_, end_);
  reread_ = std::move(text);
  enter(reread_);
  mark();
}

void PieceStream::reject(std::size_t offset, int code) const {
  fail(ErrorKind::bad_input, "{} is damaged at byte {} of its JSON; export the trace again ({})", file_,
       offset,
       code != 0 ? rapidjson::GetParseError_En(static_cast<rapidjson::ParseErrorCode>(code))
                 : "More follows its end.");
}

void PieceStream::refill() {
  if (before_piece_.size() <= most_held_bytes) before_piece_.append(mark_, end_);
  if (resume_) {
    enter(*std::exchange(resume_, std::nullopt));
    return;
  }
  if (value_bytes_ > most_held_bytes) {
    fail(ErrorKind::bad_input, "{} has a value of more than {}, so it is not a trace", file_,
         format_bytes(most_held_bytes));
  }
  std::string_view piece = ended_ ? std::string_view() : (*pieces_)();
  ended_ = piece.empty();
  if (ended_) piece = {"\0", 1};
  given_ += piece.size();
  value_bytes_ += piece.size();
  enter(piece);
}

void PieceStream::enter(std::string_view piece) {
  mark_ = at_ = piece.data();
  end_ = at_ + piece.size();
}

}  // namespace warpsmith
