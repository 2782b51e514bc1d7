// The processes of one problem of a suite, each with a log and a time limit.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "workflow/suite/suite.hpp"

namespace warpsmith {

class StepTimeout : public Error {
 public:
  explicit StepTimeout(const std::string& message) : Error(ErrorKind::failed, message) {}
};

/// Where a step writes a file's next version, so that the last one stays until the new one has proved sound.
/// A draft that was not published is removed.
class Draft {
 public:
  explicit Draft(Path target);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  const Path& path() const { return path_; }
  /// Replaces the target, and returns its path.
  Path publish() const;

 private:
  void discard() const;

  Path target_;
  Path path_;
};

struct SuiteSteps {
  const SuiteRequest& request;
  Path folder;  ///< Where they run.
  Path output;  ///< Where the logs and the report go.
  std::map<std::string, std::string> environment;

  /// Throws, with its last words, if `command` fails. None of its processes outlives this, even if we are
  /// killed.
  void run(std::string_view what, const std::vector<std::string>& command, const char* log_name) const;

  Path report() const { return output / "analysis.json"; }
  /// Replaces the report with that of `trace`, and enters it in `result`. If `without_kernels` is given, it
  /// is the error for a trace that has none.
  void analyse(const Path& trace, SuiteResult& result, std::string_view without_kernels) const;
};

/// Visits each line of a log, trimmed. Of one that has megabytes, only the end is kept.
void for_each_line(const Path& log, const std::function<void(std::string_view)>& visit);

/// Adds whatever `work` throws to `errors`, except an interruption.
void note_failure(std::string& errors, const std::function<void()>& work);

}  // namespace warpsmith
