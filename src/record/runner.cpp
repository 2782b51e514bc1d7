#include "record/runner.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.hpp"
#include "base/files/abandoned_folders.hpp"
#include "base/gpu/agent_protocol.hpp"
#include "base/process/interrupt.hpp"
#include "base/stopwatch.hpp"
#include "base/text/strings.hpp"
#include "record/injection.hpp"
#include "record/process_tree.hpp"

namespace warpsmith {
namespace {

constexpr double poll_s = 0.02;
constexpr int signals_before_kill = 3;

std::atomic<int> signal_count = 0;
std::atomic<int> signal_to_pass = 0;

/// While one exists, requests to end are counted and left to the program.
class SignalRelay {
 public:
  SignalRelay() {
    signal_count = 0;
    signal_to_pass = 0;
    struct sigaction action{};
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    action.sa_sigaction = [](int number, siginfo_t* sender, void* /*context*/) {
      ++signal_count;
      // The terminal has signalled the program itself.
      if (sender->si_code != SI_KERNEL || number == SIGHUP) signal_to_pass = number;
    };
    for (auto& [number, previous] : previous_) {
      sigaction(number, nullptr, &previous);
      if (previous.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
    }
  }
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay() {
    for (const auto& [number, previous] : previous_) sigaction(number, &previous, nullptr);
  }

 private:
  std::map<int, struct sigaction> previous_{{SIGINT, {}}, {SIGTERM, {}}, {SIGHUP, {}}, {SIGQUIT, {}}};
};

Json window_settings(const Window& window) {
  const std::int64_t now_ns = monotonic_ns();
  const auto after = [&](double seconds) {
    constexpr double century_s = 3.2e9;
    return now_ns + static_cast<std::int64_t>(std::min(seconds, century_s) * 1e9);
  };
  Json settings{{"origin_ns", now_ns},
                {"begin_ns", after(window.delay_s)},
                {"nvtx", window.nvtx_range},
                {"profiler_api", window.profiler_api}};
  if (window.duration_s) settings["end_ns"] = after(window.delay_s + *window.duration_s);
  return settings;
}

void add_once(std::vector<std::string>& messages, const std::string& message) {
  if (std::ranges::find(messages, message) == messages.end()) messages.push_back(message);
}

}  // namespace

AgentMessages read_agent_messages(const Path& folder) {
  std::set<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == agent_messages_extension) files.insert(entry.path());
  }
  AgentMessages messages;
  for (const Path& file : files) {
    const std::string text = read_file(file);
    for (const std::string_view line : split(text, '\n')) {
      const Json entry = Json::parse(line, nullptr, false);
      if (!entry.is_object()) continue;
      add_once(entry.value("error", false) ? messages.errors : messages.warnings, entry.value("message", ""));
    }
  }
  return messages;
}

AgentOutcome run_under_agents(const AgentRun& run) {
  remove_abandoned_folders();
  const Path folder = absolute(run.folder);
  Injection injection = plan_injection(folder, run.settings.value("mode", ""));
  injection.environment.insert(run.environment.begin(), run.environment.end());
  Json settings = run.settings;
  settings["folder"] = folder.string();
  settings["nvtx_agent"] = injection.nvtx_agent.string();
  settings["window"] = window_settings(run.window);
  const Stopwatch watch;
  const Path settings_file = folder / agent_settings_file;
  write_file_atomically(settings_file, to_text(settings));
  injection.environment[agent_settings_variable] = settings_file;
  const std::string marker = agent_settings_variable + ("=" + settings_file.string());

  AgentOutcome outcome;
  std::optional<SignalRelay> relay;
  if (!Embedder::is_present()) relay.emplace();
  Process program({.command = run.command, .environment = injection.environment});
  while (!program.wait_for(poll_s)) {
    try {
      poll_embedder();
    } catch (const Error&) {
      stop_process_tree(program, marker, run.grace_s);
      throw;
    }
    if (const int number = signal_to_pass.exchange(0); number != 0) program.signal(number);
    outcome.timed_out = run.timeout_s && watch.seconds() > *run.timeout_s;
    outcome.stopped = outcome.timed_out || (run.should_stop && run.should_stop(watch.seconds()));
    if (outcome.stopped || signal_count >= signals_before_kill) {
      stop_process_tree(program, marker, outcome.stopped ? run.grace_s : 0);
      break;
    }
  }
  outcome.exit = program.wait();
  outcome.interrupted = signal_count > 0;
  if (!outcome.stopped) outcome.left_running = static_cast<int>(find_process_tree({}, marker).size());
  outcome.messages = read_agent_messages(folder);
  for (const std::string& warning : injection.warnings) add_once(outcome.messages.warnings, warning);
  return outcome;
}

}  // namespace warpsmith
