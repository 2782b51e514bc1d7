#include "cli/options/case_options.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/json_input.hpp"
#include "base/text/strings.hpp"
#include "problem/conv/conv.hpp"
#include "problem/suites.hpp"
#include "workflow/tracing/trace_problems.hpp"

namespace warpsmith::cli {
namespace {

/// A line for each, with its count in front.
std::string as_text(const std::vector<CountedProblem>& cases) {
  std::string text;
  for (const auto& [problem, count] : cases) text += fmt::format("{} {}\n", count, problem.line());
  return text;
}

bool is_conv_layout(const std::string& layout) { return parse_layout(layout).has_value(); }

/// What the submitting process hands to Slurm's tasks, which may not see its files.
std::string handed_text(const ProblemList& list) {
  Json handed{{"cases", as_text(distinct_cases(list))}, {"notes", Json::object()}};
  for (const ProblemList each_case = expanded(list); const ListEntry& entry : each_case.entries)
    handed["notes"][entry.line] = entry.notes;
  write_damaged_lines(handed, damaged_lines(list, false));
  return to_text(handed);
}

ProblemList read_handed_list(const Path& path) {
  const Json handed = parse_json(read_file(path), path.string() + " is damaged");
  const std::string cases = handed.at("cases");
  ProblemList list{.skipped = read_damaged_lines(handed).lines};
  for (const std::string_view line : split(cases, '\n')) {
    if (line.empty()) continue;
    const std::size_t gap = line.find(' ');
    list.entries.push_back(entry_of(parse_problem(line.substr(gap + 1))));
    list.entries.back().count = parse_integer(line.substr(0, gap)).value_or(1);
    list.entries.back().notes = handed.at("notes").value(list.entries.back().line, std::set<std::string>());
  }
  return list;
}

/// The built-in list for an operation that is given no problems.
std::string_view usual_suite(std::string_view operation) {
  if (operation == "gemm") return "default";
  return operation == "conv" ? "resnet50" : "attention";
}

}  // namespace

CaseOptions::CaseOptions(Options& options) : sweep_(options) {
  options.option("-c,--configs_file", "FILE", files_,
                 "A problem list, a library's log, a CSV table or a PyTorch trace; - is standard input");
  options.list("--suite", "NAME", suites_, "A built-in list: " + join(suite_names(), ", "));
  options.list("--size", "MxNxK", sizes_, "A GEMM of this size; one number is a cube");
  options.trailing("PROBLEM", problem_);
}

CaseList CaseOptions::read(const DeviceInfo& device, bool convolutions_by_default,
                           const std::optional<SlurmTask>& task) const {
  return with_files(task ? read_handed_list(task->handed_list()) : read_problem_files(files_, sweep_.sweep()),
                    device, convolutions_by_default);
}

Submission CaseOptions::submission(const std::string& command, bool convolutions_by_default,
                                   int rounds) const {
  const ProblemList list = read_problem_files(files_, sweep_.sweep());
  const std::vector<CountedProblem> all = with_files(list, DeviceInfo(), convolutions_by_default).cases;
  Submission submission{subject_of(command, all), std::ssize(all) * rounds};
  submission.prepare = [text = handed_text(list)](const SlurmTask& task) {
    if (task.shard.index == 1) write_file_atomically(task.handed_list(), text);
  };
  return submission;
}

CaseList CaseOptions::with_files(ProblemList list, const DeviceInfo& device,
                                 bool convolutions_by_default) const {
  const Sweep sweep = sweep_.sweep();
  const ElementType default_type = device.is_cpu ? ElementType::f32 : ElementType::bf16;
  const bool has_only_sizes = !sizes_.empty() && files_.empty() && problem_.empty() && suites_.empty();
  const bool has_conv_layouts = !sweep.layouts.empty() && std::ranges::all_of(sweep.layouts, is_conv_layout);
  if (const std::string operation = sweep.operation.value_or(has_conv_layouts ? "conv" : "gemm");
      has_only_sizes && operation != "gemm") {
    fail(ErrorKind::bad_input, "--size makes GEMMs; for {} give -c, --suite {} or a problem after --",
         operation == "conv" ? "convolutions" : operation, usual_suite(operation));
  }
  append(list, parse_problem_words(problem_, sweep));
  append(list, sized_gemms(sizes_, sweep, default_type));
  for (const std::string& suite : suites_) append(list, builtin_suite(suite, sweep, default_type));
  if (files_.empty() && problem_.empty() && sizes_.empty() && suites_.empty()) {
    const std::string operation = sweep.operation.value_or(convolutions_by_default ? "conv" : "gemm");
    list = builtin_suite(usual_suite(operation), sweep, default_type);
  }
  warn_of_skipped(list);
  std::vector<CountedProblem> cases = distinct_cases(list);
  if (cases.empty())
    fail(ErrorKind::bad_input, "found no problems; a line looks like 'gemm -t f16 -m 1024 -n 512 -k 768'");
  return {std::move(cases), damaged_lines(list, sweep_.skips_damaged()), perf_configs_in(list)};
}

std::string subject_of(const std::string& command, const std::vector<CountedProblem>& cases) {
  const std::string text = as_text(cases);
  std::vector<std::string_view> lines = split(text, '\n');
  std::ranges::sort(lines);
  return command + join({lines.begin(), lines.end()}, "\n");
}

}  // namespace warpsmith::cli
