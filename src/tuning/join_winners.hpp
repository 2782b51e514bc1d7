// Joins tuning databases, such as those that the shards of a list wrote.
#pragma once

#include <string>
#include <vector>

#include "tuning/tuning_db.hpp"

namespace warpsmith {

/// Whether it is a file that starts as a tuning database does, gzipped or not.
bool is_tuning_database(const Path& path);

struct JoinedWinners : AddedWinners {
  /// A line for each device, problem and kernel version that two files have different winners for.
  std::vector<std::string> conflicts;
};

/// Adds the winners of `inputs` to the database `output`, as `TuningWriter::add` does. Of two that conflict,
/// the earlier file's is taken. If an input cannot be read, nothing is written.
JoinedWinners join_winners(const std::vector<std::string>& inputs, const Path& output);

}  // namespace warpsmith
