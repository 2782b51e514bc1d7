#include "trace/readers/chrome_events.hpp"

#include <rapidjson/reader.h>

#include <algorithm>
#include <utility>

#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "trace/readers/kineto_escapes.hpp"

namespace warpsmith {
namespace {

struct MemberName {
  std::string_view key;
  Member member;
};

constexpr auto event_members = std::to_array<MemberName>({{"ph", Member::phase},
                                                          {"cat", Member::category},
                                                          {"name", Member::name},
                                                          {"pid", Member::pid},
                                                          {"tid", Member::tid},
                                                          {"ts", Member::start},
                                                          {"dur", Member::duration}});
constexpr auto argument_members = std::to_array<MemberName>({{"External id", Member::external_id},
                                                             {"external id", Member::external_id},
                                                             {"correlation", Member::correlation},
                                                             {"device", Member::device},
                                                             {"stream", Member::stream},
                                                             {"graph id", Member::graph},
                                                             {"grid", Member::grid},
                                                             {"block", Member::block},
                                                             {"registers per thread", Member::registers},
                                                             {"shared memory", Member::shared_bytes},
                                                             {"bytes", Member::bytes},
                                                             {"size", Member::bytes},
                                                             {"kind", Member::kind},
                                                             {"Input Dims", Member::shapes},
                                                             {"Input dims", Member::shapes},
                                                             {"Input type", Member::types},
                                                             {"Input Strides", Member::strides},
                                                             {"Concrete Inputs", Member::values},
                                                             {"Sequence number", Member::sequence}});
constexpr auto device_members =
    std::to_array<MemberName>({{"id", Member::id},
                               {"name", Member::name},
                               {"computeMajor", Member::major},
                               {"computeMinor", Member::minor},
                               {"numSms", Member::units},
                               {"warpSize", Member::warp_threads},
                               {"maxThreadsPerMultiprocessor", Member::threads_per_unit},
                               {"regsPerMultiprocessor", Member::registers_per_unit},
                               {"sharedMemPerMultiprocessor", Member::shared_bytes_per_unit},
                               {"maxSharedMemoryPerMultiProcessor", Member::shared_bytes_per_unit},
                               {"totalGlobalMem", Member::memory_bytes}});

template <std::size_t Count>
Member member_named(const std::array<MemberName, Count>& names, std::string_view key) {
  for (const MemberName& name : names) {
    if (name.key.size() == key.size() && name.key[0] == key[0] && name.key == key) return name.member;
  }
  return Member::other;
}

// NOLINTBEGIN(readability-identifier-naming): RapidJSON chooses these names.

/// It marks the stream after each event, from where a parse that failed can start again.
class Handler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Handler> {
 public:
  Handler(const ChromeVisitor& visitor, PieceStream& stream) : visitor_(&visitor), stream_(&stream) {}

  bool has_events() const { return has_events_; }
  /// JSON that brings a new parse to where this one was at the stream's mark.
  std::string way_to_mark() const {
    if (!has_events_) return "";
    return std::string(object_depth_ == 2 ? "[" : R"({"traceEvents":[)") + (has_ended_event_ ? "{}" : "");
  }

  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    const std::string_view key(text, size);
    if (array_ != nullptr) return true;
    stream_->note_progress();
    member_ = Member::other;
    if (depth_ == 1) {
      list_ = key == "traceEvents" ? List::events : key == "deviceProperties" ? List::devices : List::none;
    } else if (list_ == List::events && depth_ == object_depth_) {
      in_arguments_ = key == "args";
      member_ = member_named(event_members, key);
    } else if (list_ == List::events && depth_ == object_depth_ + 1 && in_arguments_) {
      member_ = member_named(argument_members, key);
    } else if (list_ == List::devices && depth_ == object_depth_) {
      member_ = member_named(device_members, key);
    }
    return true;
  }

  bool RawNumber(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (array_ != nullptr) {
      item().append(text, size);
    } else if (member_ != Member::other) {
      object_.text(member_).assign(text, size);
    }
    return true;
  }

  bool String(const char* text, rapidjson::SizeType size, bool copy) {
    if (array_ == nullptr) return RawNumber(text, size, copy);
    item() += '"';
    for (const char c : std::string_view(text, size)) {
      if (c == '"' || c == '\\') *array_ += '\\';
      *array_ += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
    *array_ += '"';
    return true;
  }

  /// Null, true and false keep only their place in an array.
  bool Default() {
    if (array_ != nullptr) item() += "null";
    return true;
  }

  bool StartObject() {
    member_ = Member::other;
    if (++depth_ == object_depth_) object_.clear();
    return depth_ < most_streamed_depth;
  }

  bool EndObject(rapidjson::SizeType /*members*/) {
    member_ = Member::other;
    if (depth_-- == object_depth_ && list_ != List::none) {
      (list_ == List::events ? visitor_->event : visitor_->device)(object_);
      if (list_ == List::events) stream_->mark();
      has_ended_event_ |= list_ == List::events;
    }
    return true;
  }

  bool StartArray() {
    if (depth_ == 0) {  // A bare list of events.
      list_ = List::events;
      object_depth_ = 2;
    }
    if (list_ == List::events && !std::exchange(has_events_, true)) stream_->mark();
    if (array_ != nullptr) {
      item() += '[';
    } else if (member_ != Member::other) {
      array_ = &(object_.text(member_) = "[");
      array_depth_ = depth_;
    }
    return ++depth_ < most_streamed_depth;
  }

  bool EndArray(rapidjson::SizeType /*items*/) {
    --depth_;
    if (array_ == nullptr) return true;
    *array_ += ']';
    if (depth_ == array_depth_) array_ = nullptr;
    return true;
  }

 private:
  enum class List { none, events, devices };

  std::string& item() { return array_->back() == '[' ? *array_ : *array_ += ','; }

  const ChromeVisitor* visitor_;
  PieceStream* stream_;
  ChromeObject object_;
  List list_ = List::none;
  Member member_ = Member::other;  ///< Whose value comes next.
  std::string* array_ = nullptr;   ///< The member that is being copied.
  int depth_ = 0;
  int array_depth_ = 0;
  int object_depth_ = 3;
  bool in_arguments_ = false;
  bool has_events_ = false;
  bool has_ended_event_ = false;
};

// NOLINTEND(readability-identifier-naming)

}  // namespace

std::int64_t ChromeObject::integer(Member member, std::int64_t otherwise) const {
  return streamed_integer((*this)[member]).value_or(otherwise);
}

void ChromeObject::clear() {
  for (std::string& text : texts_) text.clear();
}

bool starts_as_json(std::string_view head) {
  if (head.starts_with(byte_order_mark)) head.remove_prefix(byte_order_mark.size());
  head = trim(head);
  if (head.starts_with('[')) head = trim(head.substr(1));
  return head.starts_with('{') && trim(head.substr(1)).starts_with('"');
}

bool starts_as_results(std::string_view head) {
  return starts_as_json(head) && contains(head, "\"schema_version\"") && contains(head, "\"cache_mode\"");
}

ChromeOutcome read_chrome_events(const PieceSource& pieces, const std::string& file,
                                 const ChromeVisitor& visitor) {
  constexpr unsigned flags = rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag |
                             rapidjson::kParseTrailingCommasFlag;
  PieceStream stream(pieces, file);
  ChromeOutcome outcome;
  for (rapidjson::ParseResult fault;; ++outcome.mended) {
    Handler handler(visitor, stream);
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<flags>(stream, handler);
    outcome.has_events |= handler.has_events();
    if (stream.reaches_end()) {
      outcome.truncated = result.IsError();
      return outcome;
    }
    // A fault within text that was mended is the first fault again.
    std::optional<std::string> text;
    if (!stream.is_rereading()) {
      fault.Set(result.Code(), result.IsError() ? result.Offset() : stream.Tell());
      text = stream.marked_text_through("\"ph\"");
    }
    const std::string mended = text ? with_escapes(*text) : "";
    if (!text || mended == *text) {
      if (!outcome.has_events) return outcome;
      stream.reject(fault.Offset(), fault.Code());
    }
    stream.reread(handler.way_to_mark() + mended);
  }
}

std::optional<std::int64_t> microseconds_to_ns(std::string_view decimal) {
  const bool negative = decimal.starts_with('-');
  if (negative) decimal.remove_prefix(1);
  std::int64_t shift = 3;
  if (const auto* mark = std::ranges::find_if(decimal, [](char c) { return c == 'e' || c == 'E'; });
      mark != decimal.end()) {
    std::string_view exponent(mark + 1, decimal.end());
    if (exponent.starts_with('+')) exponent.remove_prefix(1);
    const std::optional<std::int64_t> power = parse_integer(exponent);
    if (!power || *power < -400 || *power > 400) return std::nullopt;
    shift += *power;
    decimal = {decimal.begin(), mark};
  }
  if (decimal.empty()) return std::nullopt;
  const std::size_t point = std::min(decimal.find('.'), decimal.size());
  const std::int64_t whole_digits = static_cast<std::int64_t>(point) + shift;
  std::int64_t value = 0;
  for (std::int64_t place = 0; place <= whole_digits; ++place) {
    const auto at = static_cast<std::size_t>(place) + (static_cast<std::size_t>(place) >= point ? 1 : 0);
    const int digit = at < decimal.size() ? decimal[at] - '0' : 0;
    if (digit < 0 || digit > 9) return std::nullopt;
    if (place == whole_digits) {
      value += digit >= 5 ? 1 : 0;
    } else if (value >= std::int64_t{1} << 58) {  // So that two results can be added.
      return std::nullopt;
    } else {
      value = value * 10 + digit;
    }
  }
  return negative ? -value : value;
}

}  // namespace warpsmith
