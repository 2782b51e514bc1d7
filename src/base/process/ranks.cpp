#include "base/process/ranks.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "base/files/files.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

std::optional<JobRank> make_rank(std::string_view rank_text, std::string_view size_text) {
  constexpr std::int64_t largest_job = 1 << 20;
  const JobRank rank{parse_integer(trim(rank_text)).value_or(-1), parse_integer(trim(size_text)).value_or(0)};
  if (rank.rank < 0 || rank.rank >= rank.size || rank.size > largest_job) return std::nullopt;
  return rank;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return std::string(split(name.data(), '.').front());
}

}  // namespace

std::optional<JobRank> job_rank() {
  // A batch script has SLURM_PROCID and SLURM_NTASKS too, though it runs once. Only srun's tasks have a step.
  constexpr std::array launchers{
      std::pair("RANK", "WORLD_SIZE"), std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
      std::pair("PMI_RANK", "PMI_SIZE"), std::pair("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
      std::pair("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")};
  for (const auto& [rank, size] : launchers) {
    if (const auto found = make_rank(environment(rank), environment(size))) return found;
  }
  return std::nullopt;
}

std::optional<JobRank> rank_among_others() {
  const std::optional<JobRank> rank = job_rank();
  return rank && rank->size > 1 ? rank : std::nullopt;
}

std::string describe(const JobRank& rank) { return fmt::format("rank {} of {}", rank.rank, rank.size); }

std::optional<JobRank> parse_rank(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  if (words.size() < 4 || words.end()[-4] != "rank" || words.end()[-2] != "of") return std::nullopt;
  return make_rank(words.end()[-3], words.back());
}

std::string list_ranks(const std::set<std::int64_t>& ranks) {
  std::vector<std::string> runs;
  for (auto at = ranks.begin(); at != ranks.end();) {
    const std::int64_t first = *at;
    std::int64_t last = first;
    for (++at; at != ranks.end() && *at == last + 1; ++at) ++last;
    runs.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return (ranks.size() == 1 ? "rank " : "ranks ") + join(runs, ", ");
}

std::string path_for_rank(const std::string& pattern) {
  std::string expanded;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::string field = pattern.substr(at, 2);
    if (field != "%h" && field != "%r" && field != "%p") {
      expanded += pattern[at];
      continue;
    }
    ++at;
    expanded += field == "%h"
                    ? host_name()
                    : std::to_string(field == "%r" ? job_rank().value_or(JobRank{}).rank : getpid());
  }
  const std::optional<JobRank> own = rank_among_others();
  Path path = expanded;
  std::error_code ignored;
  if (!own || contains(pattern, "%r") || contains(pattern, "%p") || pattern == "-" || !path.has_filename() ||
      pattern.starts_with("/dev/std") || is_other(path, ignored))
    return expanded;
  return path.replace_filename(
      fmt::format("{}-rank{}{}", path.stem().string(), own->rank, path.extension().string()));
}

}  // namespace warpsmith
