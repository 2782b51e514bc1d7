#include "problem/list.hpp"

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "problem/dialects.hpp"
#include "problem/pasted_lines.hpp"

namespace warpsmith {
namespace {

using Words = std::span<const std::string>;

/// The line above or below a list that was pasted from Markdown.
bool is_code_fence(std::string_view line) {
  line = trim(line);
  return line.starts_with("```") && line.find_first_of(" \t,;|") == std::string_view::npos;
}

/// Keeps one entry for each distinct line.
class Collector {
 public:
  explicit Collector(ProblemList& list) : list_(list) {
    for (const ListEntry& entry : list.entries) positions_.emplace(entry.line, positions_.size());
  }

  void add(ListEntry entry) {
    const auto [found, is_new] = positions_.emplace(entry.line, list_.entries.size());
    if (is_new) {
      list_.entries.push_back(std::move(entry));
    } else {
      ListEntry& known = list_.entries[found->second];
      known.count += entry.count;
      if (entry.device_time_ns)
        known.device_time_ns = known.device_time_ns.value_or(0) + *entry.device_time_ns;
      known.notes.merge(entry.notes);
    }
  }

  /// Adds what `read` returns, or records why it threw.
  template <typename Read>
  void add_line(const std::string& file, std::int64_t line_number, std::string_view text, Read read) {
    if (is_code_fence(text)) return;
    try {
      if (std::optional<ListEntry> entry = read()) add(std::move(*entry));
    } catch (const Error& error) {
      list_.skipped.push_back(
          {file, line_number, std::string(trim(text)), error.what(), error.kind() == ErrorKind::bad_input});
    }
  }

 private:
  ProblemList& list_;
  std::unordered_map<std::string, std::size_t> positions_;
};

[[noreturn]] void other_operation(std::string_view what) {
  fail(ErrorKind::unsupported, "another operation ({})", excerpt(what));
}

/// "miopendriver", "rocblas-bench" or "hipblaslt-bench" if `word` is the path of one; otherwise empty.
std::string driver_name(std::string_view word) {
  std::string program = to_lower(word.substr(word.find_last_of("/\\") + 1));
  if (program.ends_with(':')) program.pop_back();
  if (program.ends_with(".exe")) program.resize(program.size() - 4);
  return is_one_of(program, {"miopendriver", "rocblas-bench", "hipblaslt-bench"}) ? program : "";
}

/// The verbs of other operations, as lists hold them with no program before them.
bool is_other_verb(std::string_view verb) {
  const Flags::Names stems{"activ",   "addlayernorm", "aten::", "bnorm",   "cbainfer",  "conv_gemm", "ctc",
                           "dropout", "gemm_gemm",    "gemmfp", "gemmbfp", "groupnorm", "layernorm", "lrn",
                           "pool",    "reduce",       "rnn",    "softmax", "tensorop"};
  return std::ranges::any_of(stems, [verb](std::string_view stem) { return verb.starts_with(stem); });
}

ListEntry read_driver_line(const std::string& driver, Words prefix, Words arguments, const Sweep& sweep) {
  if (driver == "rocblas-bench") return read_rocblas(Flags(arguments));
  if (driver == "hipblaslt-bench") return read_hipblaslt(Flags(arguments));
  if (arguments.empty() || is_flag(arguments.front())) fail(ErrorKind::bad_input, "MIOpenDriver has no verb");
  const std::string verb = to_lower(arguments.front());
  if (!verb.starts_with("conv")) other_operation(verb);
  const std::string log_prefix = to_lower(join({prefix.begin(), prefix.end()}, " "));
  if (contains(log_prefix, "logcmdfind"))
    fail(ErrorKind::unsupported, "an algorithm search, not an execution");
  return read_conv(verb, Flags(arguments.subspan(1)), sweep, log_prefix);
}

ListEntry read_bare_line(const std::string& verb, Flags flags, const Sweep& sweep) {
  if (flags.has({"gemmo"})) other_operation("a fused pair of operations");
  if (flags.has({"a_h", "a_w", "b_w"})) other_operation("MIOpenDriver's gemm");
  if (verb.starts_with("conv")) return read_conv(verb, std::move(flags), sweep);
  const bool is_conv = flags.has({"c", "C", "H", "h", "W", "y", "x", "in_channels", "in_h", "batchsize"});
  const bool is_attention = verb == "attention" || flags.has({"seq_len_q", "seq_len_k", "head_dim_qk"});
  const std::string found = is_attention ? "attention" : is_conv ? "conv" : "gemm";
  if (const std::string wanted = verb.empty() ? sweep.operation.value_or(found) : verb; wanted != found) {
    fail(ErrorKind::bad_input, "the flags are those of {}{}, but {} {}", is_attention ? "" : "a ", found,
         verb.empty() ? "--op is" : "the verb is", wanted);
  }
  if (is_attention) return read_attention(std::move(flags), sweep);
  return is_conv ? read_conv("", std::move(flags), sweep) : read_gemm(std::move(flags), sweep);
}

/// In a library's log (`is_log`), the program's own output lies between the commands and is not damage.
ListEntry read_line(Words words, const Sweep& sweep, bool is_log) {
  const auto first_flag = static_cast<std::size_t>(std::ranges::find_if(words, is_flag) - words.begin());
  for (std::size_t i = 0; i < words.size(); ++i) {
    // What a line of ours keeps of its source can be any word.
    if (i > 0 && is_one_of(words[i - 1], {"-extra", "--extra"})) continue;
    const std::string driver = driver_name(words[i]);
    if (!driver.empty()) return read_driver_line(driver, words.first(i), words.subspan(i + 1), sweep);
  }
  if (first_flag == 0) return read_bare_line("", Flags(words), sweep);
  const std::string verb = to_lower(words.front());
  if (is_other_verb(verb)) other_operation(verb);
  const bool has_sizes = std::ranges::any_of(words, [](const std::string& word) {
    return is_one_of(word, {"-m", "-n", "-k", "-H", "-W", "--in_channels", "--lda", "-seq_len_q"});
  });
  const auto reader = line_readers().find(kind_of_line(verb));
  if (reader != line_readers().end() && (!is_log || has_sizes || first_flag == 1))
    return reader->second(verb, Flags(words.subspan(1)), sweep);
  if (is_log && !has_sizes) fail(ErrorKind::unsupported, "not a command");
  fail(ErrorKind::bad_input,
       "a problem starts with gemm, conv, attention, a flag or a driver's name, not '{}'",
       excerpt(words.front()));
}

bool names_driver(Words words) {
  return std::ranges::any_of(words, [](const std::string& word) { return !driver_name(word).empty(); });
}

CommandSyntax problem_syntax(const Sweep& sweep) {
  const auto reading = [&sweep](Words words) {
    try {
      const bool can_run = read_line(words, sweep, false).cases.at(0).unsupported_reason().empty();
      return can_run ? LineReading::runnable : LineReading::unsupported;
    } catch (const Error& error) {
      return error.kind() == ErrorKind::bad_input ? LineReading::unreadable : LineReading::unsupported;
    }
  };
  const auto is_verb = [](std::string_view word) {
    const std::string verb = to_lower(word);
    return is_other_verb(verb) || line_readers().contains(kind_of_line(verb));
  };
  const auto starts_log_line = [](std::string_view word) {
    return word.starts_with("MIOpen(") || word.starts_with("miopen");
  };
  return {reading, names_driver, is_verb, starts_log_line};
}

/// Returns the numbers of the lines at which a wrapped command starts.
std::vector<std::string> read_lines(std::string_view text, const std::string& source_name, const Sweep& sweep,
                                    Collector& collector) {
  const std::vector<PastedLine> lines = pasted_lines(text, problem_syntax(sweep));
  const bool is_log =
      is_cublaslt_log(text) || std::ranges::any_of(lines, [](const PastedLine& line) {
        return line.has_prompt || is_tunableop_row(line.text) || names_driver(split_words(line.text));
      });
  std::vector<std::string> wrapped;
  for (const PastedLine& line : lines) {
    if (line.is_wrapped) wrapped.push_back(std::to_string(line.number));
    collector.add_line(source_name, line.number, line.text, [&]() -> std::optional<ListEntry> {
      if (line.may_be_cut) {
        fail(ErrorKind::bad_input,
             "the line below it may be the rest of its last value; join them, or put an empty line between");
      }
      if (is_tunableop_row(line.text)) return read_tunableop(line.text);
      return is_cublaslt_log(line.text) ? read_cublaslt(line.text)
                                        : read_line(split_words(line.text), sweep, is_log);
    });
  }
  return wrapped;
}

}  // namespace

std::string SkippedLine::place() const {
  return line_number > 0 ? fmt::format("{}:{}", file, line_number) : file;
}

void ListEntry::add(const Problem& problem) {
  if (cases.empty()) flops = problem.signature().flops;
  if (std::ranges::find(cases, problem) == cases.end()) cases.push_back(problem);
}

std::string_view kind_of_line(std::string_view line) {
  // MIOpenDriver's verbs end in the type.
  return line.starts_with("conv") ? "conv" : line.substr(0, line.find(' '));
}

std::map<std::string_view, LineReader>& line_readers() {
  static std::map<std::string_view, LineReader> readers{
      {"gemm", read_bare_line}, {"conv", read_bare_line}, {"attention", read_bare_line}};
  return readers;
}

ListEntry entry_of(const Problem& problem) {
  return {problem.line(), 1, problem.signature().flops, {problem}};
}

ProblemList parse_problem_list(std::string_view text, const std::string& source_name, const Sweep& sweep) {
  ProblemList list;
  Collector collector(list);
  if (const auto wrapped = read_lines(text, source_name, sweep, collector);
      !wrapped.empty() && !list.entries.empty()) {
    list.warnings.push_back(fmt::format(
        "{}: a command that was wrapped over several lines is read as one, from {} {}", source_name,
        wrapped.size() == 1 ? "line" : "each of the lines", excerpt(join(wrapped, ", "), 200)));
  }
  // Tried second, because a driver prints a table below each command.
  std::optional<CsvTable> table = list.entries.empty() ? find_gemm_table(text) : std::nullopt;
  if (!table) return list;
  list.skipped.clear();
  GemmRows rows(*table, sweep);
  while (const std::optional<CsvRow> row = table->rows.next(/*with_comments=*/true))
    collector.add_line(source_name, row->line_number, row->text, [&] { return rows.read(*row); });
  if (const std::vector<std::string> unread = unread_columns(*table);
      !unread.empty() && !list.entries.empty())
    list.warnings.push_back(
        fmt::format("{}: these columns are not read: {}", source_name, excerpt(join(unread, ", "), 200)));
  return list;
}

ProblemList parse_problem_words(const std::vector<std::string>& words, const Sweep& sweep) {
  return parse_problem_list(join(words, " "), "command line", sweep);
}

void append(ProblemList& list, ProblemList more) {
  Collector collector(list);
  for (ListEntry& entry : more.entries) collector.add(std::move(entry));
  std::ranges::move(more.skipped, std::back_inserter(list.skipped));
  std::ranges::move(more.warnings, std::back_inserter(list.warnings));
}

std::vector<CountedProblem> distinct_cases(const ProblemList& list) {
  std::vector<CountedProblem> cases;
  std::unordered_map<std::string, std::size_t> positions;
  for (const ListEntry& entry : list.entries) {
    for (const Problem& problem : entry.cases) {
      const auto [found, is_new] = positions.emplace(problem.line(), cases.size());
      if (is_new) cases.push_back({problem});
      cases[found->second].count += entry.count;
    }
  }
  return cases;
}

ProblemList expanded(const ProblemList& list) {
  ProblemList result{.skipped = list.skipped, .warnings = list.warnings};
  Collector collector(result);
  for (const ListEntry& entry : list.entries) {
    for (const Problem& problem : entry.cases) {
      collector.add({problem.line(),
                     entry.count,
                     problem.signature().flops,
                     {problem},
                     entry.device_time_ns,
                     entry.notes});
    }
  }
  return result;
}

}  // namespace warpsmith
