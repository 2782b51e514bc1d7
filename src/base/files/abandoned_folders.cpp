#include "base/files/abandoned_folders.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <limits>

#include "base/hash.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

/// A process's id means something only on its own machine and in its own namespace, and a folder can be
/// shared with a cluster's other machines.
std::string machine_prefix() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::string machine_id(32, ' ');
  const Descriptor file(open("/etc/machine-id", O_RDONLY | O_CLOEXEC));
  if (!file || read(file.get(), machine_id.data(), machine_id.size()) < 0) machine_id.clear();
  std::error_code ignored;
  const Path pid_namespace = fs::read_symlink("/proc/self/ns/pid", ignored);
  return fmt::format("warpsmith-{:.8}-", content_hash(host.data() + machine_id + pid_namespace.string()));
}

bool is_abandoned(const Path& path, const std::string& prefix) {
  const std::string name = path.filename();
  if (!name.starts_with(prefix)) return false;
  const std::int64_t pid =
      parse_integer(split(std::string_view(name).substr(prefix.size()), '-').front()).value_or(0);
  struct stat status{};
  return pid > 0 && pid <= std::numeric_limits<pid_t>::max() && lstat(path.c_str(), &status) == 0 &&
         status.st_uid == geteuid() && kill(static_cast<pid_t>(pid), 0) != 0 && errno == ESRCH;
}

}  // namespace

std::string temporary_name_prefix() { return fmt::format("{}{}-", machine_prefix(), getpid()); }

void remove_abandoned_folders(const Path& parent) {
  const std::string prefix = machine_prefix();
  std::error_code error;
  for (fs::directory_iterator entry(parent, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!is_abandoned(entry->path(), prefix)) continue;
    std::error_code ignored;
    if (const Path named = fs::read_symlink(entry->path(), ignored); is_abandoned(named, prefix))
      fs::remove_all(named, ignored);
    fs::remove_all(entry->path(), ignored);
  }
}

FolderReminder::FolderReminder(const TemporaryFolder& folder)
    : link_(temporary_root() / folder.path().filename() += ".link") {
  std::error_code ignored;
  fs::create_symlink(folder.path(), link_, ignored);
}

FolderReminder::~FolderReminder() { unlink(link_.c_str()); }

}  // namespace warpsmith
