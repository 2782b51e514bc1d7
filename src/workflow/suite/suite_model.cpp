#include "workflow/suite/suite_model.hpp"

#include <nlohmann/json.hpp>

#include "base/embedded_file.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "device/runtimes.hpp"
#include "stats/stats.hpp"

namespace warpsmith {
namespace {

constexpr EmbeddedFile harness_files[] = {
#include "harness_files.inc"
};

/// A reference that is this much slower beside a candidate than alone is not believed.
constexpr double most_slowdown = 1.5;

/// As PyTorch names it, which calls AMD's GPUs "cuda" too.
std::string torch_device(const std::string& request) {
  std::string device = to_lower(request);
  if (device.empty() || device == "cpu") return device;
  const std::vector<std::string_view> parts = split(device, ':');
  const std::int64_t index = parts.size() == 1 ? 0 : parse_integer(parts[1]).value_or(-1);
  if ((parts[0] != "cuda" && parts[0] != "hip") || parts.size() > 2 || index < 0)
    fail(ErrorKind::bad_input, "PyTorch has no device '{}'; write cuda[:N] or cpu, or all", excerpt(request));
  return fmt::format("cuda:{}", index);
}

std::string harness_type(const std::string& request) {
  if (request.empty()) return request;
  const std::optional<ElementType> type = parse_element_type(request);
  if (type != ElementType::f32 && type != ElementType::f16 && type != ElementType::bf16)
    fail(ErrorKind::bad_input, "--dtype is f32, f16 or bf16, not '{}'", excerpt(request));
  return std::string(name(type.value_or(ElementType::f32)));
}

std::optional<DeviceInfo> lockable(const std::string& device) {
  if (device == "cpu") return std::nullopt;
  try {
    return choose_device(device).device;
  } catch (const Error&) {
    return std::nullopt;  // Nor can our other commands time on a GPU that only PyTorch sees.
  }
}

/// Turns alternate their order, so in the sum of two each side has gone first once.
std::vector<double> by_twos(const std::vector<double>& samples) {
  std::vector<double> sums;
  for (std::size_t i = 1; i < samples.size(); i += 2) sums.push_back(samples[i - 1] + samples[i]);
  return sums;
}

/// What every step of a problem is told, after its own `words`.
std::vector<std::string> words_for(const SuiteProblem& problem, const SuiteSteps& steps,
                                   std::vector<std::string> words) {
  words.push_back("problem=" + problem.path.string());
  words.push_back("extensions=" + (steps.output / "extensions").string());
  return words;
}

}  // namespace

ModelHarness::ModelHarness(const SuiteRequest& request, const Warn& warn) : request_(request) {
  setup_.device = torch_device(request.device);
  setup_.dtype = harness_type(request.dtype);
  unpack(harness_files, scratch_.path());
  std::string failure;
  note_failure(failure, [&] {
    // The limit is for problems; a first import of PyTorch from a slow disk can outlast a short one.
    SuiteRequest patient = request;
    patient.timeout_s = std::max(request.timeout_s, SuiteRequest().timeout_s);
    const SuiteSteps steps{patient, scratch_.path(), scratch_.path(), steps_in({}, {}).environment};
    steps.run(printable(request.python), command({"step=probe"}), "probe.log");
    const Json found = answer();
    setup_.device = found.at("device");
    setup_.device_name = found.at("device_name");
    setup_.version = found.at("torch_version");
    found.at("gpu_names").get_to(gpu_names_);
  });
  if (!failure.empty()) {
    fail(ErrorKind::missing,
         "these problems need Python 3.10 and PyTorch 2.4 or later, but {}. Run 'pip install torch', or "
         "choose with --python and --device",
         failure);
  }
  if (const std::optional<DeviceInfo> gpu = lockable(setup_.device)) lock_.emplace(*gpu, warn);
}

std::vector<std::string> ModelHarness::devices_alike(const Warn& warn) const {
  if (gpu_names_.empty()) return {setup_.device};
  std::vector<std::string> devices;
  for (std::size_t index = 0; index < gpu_names_.size(); ++index) {
    if (gpu_names_[index] == setup_.device_name) {
      devices.push_back(fmt::format("cuda:{}", index));
    } else {
      warn(fmt::format("cuda:{} is left out, since its model is {} and the first's is {}", index,
                       printable(gpu_names_[index]), printable(setup_.device_name)));
    }
  }
  return devices;
}

void ModelHarness::run(const SuiteProblem& problem, SuiteResult& result) const {
  const Path level = problem.path.parent_path();
  const SuiteSteps steps = steps_in(level, level / ".warpsmith" / problem.name);
  const Draft trace(steps.output / "trace.json");
  if (!problem.candidate.empty())
    result.candidate = CandidateResult{.path = problem.candidate, .reason = "the reference did not run"};

  const std::vector<std::string> baseline =
      command(words_for(problem, steps, {"step=baseline", "trace=" + trace.path().string()}));
  note_failure(result.error, [&] {
    remove(steps.output / "candidate.log");
    create_directories(steps.output);
    steps.run("the reference", baseline, "baseline.log");
    steps.analyse(trace.path(), result, setup_.device == "cpu" ? "" : "the trace shows no kernel");
    result.trace_path = trace.publish();
  });
  if (!exists(answer_path())) return;
  const double baseline_ns = median(answer().at("samples_ns").get<std::vector<double>>());
  result.baseline_ns = baseline_ns;
  if (result.candidate) result.candidate = judge(problem, steps, baseline_ns);
}

CandidateResult ModelHarness::judge(const SuiteProblem& problem, const SuiteSteps& steps,
                                    double baseline_ns) const {
  CandidateResult result{.path = problem.candidate};
  note_failure(result.reason, [&] {
    try {
      steps.run(
          "it",
          command(words_for(problem, steps, {"step=candidate", "candidate=" + problem.candidate.string()})),
          "candidate.log");
    } catch (const StepTimeout&) {
      result.status = Status::timeout;
      throw;
    }
    const Json verdict = answer();
    if (const std::string fault = verdict.at("fault"); !fault.empty()) {
      result.status = Status::wrong;
      result.reason = excerpt(fault, 300);
      return;
    }
    const std::vector<double> samples_ns = verdict.at("samples_ns");
    const std::vector<double> reference_ns = verdict.at("reference_samples_ns");
    std::vector<std::string> notes;
    const std::string weakness = verdict.at("weakness");
    result.is_check_weak = !weakness.empty();
    result.zeros_pass = verdict.at("zeros_pass");
    if (result.is_check_weak) notes.push_back("the check is weak: " + weakness);
    if (const std::string note = verdict.at("note"); !note.empty()) notes.push_back(note);
    result.median_ns = median(samples_ns);
    result.reference_ns = median(reference_ns);
    result.speedup = paired_speedup(by_twos(reference_ns), by_twos(samples_ns)).value;
    if (result.reference_ns > most_slowdown * baseline_ns) {
      result.speedup = baseline_ns / result.median_ns;
      notes.emplace_back(
          "the reference is slower beside it, so the speed-up is over the baseline, and may be too low");
    }
    result.note = join(notes, "; ");
    result.status = Status::ok;
  });
  return result;
}

SuiteSteps ModelHarness::steps_in(const Path& folder, const Path& output) const {
  const std::string theirs = environment("PYTHONPATH");
  const std::string search_path = scratch_.path().string() + (theirs.empty() ? "" : ":" + theirs);
  return {request_, folder, output, {{"PYTHONPATH", search_path}}};
}

std::vector<std::string> ModelHarness::command(const std::vector<std::string>& words) const {
  remove(answer_path());
  // Steps run in other folders. A link is not followed, since that would leave a virtual environment.
  const Path python =
      contains(request_.python, "/") ? absolute(Path(request_.python)) : Path(request_.python);
  std::vector<std::string> command{python,
                                   "-m",
                                   "suite_harness",
                                   "answer=" + answer_path().string(),
                                   "witness=" + (scratch_.path() / "witness.pt").string(),
                                   "device=" + setup_.device,
                                   "dtype=" + setup_.dtype,
                                   fmt::format("sample_time_s={}", request_.sample_time_s)};
  command.insert(command.end(), words.begin(), words.end());
  return command;
}

Json ModelHarness::answer() const {
  if (!exists(answer_path())) fail(ErrorKind::failed, "it ended its process early");
  return Json::parse(read_file(answer_path()));
}

}  // namespace warpsmith
