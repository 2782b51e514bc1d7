#include "worker/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "base/process/interrupt.hpp"
#include "base/stopwatch.hpp"

namespace warpsmith {

void Channel::send(const Json& message) {
  const std::string line = to_text(message) + "\n";
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
  }
}

Channel::Arrival Channel::receive(Json& message, double timeout_s) {
  const Stopwatch watch;
  std::array<char, 65536> chunk{};
  while (unread_.find('\n') == std::string::npos) {
    check_interrupt();
    if (watch.seconds() >= timeout_s) return Arrival::timed_out;
    pollfd waiting{.fd = socket_.get(), .events = POLLIN};
    if (poll(&waiting, 1, 200) <= 0) continue;
    const ssize_t count = recv(socket_.get(), chunk.data(), chunk.size(), 0);
    if (count <= 0) return Arrival::closed;
    unread_.append(chunk.data(), static_cast<std::size_t>(count));
  }
  const std::size_t end = unread_.find('\n');
  message = Json::parse(std::string_view(unread_).substr(0, end));
  unread_.erase(0, end + 1);
  return Arrival::message;
}

}  // namespace warpsmith
