// What a search among one problem's configurations is told, and what it finds.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "measure/timing/race.hpp"
#include "results/results.hpp"
#include "tuning/tuning_db.hpp"

namespace warpsmith {

struct SearchSettings {
  /// For compiling, checking and racing. The winner is timed again regardless.
  double budget_s = std::numeric_limits<double>::max();
  /// Every candidate gets the same short samples and every check. None is dropped, and none is timed again.
  bool survey = false;
  TimingSettings timing;  ///< Its stop rule is for the winner's second timing, or for the survey.
};

/// One candidate of a search.
struct Trial {
  std::string config;
  std::optional<double> predicted_ns;
  bool seeded = false;           ///< Tried whatever the budget.
  std::optional<Status> status;  ///< Nothing before it is tried, and if the budget ran out first.
  std::string reason;
  std::optional<double> max_error;
  std::vector<double> samples_ns;  ///< Short ones, for as long as it stayed in the race.
};

struct Search {
  /// The winner's second timing, or a survey's fastest; with no winner, the reason.
  Result result;
  std::string kernel_version;      ///< The winner's.
  std::vector<double> untuned_ns;  ///< The first trial's samples from the same turns, if it was correct.
  std::vector<Trial> trials;       ///< The cost model's choice first.
  double seconds = 0;
  bool stored = false;
  VendorRace vendor;  ///< These three are as in `TuningEntry`.
  VendorRace heuristic;
  std::string vendor_config;
  std::string vendor_note;  ///< Why the vendor's library was not timed, though that was asked for.
};

/// For passing them to and from a worker.
void to_json(Json& json, const SearchSettings& value);
void from_json(const Json& json, SearchSettings& value);
void to_json(Json& json, const Trial& trial);
void from_json(const Json& json, Trial& trial);
void to_json(Json& json, const Search& value);
void from_json(const Json& json, Search& value);

}  // namespace warpsmith
