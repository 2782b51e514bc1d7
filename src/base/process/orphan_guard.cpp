#include "base/process/orphan_guard.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <random>

#include "base/error.hpp"

namespace warpsmith {
namespace {

constexpr const char* marker_variable = "WARPSMITH_GUARD";

}  // namespace

OrphanGuard::OrphanGuard(const Path& program)
    : id_(fmt::format("{}-{:08x}", getpid(), std::random_device{}())) {
  if (program.empty()) return;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail(ErrorKind::failed, "cannot make a pipe: {}", errno_text());
  watchers_end_ = Descriptor(ends[0]);
  lifeline_ = Descriptor(ends[1]);
  const Descriptor nowhere = memory_file();
  watcher_.emplace(ProcessSpec{.command = {program, "orphan-guard", marker()},
                               .descriptors = {{STDIN_FILENO, watchers_end_.get()},
                                               {STDOUT_FILENO, nowhere.get()},
                                               {STDERR_FILENO, nowhere.get()}},
                               .own_group = true});
}

void OrphanGuard::mark(ProcessSpec& spec) const { spec.environment[marker_variable] = id_; }

void OrphanGuard::watch(const Process& leader) const {
  if (lifeline_) write_all(lifeline_.get(), std::to_string(leader.pid()));
}

std::string OrphanGuard::marker() const { return fmt::format("{}={}", marker_variable, id_); }

}  // namespace warpsmith
