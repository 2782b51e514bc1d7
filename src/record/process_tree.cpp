#include "record/process_tree.hpp"

#include <csignal>
#include <fstream>
#include <map>
#include <sstream>
#include <thread>

#include "base/stopwatch.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// Empty for a process that has ended, or is someone else's.
std::string read_quietly(const Path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

}  // namespace

std::set<pid_t> find_process_tree(const std::set<pid_t>& roots, const std::string& marker) {
  std::multimap<pid_t, pid_t> children;
  std::vector<pid_t> pending;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto pid = static_cast<pid_t>(parse_integer(entry.path().filename().native()).value_or(0));
    if (pid == 0) continue;
    // "pid (name) state parent ...", where the name may hold anything.
    const std::string status = read_quietly(entry.path() / "stat");
    std::istringstream fields(status.substr(status.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    if (!(fields >> state >> parent) || state == 'Z') continue;
    children.emplace(parent, pid);
    if (roots.contains(pid) || contains(read_quietly(entry.path() / "environ"), marker + '\0')) {
      pending.push_back(pid);
    }
  }
  std::set<pid_t> tree;
  while (!pending.empty()) {
    const pid_t pid = pending.back();
    pending.pop_back();
    if (!tree.insert(pid).second) continue;
    for (auto [child, end] = children.equal_range(pid); child != end; ++child)
      pending.push_back(child->second);
  }
  return tree;
}

void stop_process_tree(Process& root, const std::string& marker, double grace_s) {
  std::set<pid_t> tree = find_process_tree({root.pid()}, marker);
  for (const pid_t pid : tree) kill(pid, SIGTERM);
  for (const Stopwatch watch; !tree.empty() && watch.seconds() < grace_s;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    tree = find_process_tree(tree, marker);
  }
  for (const pid_t pid : tree) kill(pid, SIGKILL);
  root.signal(SIGKILL);
}

}  // namespace warpsmith
