// Turns Ctrl-C and SIGTERM into an error, so that long work can end in good order.
#pragma once

#include <array>
#include <csignal>
#include <functional>

#include "base/stopwatch.hpp"

namespace warpsmith {

/// While one exists, those signals are noted and do not end the process. One that was ignored stays so.
class InterruptScope {
 public:
  InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  std::array<struct sigaction, 2> previous_{};
};

/// Throws `interrupted`, once, after such a signal; and whenever `poll_embedder` does.
void check_interrupt();

/// For code that is called from a program with signal handlers of its own, such as Python. While one exists,
/// its thread leaves those alone, and asks `wants_stop` a few times a second instead.
class Embedder {
 public:
  explicit Embedder(std::function<bool()> wants_stop);
  Embedder(const Embedder&) = delete;
  Embedder& operator=(const Embedder&) = delete;
  ~Embedder();

  static bool is_present();

 private:
  friend void poll_embedder();
  friend void ask_embedder();

  std::function<bool()> wants_stop_;
  Embedder* outer_;
  Stopwatch since_asked_;
  bool stopped_ = false;
};

/// Throws `interrupted` from when this thread's embedder, if it has one, first wants to stop. It is cheap,
/// and is for loops that a command would simply be killed in.
void poll_embedder();

/// As `poll_embedder`, but asks now, however lately it has. For after a wait.
void ask_embedder();

}  // namespace warpsmith
