#include <warpsmith/dispatcher.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "base/error.hpp"
#include "base/files/paths.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "dispatch/first_use_check.hpp"
#include "dispatch/operation.hpp"
#include "dispatch/request.hpp"
#include "generate/generator.hpp"
#include "generate/tuned_plan.hpp"

namespace warpsmith {
namespace {

std::shared_ptr<CallerContext> join_context(const DispatcherOptions& options) {
  const std::string device = to_lower(options.device);
  if (device.starts_with("opencl")) return join_opencl_context(device, options.opencl_context);
  if (!device.starts_with("cuda") && !device.starts_with("hip"))
    fail(ErrorKind::bad_input, "'{}' is not a device; write cuda[:N], hip[:N] or opencl[:N]",
         excerpt(options.device));
  if (options.opencl_context != nullptr)
    fail(ErrorKind::bad_input, "there is an opencl_context, but the device is {}; set it to opencl",
         excerpt(device));
  return device.starts_with("hip") ? join_hip_context(device) : join_cuda_context(device);
}

std::shared_ptr<const TuningTable> read_tuning(const DispatcherOptions& options,
                                               const CallerContext& context) {
  if (!options.use_tuning) return std::make_shared<TuningTable>();
  if (!options.tuning_db.empty() && !is_there(options.tuning_db))
    fail(ErrorKind::bad_input, "there is no tuning database {}", printable(options.tuning_db));
  return std::make_shared<TuningTable>(
      options.tuning_db.empty() ? default_tuning_path() : Path(options.tuning_db), context.info(),
      TuningConditions{.compiler = compiler_name(context.compiler().version(), context.info())});
}

void require_choice(std::string_view field, const std::string& value,
                    const std::vector<std::string>& choices) {
  if (!value.empty() && std::ranges::find(choices, value) == choices.end())
    fail(ErrorKind::bad_input, "'{}' is not a {}; choose from {}", excerpt(value), field,
         join(choices, ", "));
}

}  // namespace

class Dispatcher::State {
 public:
  State(std::shared_ptr<CallerContext> context, Selector selector)
      : context_(std::move(context)),
        check_(std::make_shared<FirstUseCheck>(context_)),
        selector_(std::move(selector)) {}
  /// With the context and the verdicts of `other`.
  State(const State& other, Selector selector)
      : context_(other.context_), check_(other.check_), selector_(std::move(selector)) {}

  const Selector& selector() const { return selector_; }

  Operation prepare(const GemmProblem& problem, Handles like) {
    return prepare(by_fields_, problem, like, [&] { return Problem{to_gemm(problem)}; });
  }
  Operation prepare(std::string_view line, Handles like) {
    return prepare(by_line_, line, like, [&] { return parse_problem(line); });
  }
  Operation prepare_config(const Problem& problem, const std::string& config) {
    KernelPlan plan = plan_problem(problem, selector_.device, config);
    // The context loads one kernel at a time, and will now find this one in the cache.
    compile_cached(context_->compiler(), plan.source);
    const Clearance clearance = check_->clear(problem, plan);
    if (!clearance.may_run) fail(ErrorKind::unsupported, "{}", clearance.note);
    return Operation(std::make_shared<const Operation::State>(
        context_, problem, Selection{std::move(plan), false, clearance.note}));
  }

 private:
  /// A problem's kernels, each the best for some range of alignments.
  using Kernels = std::vector<std::shared_ptr<const Operation::State>>;

  int alignment(Handles like, const Signature& signature) const {
    return context_->has_addresses() ? alignment_of(like, signature) : full_alignment_bytes;
  }

  template <typename Index, typename Key, typename MakeProblem>
  Operation prepare(Index& index, const Key& key, Handles like, MakeProblem make_problem) {
    {
      const std::shared_lock lock(mutex_);
      if (const auto known = index.find(key); known != index.end()) {
        for (const auto& kernel : known->second) {
          const int bytes = alignment(like, kernel->signature);
          if (bytes >= kernel->alignment_bytes && bytes < kernel->better_alignment_bytes)
            return Operation(kernel);
        }
      }
    }
    // With no lock held, so that a compile delays no other thread's calls. Two threads may both get here;
    // the context then loads the kernel once, and the second entry is never reached.
    const Problem problem = make_problem();
    const auto clear = [&](const KernelPlan& plan) { return check_->clear(problem, plan); };
    const auto kernel = std::make_shared<const Operation::State>(
        context_, problem, selector_.select(problem, alignment(like, problem.signature()), clear));
    const std::scoped_lock lock(mutex_);
    index[typename Index::key_type(key)].push_back(kernel);
    return Operation(kernel);
  }

  std::shared_ptr<CallerContext> context_;
  std::shared_ptr<FirstUseCheck> check_;
  Selector selector_;
  std::shared_mutex mutex_;
  std::unordered_map<GemmProblem, Kernels, AsWritten, AsWritten> by_fields_;
  std::map<std::string, Kernels, std::less<>> by_line_;
};

Dispatcher::Dispatcher(const DispatcherOptions& options) {
  const std::shared_ptr<CallerContext> context = join_context(options);
  state_ = std::make_shared<State>(context, Selector{context->info(), read_tuning(options, *context)});
}

Dispatcher Dispatcher::with_config(const KernelConfig& config) const {
  to_gemm(sample_problem(config));
  const bool has_tile = config.tile_m != 0 || config.tile_n != 0 || config.tile_k != 0;
  if (std::min({config.tile_m, config.tile_n, config.tile_k}) < 0)
    fail(ErrorKind::bad_input, "a tile cannot be {}x{}x{}", config.tile_m, config.tile_n, config.tile_k);
  if (has_tile && !config.name.empty())
    fail(ErrorKind::bad_input, "the name {} fixes the tile; give one or the other", excerpt(config.name));
  require_choice("pipeline", config.pipeline, {"mem", "compv3", "compv4"});
  require_choice("scheduler", config.scheduler, {"intrawave", "interwave"});
  if (!(config.pipeline + config.scheduler).empty() && !config.name.empty()) {
    fail(ErrorKind::bad_input, "the name {} fixes the pipeline and the scheduler; give it or them",
         excerpt(config.name));
  }
  if (const std::string wanted = to_lower(config.gfx_arch);
      !wanted.empty() && wanted != arch() && wanted != arch() + "a") {
    fail(ErrorKind::unsupported, "gfx_arch is {}, but the device is {}", excerpt(config.gfx_arch), arch());
  }
  Selector selector = state_->selector();
  selector.config = config;
  return Dispatcher(std::make_shared<State>(*state_, std::move(selector)));
}

bool Dispatcher::is_supported(const GemmProblem& problem) const {
  try {
    state_->selector().select({to_gemm(problem)}, full_alignment_bytes);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unsupported && error.kind() != ErrorKind::bad_input) throw;
    return false;
  }
}

Operation Dispatcher::prepare(const GemmProblem& problem, const Operands& like) const {
  return state_->prepare(problem, handles_of(like));
}

Operation Dispatcher::prepare(std::string_view problem_line, const Operands& like) const {
  return state_->prepare(problem_line, handles_of(like));
}

Operation Dispatcher::prepare_tensors(std::string_view problem_line, const Tensors& like) const {
  return state_->prepare(problem_line, like);
}

std::vector<std::string> Dispatcher::shortlist(std::string_view problem_line, std::size_t count) const {
  std::vector<std::string> configs =
      varied_shortlist(ranked_estimates(parse_problem(problem_line), state_->selector().device), count);
  if (const std::string winner = tuning(problem_line).config; !winner.empty()) {
    std::erase(configs, winner);
    configs.insert(configs.begin(), winner);
  }
  configs.resize(std::min(configs.size(), count));
  return configs;
}

Operation Dispatcher::prepare_config(std::string_view problem_line, const std::string& config) const {
  return state_->prepare_config(parse_problem(problem_line), config);
}

TuningRecord Dispatcher::tuning(std::string_view problem_line) const {
  const Selector& selector = state_->selector();
  const Problem problem = parse_problem(problem_line);
  const std::string line = problem.line();
  if (selector.tuning->entries(line).empty()) return {line};
  const TunedPlan best = plan_tuned(problem, selector.device, *selector.tuning);
  if (best.winner == nullptr) return {.problem = line, .note = best.note};
  const TuningEntry& entry = *best.winner;
  const VendorRace& vendor = entry.vendor;
  return {line,
          entry.config,
          "",
          entry.median_ns,
          vendor.library,
          vendor.median_ns,
          vendor.speedup,
          vendor.won,
          entry.heuristic.median_ns,
          entry.heuristic.speedup,
          entry.heuristic.won};
}

std::vector<std::string> Dispatcher::won_problems() const {
  return state_->selector().tuning->won_problems();
}

const std::string& Dispatcher::arch() const { return state_->selector().device.arch; }

}  // namespace warpsmith
