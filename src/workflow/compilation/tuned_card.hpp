// Finds the card whose winners `compile` builds, which has only an architecture to go by.
#pragma once

#include "tuning/tuning_db.hpp"
#include "workflow/sweep/sweep.hpp"

namespace warpsmith {

struct TunedCard {
  DeviceInfo device;
  TuningTable winners;
};

/// The target's device with the name and the units of the one card of its architecture that has a winner for
/// any of `cases`; unchanged and with no winners if none has. `wanted`, unless empty, is a part of that
/// card's `tuning_key`. Throws `bad_input` if several cards fit, or if none fits `wanted`.
TunedCard find_tuned_card(const Path& database, const Target& target,
                          const std::vector<CountedProblem>& cases, const std::string& wanted);

}  // namespace warpsmith
