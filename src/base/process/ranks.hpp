// A process's place in a job that torchrun, MPI or Slurm started, and names that keep its files apart.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace warpsmith {

struct JobRank {
  std::int64_t rank = 0;
  std::int64_t size = 1;

  auto operator<=>(const JobRank&) const = default;
};

/// From this process's environment. Of nested launchers, the one that is usually innermost counts.
std::optional<JobRank> job_rank();
/// The same, but nothing in a job of one.
std::optional<JobRank> rank_among_others();

/// "rank 1 of 4".
std::string describe(const JobRank& rank);
/// The rank whose description `text` ends in.
std::optional<JobRank> parse_rank(std::string_view text);

/// "rank 3", "ranks 0-2, 5".
std::string list_ranks(const std::set<std::int64_t>& ranks);

/// `pattern` with %h, %r and %p replaced by the host's name, the rank and the process. If it has neither of
/// the last two and there are other ranks, "-rankN" goes before its extension, unless it names a device or a
/// pipe.
std::string path_for_rank(const std::string& pattern);

}  // namespace warpsmith
