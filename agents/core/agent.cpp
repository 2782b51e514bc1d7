#include "core/agent.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "base/gpu/agent_protocol.hpp"

namespace warpsmith::agent {
namespace {

constexpr int most_messages = 1000;

thread_local std::uint32_t cached_thread_id = 0;

Json load_settings() {
  try {
    Json loaded = Json::parse(read_file(environment(agent_settings_variable)));
    if (loaded.is_object()) return loaded;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the runner has gone, or never was.
  }
  return Json::object();
}

}  // namespace

const Json& settings() {
  static const Json& loaded = *new Json(load_settings());
  return loaded;
}

const std::string& mode() {
  static const std::string& name = *new std::string(settings().value("mode", ""));
  return name;
}

const Path& folder() {
  static const Path& path = *new Path(settings().value("folder", ""));
  return path;
}

Path new_process_file(std::string_view extension) {
  // The time tells apart the programs that one process execs, and the agents within one program.
  static std::atomic<int> count = 0;
  return folder() / fmt::format("{}-{}-{}{}", getpid(), monotonic_ns(), count++, extension);
}

void report(Severity severity, std::string_view message) noexcept {
  static std::atomic<int> count = 0;
  const int programs_errno = errno;
  try {
    if (folder().empty() || (severity == Severity::warning && ++count > most_messages)) return;
    const Path path = folder() / fmt::format("{}{}", getpid(), agent_messages_extension);
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    const Json line{{"error", severity == Severity::error}, {"message", message}};
    if (file) write_all(file.get(), to_text(line) + "\n");
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is nowhere left to report it.
  }
  errno = programs_errno;
}

std::uint32_t thread_id() noexcept {
  if (cached_thread_id == 0) {
    [[maybe_unused]] static const int registered =
        pthread_atfork(nullptr, nullptr, [] { cached_thread_id = 0; });
    cached_thread_id = static_cast<std::uint32_t>(gettid());
  }
  return cached_thread_id;
}

}  // namespace warpsmith::agent
