// Keeps a program that times a device from running on, beside the next, after we have been killed.
#pragma once

#include <optional>
#include <string>

#include "base/process/subprocess.hpp"

namespace warpsmith {

/// Should this process die while the guard lives, `warpsmith orphan-guard` kills every process that has the
/// guard's marker in its environment, with all its descendants.
class OrphanGuard {
 public:
  /// `program` is that `warpsmith`. With none, it only marks.
  explicit OrphanGuard(const Path& program);

  void mark(ProcessSpec& spec) const;
  /// Adds a process that has a group of its own, and that group, where some may have dropped the marker.
  void watch(const Process& leader) const;
  /// "NAME=value".
  std::string marker() const;

 private:
  std::string id_;
  Descriptor watchers_end_;  ///< Kept, so that a write cannot raise SIGPIPE.
  Descriptor lifeline_;      ///< The watcher reads its other end, and so must end first.
  std::optional<Process> watcher_;
};

}  // namespace warpsmith
