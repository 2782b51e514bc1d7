#include "workflow/reproducer/extract.hpp"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <set>

#include "base/files/abandoned_folders.hpp"
#include "base/files/paths.hpp"
#include "base/gpu/kernel_name.hpp"
#include "base/process/interrupt.hpp"
#include "base/text/strings.hpp"
#include "device/device_lock.hpp"
#include "replay/trim_search.hpp"
#include "workflow/reproducer/launch_choice.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;
using Warn = std::function<void(const std::string&)>;

constexpr std::int64_t trim_from_bytes = 256 * mebibyte;
/// Trimming restricts what variants may read, so unasked it must save at least this share.
constexpr double least_saving = 0.25;

void require_vacant(const Path& folder) {
  std::error_code ignored;
  if (!fs::exists(fs::symlink_status(folder, ignored)) ||
      (fs::is_directory(folder, ignored) && fs::is_empty(folder, ignored)))
    return;
  fail(ErrorKind::bad_input,
       "{} exists already, and may hold your edits; choose another with -o, or remove it", folder.string());
}

AgentOutcome run_program(const ExtractRequest& request, const CaptureSettings& capture_settings,
                         const Path& work, const Warn& warn) {
  const Json settings{{"mode", "capture"}, {"capture", capture_settings}};
  const auto slots = {Match::exact, Match::substring, Match::regex};
  std::set<Match> announced;
  const auto announce_sizes = [&] {
    for (const Match match : slots) {
      const Path note = size_note_path(capture_slot(work, match));
      if (fs::exists(note) && announced.insert(match).second) request.announce("saving " + read_file(note));
    }
  };
  const auto should_stop = [&](double elapsed_s) {
    announce_sizes();
    const bool captured =
        std::ranges::any_of(slots, [&](Match match) { return has_reproducer(capture_slot(work, match)); });
    const bool under_way = !captured && std::ranges::any_of(slots, [&](Match match) {
      return fs::exists(capture_folder(capture_slot(work, match)));
    });
    const bool window_over =
        request.window.duration_s && elapsed_s > request.window.delay_s + *request.window.duration_s;
    return (captured && request.stop) || (window_over && !under_way);
  };
  // torch.compile gives its kernels such names.
  const bool for_torch_compile = to_lower(request.language) == "triton" ||
                                 contains(request.capture.kernel, "triton_") ||
                                 contains(request.capture.kernel, "_fused_");
  AgentOutcome outcome = run_under_agents({.command = request.command,
                                           .settings = settings,
                                           .folder = work,
                                           .window = request.window,
                                           .timeout_s = request.timeout_s,
                                           .should_stop = should_stop,
                                           .environment = install_triton_hook(work, for_torch_compile)});
  announce_sizes();
  for (const std::string& warning : outcome.messages.warnings) warn(warning);
  return outcome;
}

/// The folder below `work` that has the capture.
Path find_capture(const ExtractRequest& request, const CaptureSettings& capture_settings, const Path& work,
                  const AgentOutcome& outcome, const Warn& warn) {
  std::string ending;
  if (outcome.timed_out) {
    ending = fmt::format("the program was ended after {:g} s, which --timeout sets", request.timeout_s);
  } else if (outcome.interrupted) {
    ending = "the program was interrupted";
  } else if (!outcome.stopped && !outcome.exit.succeeded()) {
    ending = "the program " + outcome.exit.describe();
  }
  try {
    Path slot = chosen_capture(work, capture_settings);
    if (!ending.empty()) warn(ending + "; the launch had been captured by then");
    return slot;
  } catch (const Error& error) {
    std::vector<std::string> lines = outcome.messages.errors;
    if (!ending.empty()) lines.push_back(ending);
    lines.emplace_back(error.what());
    throw Error(outcome.interrupted ? ErrorKind::interrupted : error.kind(), join(lines, "\n"));
  }
}

bool wants_trimming(const ExtractRequest& request, const Reproducer& reproducer) {
  return request.trim.value_or(!request.capture.all_memory && memory_bytes(reproducer) >= trim_from_bytes);
}

/// Moves `slot` on to a trimmed copy, if that replays as well as the whole did.
void trim_capture(Extraction& extraction, Path& slot, std::unique_ptr<Replayer> proven,
                  ReplaySettings settings, const ExtractRequest& request, const Warn& warn) {
  request.announce("finding the pages that the launch needs; --no-trim keeps them all");
  const NeedlessPages needless =
      find_needless_pages(*proven, slot, extraction.reproducer, request.trim_time_s);
  // The device may not have room for the memory twice.
  proven.reset();
  if (needless.is_cut_short)
    warn("trimming was cut short by faults or by --trim-time, so more may be kept than is needed");
  Reproducer trimmed = extraction.reproducer;
  drop_pages(trimmed.regions, needless.ranges);
  const double saving =
      static_cast<double>(dropped_bytes(trimmed)) / static_cast<double>(memory_bytes(trimmed));
  if (needless.ranges.empty() || (!request.trim && saving < least_saving)) return;

  settings.folder = slot.parent_path() / "trimmed";
  write_trimmed(slot, settings.folder, trimmed);
  Validation proof = Replayer(settings).validate_original();
  if (!proof.passed) fail(ErrorKind::failed, "trimmed, it does not replay ({})", proof.details.front());
  slot = settings.folder;
  extraction.reproducer = std::move(trimmed);
  extraction.proof = std::move(proof);
}

void prove_and_trim(Extraction& extraction, Path& slot, const ExtractRequest& request, const Warn& warn) {
  extraction.proof = {};
  try {
    const DeviceInfo device = choose_replay_device(extraction.reproducer, "");
    const DeviceLock lock(device, warn);
    const ReplaySettings settings{
        .worker_command = request.worker_command, .folder = slot, .device = device.id};
    auto replayer = std::make_unique<Replayer>(settings);
    extraction.proof = replayer->validate_original();
    if (extraction.proof.passed && wants_trimming(request, extraction.reproducer))
      trim_capture(extraction, slot, std::move(replayer), settings, request, warn);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;
    if (extraction.proof.passed) return warn(fmt::format("all memory is kept: {}", error.what()));
    extraction.proof = {.conclusive = false,
                        .details = {fmt::format("it could not be replayed: {}", error.what())}};
  }
}

/// `rename` replaces nothing but an empty folder. A capture is not lost to one that appeared meanwhile.
Path publish(const Path& slot, const Path& wanted, const Warn& warn) {
  Path target = wanted;
  for (int attempt = 1;; target = fmt::format("{}-{}", wanted.string(), ++attempt)) {
    std::error_code error;
    fs::rename(slot, target, error);
    if (!error) break;
    if (!fs::exists(target)) fail(ErrorKind::failed, "cannot make {}: {}", target.string(), error.message());
  }
  if (target != wanted)
    warn(fmt::format("{} has been filled meanwhile, so the reproducer is in {}", wanted.string(),
                     target.string()));
  return target;
}

std::int64_t folder_bytes(const Path& folder) {
  std::uintmax_t total = 0;
  for (const auto& entry : fs::recursive_directory_iterator(folder))
    total += entry.is_regular_file() ? entry.file_size() : 0;
  return static_cast<std::int64_t>(total);
}

}  // namespace

Path default_reproducer_folder(const std::string& kernel) {
  std::string name = kernel.substr(0, std::min<std::size_t>(kernel.find('<', 1), 64));
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return Path("isolated") / name;
}

Extraction extract(const ExtractRequest& request, const Warn& warn) {
  if (request.capture.kernel.empty())
    fail(ErrorKind::bad_input, "name a kernel; 'warpsmith profile -- CMD' lists them");
  for (const Path& folder : request.source.folders) {
    if (!fs::exists(folder)) fail(ErrorKind::bad_input, "--source-dir {} does not exist", folder.string());
  }
  // The rank that captures may have filled it by now.
  if (!request.own_rank || request.own_rank->rank == request.capture.rank) require_vacant(request.folder);
  Path target = fs::weakly_canonical(fs::absolute(request.folder));
  if (!target.has_filename()) target = target.parent_path();
  make_writable_folder(target.parent_path());
  remove_abandoned_folders(target.parent_path());

  Extraction extraction;
  Path slot;
  SourceSearch search = request.source;
  // Beside the target, so that it moves into place whole.
  std::optional<TemporaryFolder> work;
  std::optional<FolderReminder> reminder;
  for (CaptureSettings settings = request.capture;; settings.all_memory = true) {
    reminder.emplace(work.emplace(target.parent_path()));
    const AgentOutcome outcome = run_program(request, settings, work->path(), warn);
    if (request.own_rank && is_captured_elsewhere(work->path(), settings, *request.own_rank))
      return {.left_to_another = outcome.stopped ? ExitStatus{} : outcome.exit};
    slot = find_capture(request, settings, work->path(), outcome, warn);
    const InterruptScope interrupts;
    const Reproducer& reproducer = extraction.reproducer = read_reproducer(slot);
    search.triton = find_triton_record(work->path(), reproducer);
    search.nvrtc = find_nvrtc_build(work->path(), reproducer);
    if (search.triton) {
      name_arguments(extraction.reproducer, *search.triton);
      write_reproducer(slot, reproducer);
    }
    prove_and_trim(extraction, slot, request, warn);
    if (extraction.proof.passed) break;
    if (!reproducer.suspects.empty()) {
      fail(ErrorKind::unsupported, "{} cannot be captured: {}, which a reproducer cannot hold",
           short_kernel_name(demangle(reproducer.symbol)), join(reproducer.suspects, ", and "));
    }
    // More memory cannot help where there are no addresses to follow, or where no replay could start.
    if (settings.all_memory || reproducer.runtime == "opencl" || !extraction.proof.conclusive) break;
    if (request.own_rank) {
      warn("one rank cannot be run again alone; start the job again with --all-memory");
      break;
    }
    warn(fmt::format(
        "the memory that the arguments reach is not enough ({}); running the program again with --all-memory",
        extraction.proof.details.front()));
  }

  // A Triton kernel is a CUDA one by the time that it is launched.
  const std::string language = to_lower(request.language) == "triton" ? "cuda" : to_lower(request.language);
  if (!language.empty() && language != extraction.reproducer.runtime) {
    warn(fmt::format("--language is {}, but the kernel ran under {}", language,
                     extraction.reproducer.runtime));
  }
  fs::remove(size_note_path(slot));
  extraction.source = copy_source(slot, extraction.reproducer, search);
  write_guide(slot, extraction.reproducer, extraction.source);
  extraction.stored_bytes = folder_bytes(slot);
  const Path placed = publish(slot, target, warn);
  extraction.folder = placed == target ? request.folder : placed;
  return extraction;
}

}  // namespace warpsmith
