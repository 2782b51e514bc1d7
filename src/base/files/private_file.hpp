// Keeps what a program had in its memory from the machine's other users.
#pragma once

#include <filesystem>
#include <system_error>

namespace warpsmith {

/// Takes away the group's and the others' rights to a file or a folder. Some file systems have no such
/// rights, and refuse; that is no error.
inline void make_private(const std::filesystem::path& path) {
  using std::filesystem::perms;
  std::error_code ignored;
  permissions(path, perms::group_all | perms::others_all, std::filesystem::perm_options::remove, ignored);
}

}  // namespace warpsmith
