#include "tuning/join_winners.hpp"

#include <array>

#include "base/files/database_formats.hpp"
#include "base/text/printable.hpp"

namespace warpsmith {

bool is_tuning_database(const Path& path) { return has_format(unpacked_head_of_file(path), tuning_format); }

JoinedWinners join_winners(const std::vector<std::string>& inputs, const Path& output) {
  struct Origin {
    std::string_view file;
    std::string config;
  };
  std::map<std::array<std::string, 5>, Origin> origins;
  std::vector<Winner> kept;
  std::vector<std::string> conflicts;
  for (const std::string& file : inputs) {
    for (const Winner& winner : read_winners(file)) {
      const TuningEntry& entry = winner.entry;
      const auto [place, is_new] = origins.try_emplace(
          {winner.device, entry.problem, entry.kernel_version, entry.timing_method, entry.compiler}, file,
          entry.config);
      if (is_new) {
        kept.push_back(winner);
      } else if (const Origin& first = place->second; first.config != entry.config) {
        conflicts.push_back(fmt::format("{} and {} conflict on '{}': {} is kept, not {}", first.file, file,
                                        excerpt(entry.problem, 200), excerpt(first.config),
                                        excerpt(entry.config)));
      }
    }
  }
  return {TuningWriter(output).add(kept), conflicts};
}

}  // namespace warpsmith
