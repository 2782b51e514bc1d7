#include "trace/read.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "base/files/paths.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "trace/join.hpp"
#include "trace/operator_ranges.hpp"
#include "trace/other_formats.hpp"
#include "trace/readers/database_file.hpp"
#include "trace/readers/databases.hpp"
#include "trace/readers/kineto.hpp"
#include "trace/readers/ncu.hpp"
#include "trace/readers/nvidia_reports.hpp"
#include "trace/readers/recording.hpp"
#include "trace/readers/rocprof_csv.hpp"
#include "trace/readers/rocprof_json.hpp"
#include "trace/readers/xplane.hpp"
#include "trace/store.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t most_text_bytes = 8 * gibibyte;

constexpr const char* not_a_trace =
    "not a trace of Warpsmith, rocprof, rpd, Nsight Systems, Nsight Compute, PyTorch or JAX; record one with "
    "'warpsmith profile'";

bool is_known_header(const Sheet& sheet) { return rocprof_kind(sheet) || is_ncu_header(sheet); }

std::string how_to_record_kernels(const Trace& trace) {
  const std::string& source = trace.strings[trace.hosts[0].source];
  if (source == "kineto" && std::ranges::count(trace.calls, CallKind::launch, &TraceCall::kind) > 0) {
    return "it has their launch calls, so PyTorch was collecting counters, or the GPU's tracer was refused "
           "or was "
           "in use by another profiler";
  }
  if (source == "kineto") return "add ProfilerActivity.CUDA to torch.profiler's activities";
  if (source == "xplane") return "only work on a GPU is read, so record a program that runs on one";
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
      if (whole_sets_.contains(set.name)) continue;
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
      warnings_.push_back(fmt::format("{} holds no kernel launches; {}", parts_[0].file,
                                      how_to_record_kernels(parts_[0].trace)));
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
      InputStream input(file);
      const bool is_report = tool_of_report(input.head(), file).has_value();
      const auto has_beside = [&](const char* extension) {
        return files.contains(Path(file).replace_extension(extension));
      };
      if (is_report && (has_beside(".sqlite") || has_beside(".csv"))) continue;
      if (add_if_trace(input, file)) {
        has_traces = true;
        continue;
      }
      const bool is_left_out = is_report || is_missed(input, file);
      if (is_left_out || !why_not_.starts_with(not_a_trace))
        hint = fmt::format("; {} is {}", file.string(), why_not_);
      if (is_left_out) warnings_.push_back(fmt::format("{} is left out: it is {}", file.string(), why_not_));
    }
    if (!has_traces)
      fail(ErrorKind::bad_input, "the folder {} holds no trace that can be read{}", folder.string(), hint);
  }

  /// Whether a folder's file that could not be read was meant to be one of its traces.
  static bool is_missed(const InputStream& input, const Path& file) {
    const bool is_named_so =
        contains(" .json .csv .db .sqlite .rpd .wstrace ", " " + file.extension().string() + " ");
    std::error_code ignored;
    return input.is_cut_short() || (is_named_so && is_empty(file, ignored));
  }

  /// Sets `why_not_` if it is none.
  bool add_if_trace(InputStream& input, const std::string& path) {
    const std::string_view head = input.head();
    why_not_ = other_format(head, input.name());
    if (why_not_.empty()) why_not_ = not_a_trace;
    if (is_sqlite(head)) return add_database(input, path);
    if (is_perfetto_export(head)) return false;
    if (starts_as_json(head) && !contains(head, "\n==PROF=="))
      return add_json(head, [&] { return input.next(); }, path);
    if (starts_as_xplane(head)) {
      parts_.push_back({input.name(), read_xplane(read_input(input, most_text_bytes), input.name())});
      return true;
    }
    if (const auto tool = tool_of_report(head, input.name()); tool && !head.empty())
      return add_report(*tool, input, path);
    if (head.empty())
      why_not_ =
          input.is_cut_short() ? "truncated; copy it again" : "empty, and not a trace; record it again";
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

  bool add_json(std::string_view head, const PieceSource& pieces, const std::string& path) {
    const std::string file = input_name(path);
    if (starts_as_rocprof_json(head)) {
      for (Trace& trace : read_rocprof_json(pieces, file))
        add_whole_set(std::move(trace), path, RocprofKind::kernels);
      return true;
    }
    std::optional<Trace> trace = read_kineto(pieces, file);
    if (trace) parts_.push_back({file, std::move(*trace)});
    return trace.has_value();
  }

  bool add_report(NvidiaTool tool, InputStream& input, const std::string& path) {
    const TemporaryFolder scratch;
    const ExportedReport exported = export_report(tool, input, path, scratch.path());
    if (exported.file.empty()) {
      why_not_ = exported.why_not;
      return false;
    }
    why_not_ = "a report with no kernels; record it again";
    if (tool == NvidiaTool::compute) return add_text(read_text(exported.file, most_text_bytes), path, false);
    Database database = Database::open_untrusted(exported.file);
    Tables tables(database, input.name());
    parts_.push_back({input.name(), read_nsys(tables)});
    return true;
  }

  /// For a file that holds all that rocprof also wrote as the CSV files beside it.
  void add_whole_set(Trace trace, const std::string& path, RocprofKind kind) {
    // A set with no name of its own may be any other process's.
    const Path name = rocprof_set_name(std::filesystem::absolute(path).lexically_normal(), kind);
    if (!trace.launches.empty() && name.has_filename()) whole_sets_.insert(name);
    parts_.push_back({input_name(path), std::move(trace)});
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
      } else if (is_rocprof_v1(tables)) {
        add_whole_set(read_rocprof_v1(tables), path, RocprofKind::v1_kernels);
      } else if (std::string other = other_database(tables.names()); !other.empty()) {
        why_not_ = std::move(other);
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
        sheet || (starts_as_json(rest) && add_json(rest, [&] { return std::exchange(rest, {}); }, path));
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
  std::set<Path> whole_sets_;  ///< The names of sets that another file stands for.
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
  return is_sqlite(head) || starts_as_xplane(head) || tool_of_report(head) || starts_as_rocprof_json(head) ||
         (starts_as_json(head) && (contains(head, "\"traceEvents\"") || contains(head, "\"ph\"")));
}

bool is_truncated(const Trace& trace) { return has_warning(trace, truncation_warning); }

bool has_lost_kernels(const Trace& trace) { return has_warning(trace, lost_kernels_warning); }

bool has_abrupt_exit(const Trace& trace) { return has_warning(trace, abrupt_exit_warning); }

}  // namespace warpsmith
