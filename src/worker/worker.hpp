// A supervised child process for device work, so that a fault or a hang costs one request.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/process/subprocess.hpp"
#include "worker/channel.hpp"

namespace warpsmith {

/// Why a request got no answer. The worker is gone afterwards.
struct WorkerFailure {
  ErrorKind kind = ErrorKind::failed;
  bool timed_out = false;
  std::string reason;
  std::string stage;  ///< The last that the worker announced.
};

class Worker {
 public:
  /// Starts `command`, which must call `serve`. Its output is kept, and quoted only if it dies.
  explicit Worker(const std::vector<std::string>& command,
                  const std::map<std::string, std::string>& environment = {});

  /// Starting has no kernel of ours to hang in, so a short `--timeout` must not cut it off.
  static constexpr double start_timeout_s = 600;

  /// What a timeout covers: everything, or the time from one announcement to the next.
  enum class Limit { whole_request, each_stage };

  /// Fills in `answer`, or says why not.
  std::optional<WorkerFailure> ask(const Json& request, Json& answer, double timeout_s,
                                   Limit limit = Limit::whole_request);

  /// Lets the worker end by itself, and returns all that it and the programs around it have printed.
  std::string finish();

 private:
  std::string last_error_line() const;

  Descriptor output_;
  std::unique_ptr<Channel> channel_;
  std::unique_ptr<Process> process_;
};

/// Names what the worker is about to do, so that a fault there can be blamed on it.
using Announce = std::function<void(const std::string& stage)>;

/// The worker's side: answers requests until the supervisor goes. An error from `handle` is passed on and
/// ends the process, because a faulted device cannot be used again.
[[noreturn]] void serve(const std::function<Json(const Json& request, const Announce& announce)>& handle);

}  // namespace warpsmith
