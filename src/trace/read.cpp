#include "trace/read.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "base/files/database_formats.hpp"
#include "base/files/paths.hpp"
#include "base/text/command_words.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "trace/join.hpp"
#include "trace/operator_ranges.hpp"
#include "trace/readers/database_file.hpp"
#include "trace/readers/databases.hpp"
#include "trace/readers/kineto.hpp"
#include "trace/readers/ncu.hpp"
#include "trace/readers/recording.hpp"
#include "trace/readers/rocprof_csv.hpp"
#include "trace/store.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t most_text_bytes = 8 * gibibyte;

constexpr const char* not_a_trace =
    "not a trace of Warpsmith, rocprof, rpd, Nsight Systems, Nsight Compute or PyTorch; record one with "
    "'warpsmith profile'";

/// For a report in one of NVIDIA's closed formats, the command that makes it readable; otherwise empty.
std::string export_command(const InputStream& input) {
  const std::string_view head = input.head();
  const Path extension = Path(input.name()).extension();
  const bool is_systems =
      head.starts_with("NVIDIA Tegra Profiler Report") || extension == ".nsys-rep" || extension == ".qdrep";
  const bool is_compute = head.starts_with(std::string_view("NVR\0", 4)) || extension == ".ncu-rep";
  if (!is_systems && !is_compute) return {};
  const std::string word = shell_quote(input.name());
  return is_systems ? "nsys export --type sqlite " + word
                    : "ncu --import " + word + " --csv --page raw > kernels.csv";
}

bool is_known_header(const Sheet& sheet) { return rocprof_kind(sheet) || is_ncu_header(sheet); }

std::string how_to_record_kernels(std::string_view source) {
  if (source == "kineto") return "add ProfilerActivity.CUDA to torch.profiler's activities";
  if (source == "nsys") return "record them with: nsys profile --trace=cuda,nvtx PROGRAM";
  if (source == "ncu") return "record them with: ncu --set full --csv --page raw PROGRAM";
  return "give the run's whole folder, or record them with: rocprofv3 --kernel-trace --hip-trace "
         "--memory-copy-trace -- PROGRAM";
}

/// Gathers the parts of a run, file by file.
class Gatherer {
 public:
  void add_path(const std::string& path) {
    if (path != "-" && is_folder(path)) {
      add_folder(path);
    } else if (is_new(path)) {
      InputStream input(path);
      add_trace(input, path);
    }
  }

  void add_trace(InputStream& input, const std::string& path) {
    if (add_if_trace(input, path)) return;
    fail(ErrorKind::bad_input, "{} is {}", input.name(), why_not_);
  }

  void add_decoded(std::string text, const std::string& path, const std::string& otherwise) {
    why_not_ = otherwise;
    if (!add_text(std::move(text), path, false))
      fail(ErrorKind::bad_input, "{} is {}", input_name(path), why_not_);
  }

  Trace finish() {
    for (Set& set : sets_) {
      const std::string file =
          std::ranges::min_element(set.sheets, {}, [](const Sheet& sheet) {
            return std::pair(rocprof_kind(sheet) == RocprofKind::agents, rocprof_kind(sheet));
          })->file();
      for (Trace& trace : read_rocprof_set(std::move(set.sheets))) parts_.push_back({file, std::move(trace)});
    }
    texts_.clear();
    const bool has_no_kernels = std::ranges::all_of(parts_, [](const TracePart& part) {
      return !part.counts_from_start && part.trace.launches.empty() && part.trace.totals.empty();
    });
    if (has_no_kernels && !parts_.empty()) {
      const Trace& trace = parts_[0].trace;
      warnings_.push_back(fmt::format("{} holds no kernel launches; {}", parts_[0].file,
                                      how_to_record_kernels(trace.strings[trace.hosts[0].source])));
    }
    Trace run = join_traces(std::move(parts_));
    read_operator_ranges(run);
    std::ranges::move(warnings_, std::back_inserter(run.warnings));
    return run;
  }

 private:
  struct Set {
    Path name;
    std::vector<Sheet> sheets;
  };

  bool is_new(const Path& path) {
    std::error_code error;
    const Path real = canonical(path, error);
    return seen_.insert(error || path == "-" ? path : real).second;
  }

  void add_folder(const Path& folder) {
    std::set<Path> files;
    std::error_code error;
    for (std::filesystem::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      if (std::error_code ignored; entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file(ignored)) {
        files.insert(entry->path());
      }
    }
    if (error) fail(ErrorKind::bad_input, "cannot list {}: {}", folder.string(), error.message());
    bool has_traces = false;
    std::string hint = "; record one with 'warpsmith profile'";
    for (const Path& file : files) {
      if (!is_new(file)) {
        has_traces = true;
        continue;
      }
      if (InputStream input(file); add_if_trace(input, file)) {
        has_traces = true;
      } else if (is_missed(input, file, files)) {
        hint = fmt::format("; {} is {}", file.string(), why_not_);
        warnings_.push_back(fmt::format("{} is left out: it is {}", file.string(), why_not_));
      }
    }
    if (!has_traces)
      fail(ErrorKind::bad_input, "the folder {} holds no trace that can be read{}", folder.string(), hint);
  }

  /// Whether a folder's file that could not be read was meant to be one of its traces.
  static bool is_missed(const InputStream& input, const Path& file, const std::set<Path>& files) {
    if (!export_command(input).empty()) {
      return !files.contains(Path(file).replace_extension(".sqlite")) &&
             !files.contains(Path(file).replace_extension(".csv"));
    }
    const bool is_named_so =
        contains(" .json .csv .db .sqlite .rpd .wstrace ", " " + file.extension().string() + " ");
    std::error_code ignored;
    return input.is_cut_short() || (is_named_so && is_empty(file, ignored));
  }

  /// Sets `why_not_` if it is none.
  bool add_if_trace(InputStream& input, const std::string& path) {
    why_not_ = not_a_trace;
    const std::string_view head = input.head();
    for (const DatabaseFormat& format : {results_format, tuning_format}) {
      if (has_format(head, format)) why_not_ = fmt::format("not a trace; {}", use_of_database(format.id));
    }
    if (starts_as_results(head))
      why_not_ = fmt::format("not a trace; {}", use_of_database(results_format.id));
    if (is_sqlite(head)) return add_database(input, path);
    if (head.starts_with(R"({"schema_version":)") && contains(head.substr(0, 64), "displayTimeUnit")) {
      why_not_ = "not a trace, but an export for Perfetto; give the trace that it was made from";
      return false;
    }
    if (starts_as_json(head) && !contains(head, "\n==PROF=="))
      return add_json([&] { return input.next(); }, input.name());
    const std::string command = export_command(input);
    if (head.empty())
      why_not_ =
          input.is_cut_short() ? "truncated; copy it again" : "empty, and not a trace; record it again";
    if (!command.empty()) why_not_ = "in a format that only NVIDIA's tools read; export it with: " + command;
    if (head.starts_with("PK\x03\x04"))
      why_not_ = "an archive or a workbook, not a trace; unpack it, or save it as CSV";
    if (!is_text(head)) {
      if (why_not_ == not_a_trace) why_not_ += fmt::format(" (it is {})", not_text);
      return false;
    }
    std::string text = input.rest(most_text_bytes);
    try {
      text = decode_text(text, input.name());
    } catch (const Error& error) {
      why_not_ += fmt::format(" ({})", error.what());
      return false;
    }
    return add_text(std::move(text), path, input.is_cut_short());
  }

  bool add_json(const PieceSource& pieces, const std::string& file) {
    std::optional<Trace> trace = read_kineto(pieces, file);
    if (trace) parts_.push_back({file, std::move(*trace)});
    return trace.has_value();
  }

  bool add_database(InputStream& input, const std::string& path) {
    const std::size_t before = parts_.size();
    const std::string& file = input.name();
    with_database(input, path, [&](Database database) {
      Tables tables(database, file);
      if (tables.has("chunks") && tables.has("texts")) {
        parts_.push_back({file, read_trace(std::move(database), file), true});
      } else if (is_nsys(tables)) {
        parts_.push_back({file, read_nsys(tables)});
      } else if (is_rpd(tables)) {
        parts_.push_back({file, read_rpd(tables)});
      } else {
        for (Trace& trace : read_rocpd(tables)) parts_.push_back({file, std::move(trace)});
      }
    });
    return parts_.size() > before;
  }

  bool add_text(std::string text, const std::string& path, bool is_cut_short) {
    const std::string name = input_name(path);
    std::optional<Sheet> sheet = Sheet::find(texts_.emplace_back(std::move(text)), name, is_known_header);
    if (!sheet && Sheet::find(texts_.back(), name, [](const Sheet& other) {
          return other.has("Kernel_Name") || other.has("TotalDurationNs");
        })) {
      why_not_ =
          "a table of kernels that lacks columns of its profiler's, such as the times; give the file as it "
          "was written";
    }
    if (sheet && is_cut_short) sheet->mark_truncated();
    if (const auto kind = sheet ? rocprof_kind(*sheet) : std::nullopt) {
      add_to_set(rocprof_set_name(std::filesystem::absolute(path).lexically_normal(), *kind),
                 std::move(*sheet));
      return true;
    }
    std::string_view rest = texts_.back();
    if (sheet) parts_.push_back({name, read_ncu(*sheet)});
    const bool is_trace =
        sheet || (starts_as_json(rest) && add_json([&] { return std::exchange(rest, {}); }, name));
    texts_.pop_back();
    return is_trace;
  }

  /// A process has one file of each kind, but for those of calls and of totals.
  void add_to_set(const Path& name, Sheet sheet) {
    const auto kind = rocprof_kind(sheet);
    const bool may_repeat = name.has_filename() && (kind == RocprofKind::calls || kind == RocprofKind::stats);
    auto set = std::ranges::find_if(sets_, [&](const Set& other) {
      return other.name == name && (may_repeat || std::ranges::count(other.sheets, kind, rocprof_kind) == 0);
    });
    if (set == sets_.end()) set = sets_.insert(set, {name});
    set->sheets.push_back(std::move(sheet));
  }

  std::vector<TracePart> parts_;
  std::deque<std::string> texts_;  ///< Those of the sets' sheets.
  std::vector<Set> sets_;
  std::set<Path> seen_;
  std::vector<std::string> warnings_;
  std::string why_not_;
};

bool has_warning(const Trace& trace, std::string_view ending) {
  return std::ranges::any_of(trace.warnings,
                             [&](const std::string& warning) { return warning.ends_with(ending); });
}

}  // namespace

Trace read_traces(const std::vector<std::string>& paths) {
  Gatherer gatherer;
  for (const std::string& path : paths) gatherer.add_path(path);
  return gatherer.finish();
}

Trace read_traces(InputStream& input, const std::string& path) {
  Gatherer gatherer;
  gatherer.add_trace(input, path);
  return gatherer.finish();
}

Trace read_trace_text(std::string text, const std::string& path, const std::string& otherwise) {
  Gatherer gatherer;
  gatherer.add_decoded(std::move(text), path, otherwise);
  return gatherer.finish();
}

bool starts_as_trace(std::string_view head) {
  // A program's output can start with JSON too, but only a trace has events.
  return is_sqlite(head) ||
         (starts_as_json(head) && (contains(head, "\"traceEvents\"") || contains(head, "\"ph\"")));
}

bool is_truncated(const Trace& trace) { return has_warning(trace, truncation_warning); }

bool has_abrupt_exit(const Trace& trace) { return has_warning(trace, abrupt_exit_warning); }

}  // namespace warpsmith
