#include "device/device_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/process/interrupt.hpp"

namespace warpsmith {
namespace {

/// NFS gives an exclusive lock only on a descriptor that may write, so every user may.
Descriptor open_lock_file(const Path& path) {
  // In /tmp, O_CREAT is refused on a file that another user made, so that case is an open of its own.
  constexpr int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  if (Descriptor file(open(path.c_str(), flags | O_RDWR | O_CREAT | O_EXCL, 0666)); file) {
    fchmod(file.get(), 0666);
    return file;
  }
  if (errno != EEXIST) return Descriptor();
  if (Descriptor file(open(path.c_str(), flags | O_RDWR)); file) return file;
  // Its owner may not have opened it to others yet. A local disk locks it all the same.
  return Descriptor(open(path.c_str(), flags | O_RDONLY));
}

}  // namespace

DeviceLock::DeviceLock(const DeviceInfo& device, const std::function<void(const std::string&)>& warn) {
  const std::string folder = environment("WARPSMITH_LOCK_DIR");
  const std::string identity = device.uuid.empty() ? device.id + device.name : device.uuid;
  const Path path =
      Path(folder.empty() ? "/tmp" : folder) / ("warpsmith-" + content_hash(identity) + ".lock");
  file_ = open_lock_file(path);
  for (bool waiting = false; !file_ || flock(file_.get(), LOCK_EX | LOCK_NB) != 0; waiting = true) {
    if (!file_ || errno != EWOULDBLOCK) {
      fail(ErrorKind::missing, "cannot lock {}: {}; set WARPSMITH_LOCK_DIR to a writable folder",
           path.string(), errno_text());
    }
    if (!waiting) warn("waiting for another Warpsmith run on " + device.id);
    check_interrupt();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

}  // namespace warpsmith
