#include "trace/readers/json_records.hpp"

#include <rapidjson/reader.h>

#include <algorithm>

namespace warpsmith {
namespace {

// NOLINTBEGIN(readability-identifier-naming): RapidJSON chooses these names.

class RecordHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, RecordHandler> {
 public:
  RecordHandler(const JsonRecordVisitor& visitor, PieceStream& stream)
      : visitor_(&visitor), stream_(&stream) {}

  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    // Each value holds its path, so a long key is cut. No such key is looked for.
    constexpr rapidjson::SizeType longest_key = 64;
    path_.resize(path_sizes_.back());
    path_.append(1, '/').append(text, std::min(size, longest_key));
    return true;
  }

  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (record_depth_ == 0) {
      stream_->note_progress();
    } else if (path_sizes_.size() < record_depth_ + most_record_depth) {
      record_.values.push_back({path_.substr(path_sizes_[record_depth_ - 1]), {text, size}});
    }
    return true;
  }
  bool RawNumber(const char* text, rapidjson::SizeType size, bool copy) { return String(text, size, copy); }

  bool StartObject() {
    path_sizes_.push_back(path_.size());
    if (record_depth_ == 0 && visitor_->is_record(path_)) record_depth_ = path_sizes_.size();
    return ++depth_ < most_streamed_depth;
  }

  bool EndObject(rapidjson::SizeType /*members*/) {
    path_.resize(path_sizes_.back());
    if (record_depth_ == path_sizes_.size()) {
      visitor_->record(path_, record_);
      record_.values.clear();
      record_depth_ = 0;
      stream_->note_progress();
    } else if (record_depth_ == 0) {
      visitor_->end(path_);
    }
    path_sizes_.pop_back();
    --depth_;
    return true;
  }

  bool StartArray() { return ++depth_ < most_streamed_depth; }
  bool EndArray(rapidjson::SizeType /*items*/) {
    --depth_;
    return true;
  }

 private:
  static constexpr std::size_t most_record_depth = 4;

  const JsonRecordVisitor* visitor_;
  PieceStream* stream_;
  JsonRecord record_;
  std::string path_;
  std::vector<std::size_t> path_sizes_;  ///< At the start of each open object.
  std::size_t record_depth_ = 0;         ///< The open objects, up to the record's own; 0 outside a record.
  int depth_ = 0;
};

// NOLINTEND(readability-identifier-naming)

}  // namespace

std::string_view JsonRecord::text(std::string_view path) const {
  const auto found = std::ranges::find(values, path, &Value::path);
  return found != values.end() ? found->text : std::string_view();
}

std::int64_t JsonRecord::integer(std::string_view path, std::int64_t otherwise) const {
  return streamed_integer(text(path)).value_or(otherwise);
}

bool read_json_records(const PieceSource& pieces, const std::string& file, const JsonRecordVisitor& visitor) {
  PieceStream stream(pieces, file);
  RecordHandler handler(visitor, stream);
  constexpr unsigned flags = rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<flags>(stream, handler);
  if (!stream.reaches_end()) stream.reject(result.IsError() ? result.Offset() : stream.Tell(), result.Code());
  return !result.IsError();
}

}  // namespace warpsmith
