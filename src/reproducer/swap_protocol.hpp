// What `swap` tells the agents, and how they answer. Both sides come from one build, so nothing here is a
// stored format.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/files/files.hpp"
#include "reproducer/shape_rule.hpp"

namespace warpsmith {

/// Bytes of an argument whose meaning is known, from the kernel's signature or from the user.
struct ScalarField {
  enum class Role {
    integer,  ///< It may be a size.
    real,
    any_value,  ///< The user vouches that it is no size.
  };
  std::size_t argument = 0;
  std::size_t at = 0;
  std::size_t bytes = 0;
  Role role = Role::integer;
  int exponent_bits = 0;  ///< Of a real.
};

inline constexpr double default_check_time_s = 10;

struct SwapSettings {
  std::string symbol;  ///< Of the kernel to replace.
  LaunchShape shape;   ///< The captured one.
  bool any_geometry = false;
  std::string variant_symbol;
  ShapeRule variant_shape;
  std::string variant_path;  ///< The variant's binary or text.
  bool variant_is_source = false;
  std::string build_options;
  std::vector<std::string> variables;  ///< Of the module, which the variant must see as the original would.
  std::string program;                 ///< The reproducer's `program_identity` or `code_identity`.
  bool check = true;                   ///< Replace only what checks have shown the variant to get right.
  double check_time_s = default_check_time_s;  ///< For the checks of each process.
  std::vector<ScalarField> scalars;            ///< Where two start at the same byte, the earlier counts.
};

void to_json(Json& json, const SwapSettings& value);
void from_json(const Json& json, SwapSettings& value);

/// What became of a launch of the kernel. An agent's log has exactly one of these letters for each.
enum class LaunchFate : char {
  // The variant ran.
  replaced = 'r',
  replaced_by_likeness = 's',  ///< It differs from launches that passed, but in no size.

  // The original ran, and the variant was validated on it.
  passed = 'p',
  inconclusive = 'i',
  mismatched = 'm',

  // The original ran, and nothing else.
  other_geometry = 'g',
  namesake = 'n',        ///< It is other code of the same name.
  out_of_time = 't',     ///< It is new, and the time for checks is spent.
  between_checks = 'b',  ///< It is new, and its check was not due.
  unproven = 'u',        ///< It is like one whose check proved nothing.
  uncheckable = 'c',     ///< It could not be captured or replayed, or is like one that could not.
  after_mismatch = 'a',
  in_graph = 'q',            ///< It was only recorded, and so could not be checked.
  variables_in_graph = 'v',  ///< A graph could come to undo the kernel's writes to its module's variables.
  failed = 'f',              ///< The variant could not take its place, and the agent has reported why.
};

inline constexpr const char* swap_log_extension = ".fates";

/// How many launches met each fate, in all the logs in `agent_folder`.
std::map<LaunchFate, std::int64_t> read_swap_logs(const Path& agent_folder);

/// For a check, an agent captures a launch into a folder of its own in here, and waits for a verdict in that.
inline Path checks_folder(const Path& agent_folder) { return agent_folder / "checks"; }
/// Holds a text that launches share if they have the same geometry, sizes and aliasing.
inline Path launch_kind_path(const Path& slot) { return slot / "kind"; }
/// Holds the letter of a `LaunchFate`.
inline Path verdict_path(const Path& slot) { return slot / "verdict"; }
/// Once it exists, no process replaces any launch.
inline Path mismatch_path(const Path& agent_folder) { return agent_folder / "mismatch"; }
/// The runner holds a lock on it, so that an agent can tell when no verdict will come.
inline Path runner_lock_path(const Path& agent_folder) { return agent_folder / "runner.lock"; }

}  // namespace warpsmith
