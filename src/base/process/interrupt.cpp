#include "base/process/interrupt.hpp"

#include <atomic>
#include <utility>

#include "base/error.hpp"

namespace warpsmith {
namespace {

constexpr std::array signals{SIGINT, SIGTERM};
std::atomic<bool> pending = false;
thread_local Embedder* embedder = nullptr;

}  // namespace

InterruptScope::InterruptScope() {
  if (Embedder::is_present()) return;
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { pending = true; };
  action.sa_flags = SA_RESTART;
  for (std::size_t i = 0; i < signals.size(); ++i) {
    sigaction(signals[i], nullptr, &previous_[i]);
    if (previous_[i].sa_handler != SIG_IGN) sigaction(signals[i], &action, nullptr);
  }
}

InterruptScope::~InterruptScope() {
  if (Embedder::is_present()) return;
  for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &previous_[i], nullptr);
}

void check_interrupt() {
  poll_embedder();
  if (pending.exchange(false)) fail(ErrorKind::interrupted, "interrupted");
}

Embedder::Embedder(std::function<bool()> wants_stop)
    : wants_stop_(std::move(wants_stop)), outer_(std::exchange(embedder, this)) {}

Embedder::~Embedder() { embedder = outer_; }

bool Embedder::is_present() { return embedder != nullptr; }

void poll_embedder() {
  constexpr double period_s = 0.05;
  if (embedder != nullptr && (embedder->stopped_ || embedder->since_asked_.seconds() > period_s))
    ask_embedder();
}

void ask_embedder() {
  if (embedder == nullptr) return;
  if (!embedder->stopped_) embedder->stopped_ = embedder->wants_stop_();
  embedder->since_asked_ = {};
  if (embedder->stopped_) fail(ErrorKind::interrupted, "interrupted");
}

}  // namespace warpsmith
