#include "workflow/reproducer/launch_choice.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/gpu/kernel_name.hpp"

namespace warpsmith {
namespace {

/// Each under the shortest form of its name that tells it from the others.
std::string list_kernels(const std::vector<KernelEvents>& kernels) {
  constexpr std::size_t most = 30;
  std::set<std::string> full_names;
  for (const KernelEvents& kernel : kernels) full_names.insert(demangle(kernel.symbol));
  std::multiset<std::string> short_names;
  for (const std::string& name : full_names) short_names.insert(short_kernel_name(name));
  std::string text;
  for (std::size_t listed = 0; const std::string& name : full_names) {
    if (listed++ == most)
      return text +
             fmt::format("\n  and {} more; 'warpsmith profile' lists them all", full_names.size() - most);
    text += "\n  " + (short_names.count(short_kernel_name(name)) == 1 ? short_kernel_name(name) : name);
  }
  return text;
}

void require_rank(const Path& agent_folder, std::int64_t wanted) {
  std::set<std::int64_t> seen;
  for (const JobRank& rank : noted_ranks(agent_folder)) seen.insert(rank.rank);
  if (seen.contains(wanted)) return;
  fail(ErrorKind::bad_input, "no process of rank {} launched a kernel; {}", wanted,
       seen.empty()
           ? "none with any rank did, so leave out --rank, or start the program with torchrun, mpirun or srun"
           : "give --rank one that did: " + list_ranks(seen));
}

}  // namespace

bool is_captured_elsewhere(const Path& agent_folder, const CaptureSettings& settings, const JobRank& own) {
  const std::set<JobRank> seen = noted_ranks(agent_folder);
  // Where srun starts a torchrun on each node, the ranks that count are the inner ones.
  if (seen.empty()) return own.rank != settings.rank && settings.rank < own.size;
  return std::ranges::count(seen, settings.rank, &JobRank::rank) == 0 && settings.rank < seen.rbegin()->size;
}

Path chosen_capture(const Path& agent_folder, const CaptureSettings& settings) {
  if (settings.rank >= 0) require_rank(agent_folder, settings.rank);
  const std::vector<KernelEvents> kernels = read_launch_logs(agent_folder);
  if (kernels.empty())
    fail(ErrorKind::bad_input,
         "the program launched no CUDA, HIP or OpenCL kernel; 'warpsmith profile -- CMD' shows what it does");
  const KernelPattern pattern(settings.kernel);
  std::map<Match, std::vector<KernelEvents>> by_match;
  for (const KernelEvents& kernel : kernels) by_match[pattern.match(kernel.symbol)].push_back(kernel);
  const auto& [match, candidates] = *by_match.begin();
  if (match == Match::none)
    fail(ErrorKind::bad_input, "no kernel matches '{}'; the program launched:{}", settings.kernel,
         list_kernels(kernels));

  const std::string name = demangle(candidates.front().symbol);
  if (std::ranges::any_of(candidates,
                          [&](const KernelEvents& kernel) { return demangle(kernel.symbol) != name; })) {
    fail(ErrorKind::bad_input, "'{}' matches several kernels; give one of these names:{}", settings.kernel,
         list_kernels(candidates));
  }
  Path slot = capture_slot(agent_folder, match);
  if (has_reproducer(slot)) return slot;
  throw_refusal(slot);

  const std::string kernel = short_kernel_name(name);
  if (std::filesystem::exists(slot))
    fail(ErrorKind::failed, "the program ended while {} was being captured", kernel);
  if (const std::int64_t launches = std::ranges::max(candidates, {}, &KernelEvents::counted).counted;
      launches > 0) {
    fail(ErrorKind::bad_input, "there is no --dispatch {}: the launches of {} go from 0 to {}",
         settings.dispatch, kernel, launches - 1);
  }
  if (candidates.front().in_graph > 0) {
    fail(ErrorKind::unsupported,
         "{} was only put into a graph, which is HIP's or was not launched inside the window; widen that, or "
         "turn the program's graphs off",
         kernel);
  }
  fail(ErrorKind::bad_input, "{} was not launched inside the window; widen --delay, --duration or --nvtx",
       kernel);
}

}  // namespace warpsmith
