#include "workflow/compilation/tuned_card.hpp"

#include <algorithm>

#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

std::vector<TunedCard> cards_with_winners(const Path& database, const Target& target,
                                          const std::vector<CountedProblem>& cases) {
  const DeviceInfo& typical = target.device;
  std::vector<TunedCard> cards;
  for (const DeviceInfo& known : tuned_devices(database)) {
    if (known.arch != typical.arch) continue;
    TunedCard card{typical, TuningTable(database, known, {.compiler = target.compiler->version()})};
    card.device.name = known.name;
    card.device.compute_units = known.compute_units;
    const auto has_winner = [&](const CountedProblem& item) {
      return !card.winners.entries(item.problem.line()).empty();
    };
    if (std::ranges::any_of(cases, has_winner)) cards.push_back(std::move(card));
  }
  return cards;
}

}  // namespace

TunedCard find_tuned_card(const Path& database, const Target& target,
                          const std::vector<CountedProblem>& cases, const std::string& wanted) {
  std::vector<TunedCard> cards;
  try {
    cards = cards_with_winners(database, target, cases);
  } catch (const Error& error) {
    fail(error.kind(), "{}; --no-tuning does without it", error.what());
  }
  std::string choices;
  for (const TunedCard& card : cards) choices += "\n  " + printable(tuning_key(card.device));
  std::erase_if(cards, [&](const TunedCard& card) {
    return !contains(to_lower(tuning_key(card.device)), to_lower(trim(wanted)));
  });
  if (cards.size() == 1) return std::move(cards.front());
  if (cards.size() > 1) {
    fail(ErrorKind::bad_input, "{} has winners from several cards; choose one with --card:{}",
         database.string(), choices);
  }
  if (!wanted.empty()) {
    fail(ErrorKind::bad_input, "{} has no winner for these problems from an {} card named '{}'{}{}",
         database.string(), target.device.arch, excerpt(wanted),
         choices.empty() ? "" : "; it has some from:", choices);
  }
  return {target.device, {}};
}

}  // namespace warpsmith
