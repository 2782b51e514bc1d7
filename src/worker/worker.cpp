#include "worker/worker.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/stopwatch.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr int channel_fd = 3;

}  // namespace

Worker::Worker(const std::vector<std::string>& command, const std::map<std::string, std::string>& environment)
    : output_(memory_file()) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail(ErrorKind::failed, "cannot connect to a worker: {}", errno_text());
  }
  channel_ = std::make_unique<Channel>(Descriptor(ends[0]));
  const Descriptor theirs(ends[1]);
  const Descriptor no_input = memory_file();
  process_ = std::make_unique<Process>(ProcessSpec{.command = command,
                                                   .environment = environment,
                                                   .descriptors = {{STDIN_FILENO, no_input.get()},
                                                                   {STDOUT_FILENO, output_.get()},
                                                                   {STDERR_FILENO, output_.get()},
                                                                   {channel_fd, theirs.get()}},
                                                   .own_group = true});
}

std::optional<WorkerFailure> Worker::ask(const Json& request, Json& answer, double timeout_s, Limit limit) {
  channel_->send(request);
  Stopwatch watch;
  WorkerFailure failure;
  while (failure.reason.empty()) {
    Json message;
    const Channel::Arrival arrival = channel_->receive(message, timeout_s - watch.seconds());
    if (arrival == Channel::Arrival::timed_out) {
      failure.timed_out = true;
      failure.reason = fmt::format("it did not finish in {:g} s; --timeout sets the limit", timeout_s);
    } else if (arrival == Channel::Arrival::closed) {
      const std::optional<ExitStatus> exit = process_->wait_for(10);
      failure.reason =
          fmt::format("the worker {}{}", exit ? exit->describe() : "stopped answering", last_error_line());
    } else if (message.contains("stage")) {
      failure.stage = message["stage"];
      if (limit == Limit::each_stage) watch = {};
    } else if (message.contains("error")) {
      failure.kind = message["kind"];
      failure.reason = message["error"];
    } else {
      answer = std::move(message["answer"]);
      return std::nullopt;
    }
  }
  process_->signal(SIGKILL);
  process_->wait();
  return failure;
}

std::string Worker::finish() {
  channel_.reset();
  process_->wait_for(10);
  return read_memory_file(output_);
}

std::string Worker::last_error_line() const {
  const std::string output = read_memory_file(output_);
  const std::string_view text = trim(output);
  if (text.empty()) return "";
  const char* remedy =
      contains(text, "missing symbols in the kernel binary")
          ? "; PoCL's cache may be damaged, so delete POCL_CACHE_DIR, which is ~/.cache/pocl by default"
          : "";
  return fmt::format(", after printing: {}{}", split(text, '\n').back().substr(0, 300), remedy);
}

void serve(const std::function<Json(const Json&, const Announce&)>& handle) {
  if (struct stat status{}; fstat(channel_fd, &status) != 0 || !S_ISSOCK(status.st_mode)) {
    fail(ErrorKind::bad_input, "a worker is started by another command, not by hand");
  }
  // A kernel that hangs must not outlive the supervisor, nor one that faults leave gigabytes of core behind.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  fcntl(channel_fd, F_SETFD, FD_CLOEXEC);

  Channel channel((Descriptor(channel_fd)));
  const Announce announce = [&](const std::string& stage) { channel.send({{"stage", stage}}); };
  try {
    for (Json request;
         channel.receive(request, std::numeric_limits<double>::infinity()) == Channel::Arrival::message;) {
      channel.send({{"answer", handle(request, announce)}});
    }
  } catch (const Error& error) {
    channel.send({{"error", error.what()}, {"kind", error.kind()}});
  } catch (const std::exception& error) {
    channel.send({{"error", error.what()}, {"kind", ErrorKind::failed}});
  }
  _exit(0);
}

}  // namespace warpsmith
