#include "replay/oracle/trial_comparison.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "base/process/parallel.hpp"
#include "base/text/quantities.hpp"
#include "replay/oracle/suspects.hpp"

namespace warpsmith {
namespace {

using enum NudgePurpose;

class Comparison {
 public:
  Comparison(OracleState& state, const TrialKind& kind)
      : state_(state),
        contest_(state.contest),
        kind_(kind),
        litter_{kind.litter, kind.litter},
        inputs_(contest_.stage, state.filler, contest_.spans, state.parts, kind.draw) {}

  std::vector<std::string> run() {
    std::vector<std::string> faults = find_differences();
    if (has_suspects()) repeat_original();
    nudge_original();
    if (all_suspects(&Suspects::are_negligible)) run_pairs({find_tails, 0, false}, nudge_steps.size());
    if (all_suspects(&Suspects::are_within_noise_limit)) nudge_variant();
    std::ranges::move(describe_suspects(), std::back_inserter(faults));
    if (const std::string cause = faults.empty() || is_captured() ? "" : blame_litter(); !cause.empty())
      faults.insert(faults.begin(), cause);
    record_evidence();
    contest_.announce("");
    return faults;
  }

  /// For a variant that is already known to be wrong.
  std::string find_cause() {
    run_variant(litter_);
    for (const std::size_t part : state_.watched)
      outputs_.push_back({.part = part, .actual = read(contest_.variant, part)});
    return blame_litter();
  }

 private:
  /// A watched part in which the two kernels differ.
  struct Output {
    std::size_t part;
    std::string expected;
    std::string actual;
    std::optional<Suspects> suspects;
    bool has_moved = false;  ///< Under some nudge.
  };

  bool is_captured() const { return kind_.draw == Draw::captured; }
  std::size_t span_of(std::size_t part) const { return state_.parts[part].span; }
  std::string read(const StagedKernel& kernel, std::size_t part) const {
    return contest_.stage.actual(kernel, state_.parts[part].piece);
  }

  void run_original(const std::optional<GroupNudge>& nudge = {}) {
    contest_.announce(kind_.stage_name());
    // Data that it never met in the program may send it into an endless loop.
    alarm(static_cast<unsigned>(std::ceil(contest_.patience_s)));
    inputs_.run(contest_.original, litter_, nudge);
    alarm(0);
  }

  void run_variant(const Litter& litter, const std::optional<GroupNudge>& nudge = {}) {
    contest_.announce(is_captured() ? "" : fmt::format("on {}", kind_.data));
    inputs_.run(contest_.variant, litter, nudge);
  }

  /// Null for bytes of no known type.
  const ValueType* output_type(std::size_t index) const {
    const MemorySpan& span = contest_.spans[index];
    const Spread* spread = spread_of(contest_.spreads, index);
    const ValueType* type = spread != nullptr ? find_value_type(spread->type) : span.type;
    return type != nullptr && span.begin % type->bytes == 0 ? type : nullptr;
  }

  /// On the captured data, `judge_variant` alone applies the user's limits, and those of integers.
  bool is_judged(std::size_t index) const {
    const MemorySpan& span = contest_.spans[index];
    const ValueType* type = output_type(index);
    const Spread* spread = spread_of(contest_.spreads, index);
    if (spread != nullptr && (!spread->is_rounding() || type == nullptr || !type->is_float())) return false;
    return !is_captured() || (type != nullptr && type->is_float() && !span.tolerance && !span.rtol);
  }

  /// Returns the faults that need no tolerance.
  std::vector<std::string> find_differences() {
    const std::vector<std::size_t>& watched = state_.watched;
    Stage& stage = contest_.stage;
    run_original();
    const std::vector<std::string> guards = read_guards(stage.device(), stage.guards());
    std::vector<std::string> expected(watched.size());
    std::ranges::transform(watched, expected.begin(),
                           [&](std::size_t part) { return read(contest_.original, part); });
    note_writes(expected);
    run_variant(litter_);
    for (std::size_t i = 0; i < watched.size(); ++i) {
      if (!is_judged(span_of(watched[i]))) continue;
      if (std::string actual = read(contest_.variant, watched[i]); actual != expected[i])
        outputs_.push_back({watched[i], std::move(expected[i]), std::move(actual)});
    }
    find_suspects();
    if (is_captured()) return {};
    std::vector<std::string> faults = overruns(stage, contest_.spans, guards);
    for (std::string& fault : faults) fault += fmt::format(", on {}", kind_.data);
    return faults;
  }

  void note_writes(const std::vector<std::string>& expected) {
    for (std::size_t i = 0; i < expected.size(); ++i) {
      Evidence& evidence = state_.evidence[span_of(state_.watched[i])];
      if (evidence.got_nonzero) continue;
      const std::string before = inputs_.input(state_.watched[i]);
      if (before == expected[i]) continue;
      evidence.was_changed = true;
      for (std::size_t at = 0; at < before.size() && !evidence.got_nonzero; ++at)
        evidence.got_nonzero = expected[i][at] != 0 && expected[i][at] != before[at];
    }
  }

  OutputScale scale_of(std::size_t index, const std::vector<std::string_view>& pieces) {
    const ValueType* type = output_type(index);
    if (type == nullptr) return {find_value_type("u8")};
    Evidence& evidence = state_.evidence[index];
    const double typical = typical_magnitude(*type, pieces);
    if (is_captured()) evidence.captured_typical = typical;
    // Part of a range can have far smaller outputs than the values that the kernel computes them from.
    evidence.typical = std::max(evidence.typical, typical);
    OutputScale scale{type, evidence.typical};
    const double growth =
        evidence.captured_typical > 0 ? std::max(1.0, typical / evidence.captured_typical) : 1;
    const MemorySpan& span = contest_.spans[index];
    if (span.tolerance || span.rtol) {
      scale.relative = span.rtol.value_or(type->default_rtol);
      scale.absolute = span.tolerance ? *span.tolerance * growth : scale.relative * scale.typical;
    }
    return scale;
  }

  void find_suspects() {
    std::map<std::size_t, std::vector<std::string_view>> by_span;
    for (const Output& output : outputs_) by_span[span_of(output.part)].push_back(output.expected);
    for (const auto& [span, pieces] : by_span) scales_.emplace(span, scale_of(span, pieces));
    parallel_for(outputs_.size(), [&](std::size_t i) {
      Output& output = outputs_[i];
      const std::size_t span = span_of(output.part);
      const bool is_in_place = contest_.usages[span].kind == Usage::Kind::read_write;
      output.suspects.emplace(scales_.at(span), output.expected, output.actual,
                              is_in_place ? inputs_.input(output.part) : "");
    });
  }

  static bool is_open(const Output& output) { return !output.suspects->list().empty(); }
  bool has_suspects() const { return std::ranges::any_of(outputs_, is_open); }

  bool all_suspects(bool (Suspects::*test)() const) const {
    return std::ranges::all_of(outputs_, [&](const Output& output) { return (*output.suspects.*test)(); });
  }

  /// Hands the last run's results to each output that still has suspects.
  void take_results(const StagedKernel& kernel,
                    const std::function<void(Output&, const std::string&)>& take) {
    std::vector<std::pair<Output*, std::string>> results;
    for (Output& output : outputs_) {
      if (is_open(output)) results.emplace_back(&output, read(kernel, output.part));
    }
    parallel_for(results.size(), [&](std::size_t i) { take(*results[i].first, results[i].second); });
  }

  void repeat_original() {
    run_original();
    for (Output& output : outputs_) {
      if (is_open(output) && !output.suspects->take_repeat(read(contest_.original, output.part)))
        state_.evidence[span_of(output.part)].is_unrepeatable = true;
    }
    for (Output& output : outputs_) {
      if (state_.evidence[span_of(output.part)].is_unrepeatable) output.suspects->dismiss();
    }
  }

  void run_pairs(const NudgeStep& step, std::uint64_t seed) {
    const bool on_variant = step.purpose == variant_noise;
    for (const InputGroup& group : inputs_.groups()) {
      const NudgePair pair{step.purpose, group.type, shift_for(step, *group.type)};
      for (const bool mirrored : {false, true}) {
        if (!has_suspects()) return;
        const GroupNudge nudge{group,
                               {pair.shift, step.by_value, mirrored, seed, step.purpose == find_tails}};
        on_variant ? run_variant(litter_, nudge) : run_original(nudge);
        take_results(on_variant ? contest_.variant : contest_.original, [&](Output& output,
                                                                            const std::string& result) {
          output.has_moved = output.has_moved || result != output.expected;
          mirrored ? output.suspects->take_second(result, pair) : output.suspects->take_first(result);
        });
      }
    }
  }

  void nudge_original() {
    for (std::size_t step = 0; step < nudge_steps.size(); ++step) {
      run_pairs(nudge_steps[step], step);
      if (step + 1 != first_round_steps) continue;
      tolerate_unmoved();
      std::int64_t hopeless = 0;
      for (const Output& output : outputs_) hopeless += output.suspects->count_hopeless();
      // A few may yet turn out to sit at a threshold.
      if (hopeless > 16 * most_jumps()) return drop_all_but_hopeless();
    }
  }

  /// The others might have been cleared by further nudges, so they are not held against the variant.
  void drop_all_but_hopeless() {
    for (Output& output : outputs_) output.suspects->keep_only_hopeless();
  }

  /// Where no floating-point input moves an output, nudges tell nothing, and the buffer has one tolerance.
  void tolerate_unmoved() {
    for (Output& output : outputs_) {
      if (output.has_moved) continue;
      const OutputScale& scale = scales_.at(span_of(output.part));
      const Spread* spread = spread_of(contest_.spreads, span_of(output.part));
      const double rtol = scale.type->default_rtol;
      output.suspects->allow(std::max(rtol * scale.typical, spread != nullptr ? spread->allowance() : 0),
                             rtol);
    }
  }

  void nudge_variant() {
    for (std::size_t step = 0; step < nudge_steps.size(); ++step) {
      if (nudge_steps[step].purpose == measure)
        run_pairs({variant_noise, nudge_steps[step].shift, nudge_steps[step].by_value}, step);
    }
  }

  /// A correct variant lands on the other side of a threshold in very few elements. On the captured data it
  /// may in none, since the program's own results would change.
  std::int64_t most_jumps() const {
    std::int64_t elements = 0;
    for (const Output& output : outputs_)
      elements += std::ssize(output.expected) / scales_.at(span_of(output.part)).type->bytes;
    return is_captured() ? 0 : 1 + elements / 1000;
  }

  std::vector<std::string> describe_suspects() const {
    std::int64_t jumps = 0;
    for (const Output& output : outputs_)
      jumps += std::ranges::count_if(output.suspects->list(), &Suspect::is_at_jump);
    const bool excuses_jumps = jumps <= most_jumps();
    std::vector<std::string> faults;
    for (const auto& [index, scale] : scales_) {
      const MemorySpan& span = contest_.spans[index];
      std::int64_t count = 0, worst_index = 0;
      const Suspect* worst = nullptr;
      bool is_partial = false;
      for (const Output& output : outputs_) {
        if (span_of(output.part) != index) continue;
        is_partial = is_partial || output.suspects->is_partial();
        for (const Suspect& suspect : output.suspects->list()) {
          if (suspect.is_at_jump && excuses_jumps) continue;
          ++count;
          if (worst != nullptr && suspect.error() <= worst->error()) continue;
          worst = &suspect;
          worst_index =
              (state_.parts[output.part].piece.position() - span.origin) / scale.type->bytes + suspect.index;
        }
      }
      if (worst == nullptr) continue;
      state_.max_error =
          std::max(state_.max_error, output_type(index) != nullptr ? worst->error() : INFINITY);
      const bool is_typed = output_type(index) != nullptr;
      faults.push_back(
          fmt::format("{}: on {}, {}{} {}; the worst is [{}]: {:.9g}, where the original has {:.9g}{}",
                      span.label, kind_.data, is_partial ? "at least " : "",
                      counted(count, is_typed ? std::string(scale.type->name) + " element" : "byte"),
                      scale.type->is_float() ? "off by more than rounding" : "different", worst_index,
                      worst->actual, worst->expected,
                      scale.type->is_float() ? fmt::format(" and rounding explains {:.2g}", worst->allowed())
                      : is_typed             ? ""
                                             : type_advice(span)));
    }
    return faults;
  }

  /// Finds out whether the variant's wrong results depend on bytes that it should not read. It looks at the
  /// outputs that have suspects left, and at any that were never compared with the original's.
  std::string blame_litter() {
    const auto changes_results = [&](const Litter& litter) {
      run_variant(litter);
      return std::ranges::any_of(outputs_, [&](const Output& output) {
        return (!output.suspects || is_open(output)) && read(contest_.variant, output.part) != output.actual;
      });
    };
    if (changes_results(litter_)) return {};
    if (changes_results({0, litter_.in_shared_memory}))
      return "the variant reads outside its buffers: its results depend on the bytes that lie beside them";
    if (changes_results({litter_.beside_buffers, 0}))
      return "the variant reads shared memory that it has not written: its results depend on what was left "
             "there";
    return {};
  }

  void record_evidence() {
    std::vector<Evidence>& evidence = state_.evidence;
    for (std::size_t part = 0; part < state_.parts.size(); ++part)
      evidence[span_of(part)].had_fresh_data =
          evidence[span_of(part)].had_fresh_data || inputs_.is_fresh(part);
    for (const Output& output : is_captured() ? std::span(outputs_) : std::span<Output>()) {
      double& accepted = evidence[span_of(output.part)].accepted_error;
      accepted = std::max(accepted, output.suspects->accepted_error());
    }
  }

  OracleState& state_;
  const Contest& contest_;
  const TrialKind& kind_;
  Litter litter_;
  TrialInputs inputs_;
  std::vector<Output> outputs_;
  std::map<std::size_t, OutputScale> scales_;  ///< By span.
};

}  // namespace

std::string TrialKind::stage_name() const { return fmt::format("{}on {}", original_stage_prefix, data); }

std::vector<std::string> compare_on(OracleState& state, const TrialKind& kind) {
  return Comparison(state, kind).run();
}

std::string find_cause_on(OracleState& state, const TrialKind& kind) {
  return Comparison(state, kind).find_cause();
}

}  // namespace warpsmith
