// Removes the temporary folders of processes that were killed, which can hold a program's captured memory.
#pragma once

#include <string>

#include "base/files/files.hpp"

namespace warpsmith {

/// How the name of a `TemporaryFolder` starts. It says which process of which machine owns the folder.
std::string temporary_name_prefix();

/// Removes this user's temporary folders in `parent` whose processes ran on this machine and have ended, and
/// those that a `FolderReminder` of such a process names. It never throws.
void remove_abandoned_folders(const Path& parent = temporary_root());

/// Lets a later process find a `TemporaryFolder` that is not in `temporary_root()`.
class FolderReminder {
 public:
  /// Where `temporary_root()` cannot be written, there is no reminder.
  explicit FolderReminder(const TemporaryFolder& folder);
  FolderReminder(const FolderReminder&) = delete;
  FolderReminder& operator=(const FolderReminder&) = delete;
  ~FolderReminder();

 private:
  Path link_;
};

}  // namespace warpsmith
