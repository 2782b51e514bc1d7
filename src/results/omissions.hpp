// What a command was asked to do and did not. It goes with the results, so that no report of a part reads as
// a report of the whole.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "problem/list.hpp"

namespace warpsmith {

/// The lines of a list that were meant as problems and could not be read.
struct DamagedLines {
  std::vector<SkippedLine> lines;
  bool are_accepted = false;  ///< The user gave `--skip-damaged`. They are still named, but fail nothing.
};

DamagedLines damaged_lines(const ProblemList& list, bool are_accepted);

struct Omissions {
  DamagedLines damaged;
  std::int64_t finished_cases = 0;  ///< Every round of a case counts.
  std::int64_t planned_cases = 0;   ///< 0 where the plan is not known.
  bool nothing_ran = false;         ///< No provider supported any case.
  /// The user's own kernels that supported no case, although another provider did.
  std::vector<std::string> idle_candidates;

  bool is_unfinished() const { return finished_cases < planned_cases; }
  /// Whether the command may exit with 0.
  bool is_complete() const;
};

/// A sentence for each kind of omission, with no full stop.
std::vector<std::string> summarise(const Omissions& omissions);

/// As `summarise`, followed by up to `most_lines` of the damaged lines, each with its place and its fault.
std::vector<std::string> describe(const Omissions& omissions, std::size_t most_lines = 100);

/// The CSV column that holds `describe`'s sentences, in a table that has any omission.
inline constexpr const char* omissions_column = "omissions";
/// The CSV column beside it, which is "false" unless the omissions were accepted.
inline constexpr const char* complete_column = "complete";

/// These add keys to a JSON object, and read them from one that may lack them. Reading throws `bad_input`.
void write_damaged_lines(Json& object, const DamagedLines& damaged);
DamagedLines read_damaged_lines(const Json& object);
void write_omissions(Json& document, const Omissions& omissions);
/// `nothing_ran` is left false, since it follows from the results.
Omissions read_omissions(const Json& document);

}  // namespace warpsmith
