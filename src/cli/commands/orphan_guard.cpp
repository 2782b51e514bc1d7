// `warpsmith orphan-guard`: the process behind an `OrphanGuard`.
#include <csignal>
#include <memory>

#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "cli/command.hpp"
#include "record/process_tree.hpp"

namespace warpsmith::cli::orphan_guard_command {
namespace {

/// A process may fork between a search and its death.
constexpr int most_searches = 10;

int guard(const std::string& marker) {
  if (!marker.starts_with("WARPSMITH_"))
    fail(ErrorKind::bad_input, "a guard is started by another command, not by hand");
  const auto leader = static_cast<pid_t>(parse_integer(read_input("-")).value_or(0));
  for (int search = 0; search < most_searches; ++search) {
    const std::set<pid_t> orphans = find_process_tree({leader}, marker);
    if (orphans.empty()) break;
    for (const pid_t pid : orphans) kill(pid, SIGKILL);
  }
  if (leader > 1) kill(-leader, SIGKILL);
  return 0;
}

Action declare(Options& options) {
  const auto marker = std::make_shared<std::string>();
  options.option("marker", "NAME=VALUE", *marker, "");
  return [marker] { return guard(*marker); };
}

const Command command("orphan-guard", "", declare);

}  // namespace
}  // namespace warpsmith::cli::orphan_guard_command
