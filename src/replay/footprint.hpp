// The bytes that a launch reads and writes, found by replaying it on altered memory, with no counters.
#pragma once

#include <cstdint>
#include <optional>

#include "base/json.hpp"

namespace warpsmith {

class Replayer;

/// Each byte counts once in each direction, however often it is accessed.
struct Footprint {
  std::int64_t read_bytes = 0;       ///< Those on which the results depend.
  std::int64_t written_bytes = 0;    ///< In whole sectors of 32 bytes.
  std::int64_t undecided_bytes = 0;  ///< Further bytes that may be read.

  std::int64_t moved_bytes() const { return read_bytes + written_bytes; }
};

void to_json(Json& json, const Footprint& value);
void from_json(const Json& json, Footprint& value);

/// Of the original, which `replayer` must have validated. It searches for reads for about `limit_s`, and
/// `replayer` is of no use afterwards. Nothing if the launch is not seen to write, since no read then shows.
std::optional<Footprint> measure_footprint(Replayer& replayer, double limit_s);

}  // namespace warpsmith
