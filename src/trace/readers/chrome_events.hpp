// Streams the events of a JSON trace in Chrome's format, holding one at a time.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "trace/readers/piece_stream.hpp"

namespace warpsmith {

/// The members that Kineto's events and their `args` can have, and those of its `deviceProperties`.
enum class Member : std::uint8_t {
  phase,
  category,
  name,
  pid,
  tid,
  start,
  duration,
  correlation,
  external_id,
  device,
  stream,
  graph,
  grid,
  block,
  registers,
  shared_bytes,
  bytes,
  kind,
  shapes,
  types,
  strides,
  values,
  sequence,
  id,
  major,
  minor,
  units,
  warp_threads,
  threads_per_unit,
  registers_per_unit,
  shared_bytes_per_unit,
  memory_bytes,
  other
};

/// An object's members as text. Numbers are as written, and arrays are JSON without blanks.
class ChromeObject {
 public:
  /// Empty if the object lacks it.
  std::string_view operator[](Member member) const { return texts_[static_cast<std::size_t>(member)]; }
  std::string& text(Member member) { return texts_[static_cast<std::size_t>(member)]; }
  std::int64_t integer(Member member, std::int64_t otherwise = 0) const;
  void clear();

 private:
  std::array<std::string, static_cast<std::size_t>(Member::other)> texts_;
};

struct ChromeVisitor {
  std::function<void(const ChromeObject&)> event;
  std::function<void(const ChromeObject&)> device;
};

struct ChromeOutcome {
  bool has_events = false;  ///< There is a list of events, even an empty one.
  bool truncated = false;
  std::int64_t mended = 0;  ///< Places where it was not JSON until its strings were escaped.
};

/// Whether text that starts so is a JSON object, or a list of them.
bool starts_as_json(std::string_view head);
/// Whether that JSON is Warpsmith's results, which are neither a trace nor a list.
bool starts_as_results(std::string_view head);

/// Throws `bad_input`, naming `file`, if a trace's JSON is damaged before its end, other than by missing
/// escapes.
ChromeOutcome read_chrome_events(const PieceSource& pieces, const std::string& file,
                                 const ChromeVisitor& visitor);

/// Exact, for any JSON number, rounded to the nearest nanosecond. Nothing if it is not one or is too large.
std::optional<std::int64_t> microseconds_to_ns(std::string_view decimal);

}  // namespace warpsmith
