// Logs of Composable Kernel's ckProfiler and examples.
#include <algorithm>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "results/readers/readers.hpp"
#include "results/readers/scan.hpp"

namespace warpsmith {
namespace {

/// Takes ", SplitK 4" or ", KBatch 2" off the end of `text`. A remark such as "(best occupancy)" marks a
/// split that was chosen at run time, so it stands for the number.
std::string take_split(std::string_view& text) {
  for (const std::string_view word : {"SplitK ", "KBatch "}) {
    const std::size_t at = text.rfind(word);
    if (at == std::string_view::npos || !trim(text.substr(0, at)).ends_with(',')) continue;
    const std::string_view value = text.substr(at + word.size());
    const std::string_view number = text_before(value, " ");
    if (!parse_integer(number)) continue;
    text = trim(text.substr(0, text.rfind(',', at)));
    return std::string(word) + std::string(text_after(value, " ").value_or(number));
  }
  return {};
}

/// Reads a log a line at a time. A block is the lines of one problem, which may be named above or below them.
class Log {
 public:
  explicit Log(const std::string& name) : run_{.name = name, .format = "ckProfiler", .judges_rates = true} {}

  void read(std::string_view line) {
    ++line_number_;
    if (winner_ && read_winner_field(line)) return;
    if (winner_) end_block();
    if (const auto winner = text_after(line, "Best Perf")) {
      read_winner_line(*winner);
    } else if (contains(line, "Best configuration parameters")) {
      winner_.emplace();
    } else if (const auto figures = text_after(line, "Perf:"); figures && has_figures(*figures)) {
      block_.push_back(read_figures(*figures));
      if (std::exchange(next_is_wrong_, false)) mark_wrong();
    } else if (contains(line, "does not support this problem")) {
      std::string_view instance = text_before(line, "does not support");
      const std::string split = take_split(instance);
      block_.push_back({.instance = std::string(instance), .split = split, .status = Status::unsupported});
    } else if (contains(line, "Incorrect results")) {
      read_complaint();
    } else if (contains(line, ": dim ") && contains(line, "lengths {")) {
      if (!block_.empty()) end_block();
      read_tensor(line);
    } else if (const auto command = text_after(line, "ckProfiler "); command && is_command(*command)) {
      end_block();
      command_ = *command;
    }
  }

  std::optional<Run> finish() {
    end_block();
    return run_.records.empty() ? std::nullopt : std::optional(std::move(run_));
  }

 private:
  static bool has_figures(std::string_view text) {
    return contains(text, " ms,") || parse_real(text_before(text, " ")).has_value();
  }

  /// An operation and then numbers, unlike a banner that merely names the program.
  static bool is_command(std::string_view words) {
    return parse_integer(text_before(text_after(words, " ").value_or(""), " ")).has_value();
  }

  void mark_wrong() {
    block_.back() = {.instance = block_.back().instance,
                     .split = block_.back().split,
                     .status = Status::wrong,
                     .reason = "incorrect results"};
  }

  /// Most operations verify an instance after its line, and the universal GEMMs before it.
  void read_complaint() {
    if (block_.empty() || block_.back().status == Status::unsupported ||
        command_.starts_with("gemm_universal"))
      verifies_first_ = true;
    if (verifies_first_) {
      next_is_wrong_ = true;
      return;
    }
    if (command_.empty() && block_.back().split.starts_with("KBatch") &&
        block_.back().status != Status::wrong) {
      run_.warnings.push_back(
          fmt::format("line {} is blamed on the instance above it; under gemm_universal it is the next one's",
                      line_number_));
    }
    mark_wrong();
  }

  double number(std::string_view text) const {
    if (const std::optional<double> value = parse_real(text)) return *value;
    fail(ErrorKind::bad_input, "{}:{}: '{}' is not a number", run_.name, line_number_, excerpt(text));
  }

  /// Takes "12.5 UNIT," off the front of `text`.
  std::optional<double> take_figure(std::string_view& text, std::string_view unit) const {
    if (!text_after(text, " ").value_or("").starts_with(unit)) return std::nullopt;
    const double value = number(text_before(text, " "));
    text = text_after(text, ",").value_or("");
    return value;
  }

  Record read_figures(std::string_view text) const {
    Record record{.split = take_split(text)};
    const std::optional<double> time_ms = take_figure(text, "ms");
    const std::optional<double> tflops = take_figure(text, "TFlops");
    if (!take_figure(text, "GB/s") || !time_ms) {
      fail(ErrorKind::bad_input,
           "{}:{}: expected 'Perf: 1.5 ms, 20 TFlops, 300 GB/s, NAME'; is it cut short?", run_.name,
           line_number_);
    }
    record.instance = text;
    set_measurement(record, *time_ms * 1e6, tflops, Status::unsupported);
    return record;
  }

  void read_winner_line(std::string_view text) {
    const std::optional<std::string_view> figures = text_after(text, ":");
    if (!figures) return;
    if (text.starts_with("for ")) described_ = text_before(text_before(text.substr(4), ":"), "KBatch");
    winner_ = read_figures(*figures);
    end_block();
  }

  bool read_winner_field(std::string_view line) {
    take_split(line);
    if (line.starts_with("name:")) winner_->instance = *text_after(line, ":");
    if (line.starts_with("avg_time:")) winner_time_ns_ = number(*text_after(line, ":")) * 1e6;
    if (line.starts_with("tflops:")) winner_tflops_ = number(*text_after(line, ":"));
    return line.empty() || line.starts_with("name:") || line.starts_with("avg_time:") ||
           line.starts_with("tflops:");
  }

  void read_tensor(std::string_view line) {
    std::string_view name = text_before(line, ": dim ");
    name.remove_prefix(name.rfind(' ') + 1);
    std::string lengths(text_before(*text_after(line, "lengths {"), "}"));
    std::erase(lengths, ' ');
    std::ranges::replace(lengths, ',', 'x');
    const std::string_view strides = text_before(text_after(line, "strides {").value_or(""), "}");
    tensors_.push_back(fmt::format("{} {} strides {{{}}}", name, lengths, strides));
    shapes_.push_back(lengths);
  }

  /// The winner repeats one of the block's lines, unless those were left out of the log.
  void add_winner(Record winner) {
    if (winner.times_ns.empty())
      set_measurement(winner, winner_time_ns_, winner_tflops_, Status::unsupported);
    const bool is_repeat = std::ranges::any_of(block_, [&](const Record& record) {
      return winner.instance.empty() || record.instance == winner.instance;
    });
    if (is_repeat) return;
    winner.config = std::exchange(winner.instance, "best");
    winner.split.clear();
    block_.push_back(std::move(winner));
  }

  void end_block() {
    if (std::exchange(next_is_wrong_, false))
      run_.warnings.push_back(
          fmt::format("an incorrect result above line {} belongs to no timed instance", line_number_));
    verifies_first_ = false;
    if (winner_) add_winner(*winner_);
    std::string problem = command_.empty() ? described_ : command_;
    const std::string label = problem.empty() ? join(shapes_, ", ") : "";
    if (problem.empty()) problem = join(tensors_, ", ");
    for (Record& record : block_) {
      record.problem = problem;
      record.label = label;
      run_.records.push_back(std::move(record));
    }
    block_ = {};
    tensors_ = shapes_ = {};
    command_ = described_ = "";
    winner_.reset();
    winner_time_ns_ = winner_tflops_ = std::nullopt;
  }

  Run run_;
  std::int64_t line_number_ = 0;
  std::vector<Record> block_;
  std::vector<std::string> tensors_;
  std::vector<std::string> shapes_;
  std::string command_;
  std::string described_;  ///< The problem as a GEMM's winner line gives it.
  bool verifies_first_ = false;
  bool next_is_wrong_ = false;
  std::optional<Record> winner_;
  std::optional<double> winner_time_ns_;
  std::optional<double> winner_tflops_;
};

}  // namespace

std::optional<Run> read_ckprofiler(std::string_view text, const std::string& name) {
  Log log(name);
  for (const std::string_view line : split(text, '\n')) log.read(squeezed(line));
  return log.finish();
}

}  // namespace warpsmith
