// JSON messages, one a line, over a socket.
#pragma once

#include <string>

#include "base/files/files.hpp"
#include "base/json.hpp"

namespace warpsmith {

class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// A message to a peer that has gone is dropped; the next `receive` tells.
  void send(const Json& message);

  enum class Arrival { message, closed, timed_out };
  Arrival receive(Json& message, double timeout_s);

 private:
  Descriptor socket_;
  std::string unread_;
};

}  // namespace warpsmith
