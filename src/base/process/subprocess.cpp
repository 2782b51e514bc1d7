#include "base/process/subprocess.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/process/interrupt.hpp"
#include "base/stopwatch.hpp"

namespace warpsmith {
namespace {

std::vector<std::string> child_environment(const ProcessSpec& spec) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string name(text.substr(0, text.find('=')));
    if (!spec.environment.contains(name) && std::ranges::count(spec.unset, name) == 0)
      entries.emplace_back(text);
  }
  for (const auto& [name, value] : spec.environment) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// The code of a child whose status another part of this process has taken. It must not read as a success.
constexpr int lost_status = -1;

/// The kernel discards a child's status if SIGCHLD is ignored, as it is in some servers and under some job
/// runners. This undoes that for as long as we have children, and then puts it back for a program that embeds
/// us.
class StatusKeeper {
 public:
  static StatusKeeper& instance() {
    static StatusKeeper keeper;
    return keeper;
  }

  void add_child() {
    const std::scoped_lock lock(mutex_);
    ++children_;
    struct sigaction action{};
    sigaction(SIGCHLD, nullptr, &action);
    if (action.sa_handler != SIG_IGN && (action.sa_flags & SA_NOCLDWAIT) == 0) return;
    discarding_ = action;
    if (action.sa_handler == SIG_IGN) action.sa_handler = SIG_DFL;
    action.sa_flags &= ~SA_NOCLDWAIT;
    sigaction(SIGCHLD, &action, nullptr);
  }

  void remove_child() {
    const std::scoped_lock lock(mutex_);
    if (--children_ > 0 || !discarding_) return;
    sigaction(SIGCHLD, &*discarding_, nullptr);
    discarding_.reset();
    // The program's own children that ended meanwhile would stay as zombies.
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  }

 private:
  std::mutex mutex_;
  int children_ = 0;
  std::optional<struct sigaction> discarding_;
};

}  // namespace

std::string ExitStatus::describe() const {
  if (signal != 0) return fmt::format("was killed by signal {} ({})", signal, strsignal(signal));
  if (code == lost_status) return "ended, but a handler of SIGCHLD took its status";
  return fmt::format("exited with code {}", code);
}

Process::Process(const ProcessSpec& spec) : own_group_(spec.own_group) {
  if (spec.command.empty()) fail(ErrorKind::bad_input, "no program was given to run");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Copies above every target, so that placing one descriptor cannot overwrite the source of another.
  std::vector<Descriptor> sources;
  for (const auto& [theirs, ours] : spec.descriptors) {
    sources.emplace_back(fcntl(ours, F_DUPFD_CLOEXEC, spec.descriptors.rbegin()->first + 1));
    posix_spawn_file_actions_adddup2(&actions, sources.back().get(), theirs);
  }
  if (!spec.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, spec.folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  // Python ignores these two for itself, and a program that it starts through us must not inherit that.
  sigset_t defaults;
  sigemptyset(&defaults);
  if (Embedder::is_present()) {
    for (const int number : {SIGPIPE, SIGXFSZ}) sigaddset(&defaults, number);
  }
  posix_spawnattr_setsigdefault(&attributes, &defaults);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | (own_group_ ? POSIX_SPAWN_SETPGROUP : 0));

  const std::vector<std::string> variables = child_environment(spec);
  StatusKeeper::instance().add_child();
  const int error = posix_spawnp(&pid_, spec.command.front().c_str(), &actions, &attributes,
                                 pointers_to(spec.command).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    StatusKeeper::instance().remove_child();
    errno = error;
    fail(ErrorKind::bad_input, "cannot run {}: {}", spec.command.front(), errno_text());
  }
}

Process::~Process() {
  if (exit_) return;
  signal(SIGKILL);
  reap(0);
}

void Process::signal(int number) const {
  if (!exit_) kill(own_group_ ? -pid_ : pid_, number);
}

bool Process::reap(int flags) {
  while (!exit_) {
    int status = 0;
    const pid_t ended = waitpid(pid_, &status, flags);
    if (ended == 0) return false;
    if (ended < 0 && errno == EINTR) continue;
    exit_ = ended < 0             ? ExitStatus{.code = lost_status}
            : WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)}
                                  : ExitStatus{.code = WEXITSTATUS(status)};
    StatusKeeper::instance().remove_child();
  }
  return true;
}

ExitStatus Process::wait() {
  reap(0);
  return exit_.value_or(ExitStatus{});
}

std::optional<ExitStatus> Process::wait_for(double seconds) {
  const Stopwatch watch;
  for (double pause_s = 1e-4; !reap(WNOHANG) && watch.seconds() < seconds;
       pause_s = std::min(2 * pause_s, 0.01)) {
    std::this_thread::sleep_for(std::chrono::duration<double>(pause_s));
  }
  return exit_;
}

Descriptor memory_file(std::string_view content) {
  Descriptor file(memfd_create("warpsmith", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), content) || lseek(file.get(), 0, SEEK_SET) != 0) {
    fail(ErrorKind::failed, "cannot make a file in memory: {}", errno_text());
  }
  return file;
}

std::string read_memory_file(const Descriptor& file) {
  return read_file(fmt::format("/proc/self/fd/{}", file.get()), no_input_limit);
}

Captured run_captured(ProcessSpec spec, std::string_view input, double timeout_s) {
  const Descriptor in = memory_file(input);
  const Descriptor out = memory_file();
  const Descriptor err = memory_file();
  spec.descriptors = {{STDIN_FILENO, in.get()}, {STDOUT_FILENO, out.get()}, {STDERR_FILENO, err.get()}};
  spec.own_group = true;
  Process process(spec);
  const bool timed_out = !process.wait_for(timeout_s);
  if (timed_out) process.signal(SIGKILL);
  return {process.wait(), timed_out, read_memory_file(out), read_memory_file(err)};
}

}  // namespace warpsmith
