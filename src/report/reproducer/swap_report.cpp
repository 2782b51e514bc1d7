#include "report/reproducer/swap_report.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace warpsmith {
namespace {

struct Reason {
  LaunchFate fate;
  const char* key;
  std::string text;
};

/// Every fate of a launch that was neither checked nor replaced.
std::vector<Reason> reasons_for_leaving(const Swap& swap) {
  using enum LaunchFate;
  return {
      {other_geometry, "other_geometry",
       fmt::format("not the captured geometry ({}); --any-geometry takes the others too",
                   describe(swap.shape))},
      {namesake, "other_code",
       "another kernel of the same name, built from other source or options; if the program has changed, "
       "extract "
       "the kernel again"},
      {out_of_time, "out_of_time",
       "new launches, after the time for checks was spent; --check-time gives more, and --any-value names an "
       "integer that is no size, such as a step counter"},
      {between_checks, "between_checks", "new launches between two checks"},
      {unproven, "unproven", "repeats of a launch whose check proved nothing"},
      {uncheckable, "uncheckable", "launches that could not be checked"},
      {after_mismatch, "after_mismatch", "launches after the mismatch"},
      {in_graph, "in_graph",
       "launches recorded into a graph, where none can be checked; under CUDA they are replaced once a "
       "launch "
       "like them has passed outside a graph, or with --no-check"},
      {variables_in_graph, "variables_in_graph",
       "launches in a graph, where the variant cannot safely share its module's variables with the program; "
       "remove from it any that the kernel does not use"},
      {failed, "failed", "the variant could not take the kernel's place"}};
}

std::string launches_text(std::int64_t count) {
  return fmt::format("{} launch{}", count, count == 1 ? "" : "es");
}

void add_findings(std::vector<std::string>& messages, const Swap& swap) {
  const SwapFindings& findings = swap.findings;
  if (findings.mismatch.empty()) {
    for (const std::string& reason : findings.unproven)
      messages.push_back(
          fmt::format("INCONCLUSIVE on {}; --accept-inconclusive lets such a check pass", reason));
    return;
  }
  messages.push_back("replacing stopped at a MISMATCH on " + findings.mismatch);
  if (swap.replaced() > 0)
    messages.emplace_back("the variant had replaced earlier launches, so run the program again without it");
}

}  // namespace

std::vector<std::string> swap_messages(const Swap& swap) {
  const AgentMessages& agents = swap.outcome.messages;
  std::vector<std::string> messages = agents.warnings;
  messages.insert(messages.end(), agents.errors.begin(), agents.errors.end());
  messages.push_back(fmt::format("checked {}, replaced {} of {}, and left {} ({} in all)",
                                 launches_text(swap.checked()), launches_text(swap.replaced()), swap.kernel,
                                 swap.left(), swap.launches()));
  if (swap.launches() == 0 && agents.errors.empty())
    messages.emplace_back(
        "the program did not launch that kernel; give the command that it was extracted from");
  if (swap.checked() > 0) {
    messages.push_back(
        fmt::format("of those checked, which ran the original: {} passed, {} proved nothing, {} failed",
                    swap.count(LaunchFate::passed), swap.count(LaunchFate::inconclusive),
                    swap.count(LaunchFate::mismatched)));
  }
  if (const std::int64_t count = swap.count(LaunchFate::replaced_by_likeness); count > 0) {
    messages.push_back(fmt::format(
        "of those replaced, {} had the sizes of a launch that passed, but other scalars or addresses",
        count));
  }
  for (const Reason& reason : reasons_for_leaving(swap)) {
    if (swap.count(reason.fate) > 0)
      messages.push_back(fmt::format("of those left, {}: {}", swap.count(reason.fate), reason.text));
  }
  add_findings(messages, swap);
  if (!swap.outcome.exit.succeeded()) messages.push_back("the program " + swap.outcome.exit.describe());
  return messages;
}

std::string render_swap(const Swap& swap) {
  Json left_because = Json::object();
  for (const Reason& reason : reasons_for_leaving(swap)) {
    if (swap.count(reason.fate) > 0) left_because[reason.key] = swap.count(reason.fate);
  }
  return to_text({{"returncode", swap.exit_code()},
                  {"checked", swap.checked()},
                  {"replaced", swap.replaced()},
                  {"left", swap.left()},
                  {"left_because", left_because},
                  {"mismatch", swap.findings.mismatch.empty() ? Json() : Json(swap.findings.mismatch)},
                  {"messages", swap_messages(swap)}});
}

}  // namespace warpsmith
