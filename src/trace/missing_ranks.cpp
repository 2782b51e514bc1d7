#include "trace/missing_ranks.hpp"

#include <fmt/core.h>

#include <map>

#include "base/process/ranks.hpp"

namespace warpsmith {

std::vector<std::string> missing_ranks(const Trace& trace) {
  std::map<std::int64_t, std::set<std::int64_t>> seen_by_size;
  for (const TraceProcess& process : trace.processes) {
    if (const auto rank = parse_rank(trace.strings[process.name]))
      seen_by_size[rank->size].insert(rank->rank);
  }
  std::vector<std::string> warnings;
  for (const auto& [size, seen] : seen_by_size) {
    std::set<std::int64_t> missing;
    for (std::int64_t rank = 0; rank < size; ++rank) {
      if (!seen.contains(rank)) missing.insert(missing.end(), rank);
    }
    if (missing.empty()) continue;
    warnings.push_back(fmt::format(
        "nothing is recorded here from {} of {}; a rank may have failed or used no device, or be in another "
        "trace, which 'warpsmith analyze' takes together with this one",
        list_ranks(missing), size));
  }
  return warnings;
}

}  // namespace warpsmith
