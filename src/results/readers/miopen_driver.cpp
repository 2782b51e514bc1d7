// What MIOpenDriver prints for convolutions with `-t 1`.
#include <array>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "results/readers/readers.hpp"
#include "results/readers/scan.hpp"
#include "results/summary.hpp"

namespace warpsmith {
namespace {

struct Pass {
  std::string_view timed;     ///< As the timing line names it.
  std::string_view verified;  ///< As the verification's line does.
  int flag;
};

constexpr std::array directions{Pass{"Forward", "Forward Convolution", 1},
                                Pass{"Backward Data", "Backward Convolution Data", 2},
                                Pass{"Backward Weights", "Backward Convolution Weights", 4}};

/// The driver adds a bias in a kernel of its own, which a convolution's time does not include.
std::string without_direction_and_bias(std::string_view command) {
  std::vector<std::string> kept;
  bool is_value = false;
  for (const std::string_view word : split(command, ' ')) {
    const bool is_flag = word == "-F" || word == "--forw" || word == "-b" || word == "--bias";
    if (!std::exchange(is_value, is_flag) && !is_flag) kept.emplace_back(word);
  }
  return join(kept, " ");
}

/// Keyed by the canonical problem, so that the spelling of the flags and `-i` do not matter.
Record timed_record(const std::string& command, const Pass& direction, double time_ns) {
  Record record{.problem = fmt::format("{} -F {}", command.empty() ? "conv" : command, direction.flag)};
  std::optional<double> rate;
  try {
    if (!command.empty()) {
      const Problem problem = parse_problem(record.problem);
      record.problem = problem.line();
      record.label = problem.label();
      rate = tflops(problem.signature().flops, time_ns);
    }
  } catch (const Error&) {
    record.label = record.problem;  // A flag that is new to us: the command itself is the key.
  }
  set_measurement(record, time_ns, rate, Status::failed);
  return record;
}

}  // namespace

std::optional<Run> read_miopen_driver(std::string_view text, const std::string& name) {
  Run run{.name = name, .format = "MIOpenDriver"};
  std::string command;
  std::string solution;
  std::map<int, std::size_t> timed;  // The command's records, by direction.
  std::int64_t line_number = 0;
  for (const std::string_view written : split(text, '\n')) {
    const std::string line = squeezed(written);
    ++line_number;
    // The library's own log of its calls also names the driver.
    if (const auto echo = text_after(line, "MIOpenDriver"); echo && !contains(line, "Command [")) {
      const std::size_t verb = echo->find("conv");
      if (verb != std::string_view::npos) command = without_direction_and_bias(echo->substr(verb));
      if (verb != std::string_view::npos) timed.clear();
    }
    if (const auto algorithm = text_after(line, "Conv. Algorithm:"))
      solution = text_after(*algorithm, "Solution:").value_or(*algorithm);
    for (const Pass& direction : directions) {
      const auto time = text_after(line, fmt::format("GPU Kernel Time {} Conv. Elapsed:", direction.timed));
      if (time) {
        const std::optional<double> time_ms = parse_real(text_before(*time, "ms"));
        if (!time_ms || !contains(*time, "ms"))
          fail(ErrorKind::bad_input, "{}:{}: '{}' is not a time in ms", name, line_number, excerpt(*time));
        timed[direction.flag] = run.records.size();
        run.records.push_back(timed_record(command, direction, *time_ms * 1e6));
        run.records.back().config = std::exchange(solution, "");
      } else if (contains(line, direction.verified) && contains(to_lower(line), "failed") &&
                 timed.contains(direction.flag)) {
        Record& record = run.records[timed[direction.flag]];
        record = {.problem = record.problem, .label = record.label, .status = Status::wrong, .reason = line};
      } else if (contains(line, fmt::format("{} Verifies", direction.verified)) &&
                 timed.contains(direction.flag)) {
        run.records[timed[direction.flag]].verified = true;
      }
    }
  }
  return run.records.empty() ? std::nullopt : std::optional(std::move(run));
}

}  // namespace warpsmith
