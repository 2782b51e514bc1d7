// Cuts one launch out of a program, proves that it replays, and leaves it in a folder that stands alone.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "record/runner.hpp"
#include "replay/replayer.hpp"
#include "replay/source.hpp"

namespace warpsmith {

struct ExtractRequest {
  std::vector<std::string> command;
  CaptureSettings capture;
  Window window;
  double timeout_s = 300;  ///< For the program. A capture that was complete by then is kept.
  bool stop = false;       ///< End the program once a launch is captured.
  Path folder;             ///< It must not exist, or be empty.
  std::string language;    ///< The runtime that the user expects; empty for any.
  SourceSearch source;
  std::vector<std::string> worker_command;
  /// Whether to drop the pages that the launch does not need. By default, large captures are trimmed.
  std::optional<bool> trim;
  double trim_time_s = 120;  ///< For narrowing down the blocks that are needed.
  /// Set where a launcher has started one `extract` for each rank. Only that of `capture.rank` writes a
  /// folder.
  std::optional<JobRank> own_rank;
  /// Is told what is about to take long.
  std::function<void(const std::string&)> announce = [](const std::string&) {};
};

struct Extraction {
  Path folder;
  Reproducer reproducer;
  Validation proof;
  SourceCopy source;
  std::int64_t stored_bytes = 0;
  /// How the program ended, if the launch is another rank's to extract. Nothing else is then set.
  std::optional<ExitStatus> left_to_another;
};

/// "isolated/NAME", with a name that is safe in a path.
Path default_reproducer_folder(const std::string& kernel);

/// If it throws, there is no folder. One whose proof did not pass is kept, to be looked at.
Extraction extract(const ExtractRequest& request, const std::function<void(const std::string&)>& warn);

}  // namespace warpsmith
