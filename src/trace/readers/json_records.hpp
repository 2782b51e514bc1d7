// Streams a JSON document as flat records, holding one at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/readers/piece_stream.hpp"

namespace warpsmith {

/// An object's strings and numbers, as written and in order. A member's path is its keys, each after a slash,
/// as in "/grid_size/x". The items of a list share the list's path.
struct JsonRecord {
  struct Value {
    std::string path;
    std::string text;
  };
  std::vector<Value> values;

  /// The first at that path; empty if there is none.
  std::string_view text(std::string_view path) const;
  std::int64_t integer(std::string_view path, std::int64_t otherwise = 0) const;
};

struct JsonRecordVisitor {
  /// Whether the objects at a path from the document's root are records.
  std::function<bool(std::string_view path)> is_record;
  std::function<void(std::string_view path, const JsonRecord&)> record;
  /// At the end of any object that is not in a record.
  std::function<void(std::string_view path)> end;
};

/// Returns false if the document is cut short. Throws `bad_input`, naming `file`, if it is damaged.
bool read_json_records(const PieceSource& pieces, const std::string& file, const JsonRecordVisitor& visitor);

}  // namespace warpsmith
