// Finds and stops the processes of a program that shares our process group, as it must to keep the terminal.
#pragma once

#include <set>
#include <string>

#include "base/process/subprocess.hpp"

namespace warpsmith {

/// The live processes that are among `roots` or have `marker` ("NAME=value") in their environment, which
/// finds orphans too, and all their descendants.
std::set<pid_t> find_process_tree(const std::set<pid_t>& roots, const std::string& marker);

/// Sends SIGTERM to the whole tree, and SIGKILL to what is left after `grace_s`.
void stop_process_tree(Process& root, const std::string& marker, double grace_s);

}  // namespace warpsmith
