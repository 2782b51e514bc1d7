// Keeps a program that times a device from running on, beside the next, after we have been killed.
#pragma once

#include <optional>
#include <string>

#include "base/subprocess.hpp"

namespace warpsmith {

/// Should this process die while the guard lives, `warpsmith orphan-guard` kills every process that has the
/// guard's marker in its environment, with all its descendants.
class OrphanGuard {
 public:
  /// `program` is that `warpsmith`. With none, it only marks.
  explicit OrphanGuard(const Path& program);

  void mark(ProcessSpec& spec) const;
  /// "NAME=value".
  std::string marker() const;

 private:
  std::string id_;
  Descriptor lifeline_;  ///< The watcher reads its other end, and so must end first.
  std::optional<Process> watcher_;
};

}  // namespace warpsmith
