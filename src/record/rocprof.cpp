#include "record/rocprof.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <ctime>
#include <deque>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/gpu/elf.hpp"
#include "base/process/programs.hpp"
#include "base/process/rocm_programs.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "trace/readers/databases.hpp"
#include "trace/readers/rocprof_csv.hpp"
#include "trace/schema.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t most_file_bytes = 8 * gibibyte;

/// The clock of rocprofv3's timestamps.
std::int64_t boot_time_ns() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

/// The file is mapped, since one that holds kernels for many GPUs can be gigabytes long.
bool links_hip(const Path& program) {
  std::error_code error;
  const std::size_t bytes = file_size(program, error);
  const Descriptor file(open(program.c_str(), O_RDONLY | O_CLOEXEC));
  void* const image =
      error || !file ? MAP_FAILED : mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (image == MAP_FAILED) return false;
  const bool links =
      contains(elf::sections_of({static_cast<const char*>(image), bytes})[".dynstr"], "libamdhip64.so");
  munmap(image, bytes);
  return links;
}

/// Each process's trace, on rocprofv3's clock.
Trace read_files(const Path& folder) {
  std::set<Path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.insert(entry.path());
  }
  Trace run;
  const auto add = [&](std::vector<Trace> traces) {
    for (Trace& trace : traces) {
      // A shell or a launcher only describes the GPUs.
      if (!trace.processes.empty()) append_trace(run, std::move(trace));
    }
  };
  std::deque<std::string> texts;
  std::map<Path, std::vector<Sheet>> sets;
  for (const Path& file : files) {
    if (file.extension() == ".db") {
      Database database = Database::open_untrusted(file);
      Tables tables(database, file.filename());
      add(read_rocpd(tables));
    }
    if (file.extension() != ".csv") continue;
    std::optional<Sheet> sheet =
        Sheet::find(texts.emplace_back(read_text(file, most_file_bytes)), file.filename(),
                    [](const Sheet& one) { return rocprof_kind(one).has_value(); });
    if (!sheet) continue;
    const Path set = rocprof_set_name(file, *rocprof_kind(*sheet));
    sets[set].push_back(std::move(*sheet));
  }
  for (auto& [name, sheets] : sets) add(read_rocprof_set(std::move(sheets)));
  return run;
}

}  // namespace

bool is_amd_machine() { return exists(Path("/dev/kfd")) && !exists(Path("/dev/nvidiactl")); }

RocprofRun::RocprofRun(Path profiler, Path folder)
    : profiler_(std::move(profiler)), folder_(std::move(folder)), start_ns_(boot_time_ns()) {}

std::optional<RocprofRun> RocprofRun::plan(const std::string& program, const Path& scratch) {
  const std::string choice = environment("WARPSMITH_ROCPROF");
  if (!choice.empty() && choice != "always" && choice != "never")
    fail(ErrorKind::bad_input, "WARPSMITH_ROCPROF is '{}'; set it to always or never", excerpt(choice));
  if (choice == "never") return std::nullopt;
  const Path file = find_on_path(program);
  const bool is_needed = choice == "always" || links_hip(file);
  if (!is_needed && !is_amd_machine()) return std::nullopt;
  // Another installation's would load a second ROCm into the program, which can hang it.
  Path profiler = find_rocm_program_beside(file, "rocprofv3");
  if (profiler.empty()) {
    if (!is_needed && find_rocm_program("rocprofv3").empty()) return std::nullopt;
    profiler = require_rocm_program("rocprofv3", "rocprofiler-sdk (ROCm 6.2 or later) to trace HIP programs");
  }
  // rocprofv3 would answer with a Python traceback, and an exit status that looks like the program's.
  if (file.empty()) fail(ErrorKind::bad_input, "cannot run {}: there is no such program", printable(program));
  Path folder = absolute(scratch / "rocprof");
  create_directory(folder);
  return RocprofRun(std::move(profiler), std::move(folder));
}

std::vector<std::string> RocprofRun::command(const std::vector<std::string>& program,
                                             bool record_calls) const {
  // ROCm 7 deprecates CSV in favour of rocpd, and has a program of that name. Earlier releases have neither.
  const char* const format = is_program(profiler_.parent_path() / "rocpd") ? "rocpd" : "csv";
  std::vector<std::string> words{profiler_, "--kernel-trace", "--memory-copy-trace", "--marker-trace"};
  if (record_calls) words.emplace_back("--hip-runtime-trace");
  words.insert(words.end(), {"--output-format", format, "-d", folder_, "-o", "%pid%", "--"});
  words.insert(words.end(), program.begin(), program.end());
  return words;
}

Trace RocprofRun::read() const {
  Trace trace = read_files(folder_);
  const std::int64_t now_ns = boot_time_ns();
  std::int64_t first_ns = std::numeric_limits<std::int64_t>::max();
  bool is_timed = false;
  schema::for_each<Span>(trace, [&](const Span& span) {
    if (span.timed()) first_ns = std::min(first_ns, span.start_ns);
    is_timed |= span.timed();
  });
  const bool shares_clock = !is_timed || (first_ns >= start_ns_ && first_ns <= now_ns);
  if (!shares_clock)
    trace.warnings.emplace_back(
        "rocprofv3's clock is not ours, so times and windows count from the first event");
  const std::int64_t origin_ns = shares_clock ? start_ns_ : first_ns;
  schema::for_each<Span>(trace, [&](Span& span) {
    if (span.timed()) span = {span.start_ns - origin_ns, span.end_ns - origin_ns};
  });
  return trace;
}

}  // namespace warpsmith
