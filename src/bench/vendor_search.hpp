// Searches a vendor's library beyond what its heuristic proposes, and offers what was found.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "measure/timing/race.hpp"
#include "tuning/tuning_db.hpp"
#include "vendor/searchable.hpp"
#include "worker/worker.hpp"

namespace warpsmith {

/// Announced before each configuration of a search.
inline constexpr const char* searching_stage = "searching";

/// Goes from the fastest of the library's proposals to ever faster neighbours, for about `budget_s` at most.
/// Returns the few best that it did not propose. They have been timed briefly, and not checked.
std::vector<std::string> search_library(Device& device, SearchableProvider& library, const Problem& problem,
                                        const TimingSettings& settings, double budget_s,
                                        const Announce& announce);

/// Offers just these configurations of `library`, which it must not outlive.
std::unique_ptr<Provider> only_configs(SearchableProvider& library, std::vector<std::string> configs);

/// `library`, which for each problem also offers the configuration that its search stored in `tuning`.
std::unique_ptr<Provider> with_stored_configs(std::unique_ptr<Provider> library, TuningTable tuning);

}  // namespace warpsmith
