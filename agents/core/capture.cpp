#include "core/capture.hpp"

#include <fcntl.h>

#include <mutex>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/error.hpp"
#include "base/gpu/kernel_name.hpp"
#include "core/agent.hpp"
#include "core/per_process.hpp"
#include "core/window.hpp"

namespace warpsmith::agent {
namespace {

struct Sighting {
  Match match;
  std::int64_t launches = 0;
};

struct Launches {
  std::mutex mutex;
  Descriptor file;
  std::unordered_map<std::string, Sighting> kernels;
  Match best = Match::none;
  std::optional<bool> is_wanted_rank;

  void log(LaunchEvent event, const std::string& symbol) {
    append_to_log(file, launch_log_extension, static_cast<char>(event) + symbol + "\n");
  }

  Sighting& sighting(const std::string& symbol) {
    if (const auto known = kernels.find(symbol); known != kernels.end()) return known->second;
    static const auto* const pattern = new KernelPattern(capture_settings().kernel);
    Sighting& first = kernels.emplace(symbol, Sighting{pattern->match(symbol)}).first->second;
    best = std::min(best, first.match);
    log(LaunchEvent::seen, symbol);
    return first;
  }
};

/// Says that this rank launches kernels, and returns whether they are the ones to capture.
bool join_capture() {
  const std::optional<JobRank> own = job_rank();
  if (own) note_rank(folder(), *own);
  return capture_settings().rank < 0 || (own && own->rank == capture_settings().rank);
}

}  // namespace

const CaptureSettings& capture_settings() {
  static const auto* const parsed = new CaptureSettings(settings().at("capture").get<CaptureSettings>());
  return *parsed;
}

bool is_wanted(const std::string& symbol) {
  auto& launches = per_process<Launches>();
  const std::scoped_lock lock(launches.mutex);
  if (!launches.is_wanted_rank) launches.is_wanted_rank = join_capture();
  if (!*launches.is_wanted_rank) return false;
  const Match match = launches.sighting(symbol).match;
  return match != Match::none && match == launches.best;
}

std::optional<Claim> claim_launch(const std::string& symbol, bool in_graph) {
  auto& launches = per_process<Launches>();
  const std::scoped_lock lock(launches.mutex);
  Sighting& kernel = launches.sighting(symbol);
  if (in_graph) launches.log(LaunchEvent::in_graph, symbol);
  if (in_graph || !window_open()) return std::nullopt;
  const std::int64_t dispatch = kernel.launches++;
  if (dispatch > capture_settings().dispatch) return std::nullopt;
  launches.log(LaunchEvent::counted, symbol);
  const Path slot = capture_slot(folder(), kernel.match);
  if (dispatch < capture_settings().dispatch || !std::filesystem::create_directory(slot)) return std::nullopt;
  if (is_collective(symbol, rank_among_others().has_value())) {
    write_refusal(
        slot, Error(ErrorKind::unsupported,
                    short_kernel_name(demangle(symbol)) +
                        " is a collective, and alone in a replay it would wait for the other ranks for ever; "
                        "'warpsmith profile' times it in the job"));
    return std::nullopt;
  }
  return Claim{slot, dispatch};
}

void refuse_claim(const Claim& claim, const std::exception& error) noexcept {
  try {
    // On a full disk, this makes the room for the reason.
    std::filesystem::remove_all(capture_folder(claim.folder));
    const auto* ours = dynamic_cast<const Error*>(&error);
    write_refusal(claim.folder, Error(ours != nullptr ? ours->kind() : ErrorKind::failed, error.what()));
  } catch (const std::exception&) {
    report(Severity::error, error.what());
  }
}

void append_to_log(Descriptor& file, std::string_view extension, std::string_view text) {
  if (!file)
    file = Descriptor(open(new_process_file(extension).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (!write_all(file.get(), text))
    fail(ErrorKind::failed, "cannot write to {}: {}", folder().string(), errno_text());
}

}  // namespace warpsmith::agent
