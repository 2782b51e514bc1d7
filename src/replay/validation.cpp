#include "replay/validation.hpp"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/files/private_file.hpp"
#include "base/text/quantities.hpp"
#include "base/text/strings.hpp"
#include "replay/trim_trials.hpp"
#include "replay/write_set.hpp"

namespace warpsmith {
namespace {

std::string first_few(std::vector<std::string> labels) {
  const std::size_t count = labels.size();
  labels.resize(std::min<std::size_t>(count, 4));
  return join(labels, ", ") +
         (count > labels.size() ? fmt::format(" and {} more", count - labels.size()) : "");
}

class Findings {
 public:
  void add(const MemorySpan& span, const Judgement& judgement, const Spread* spread) {
    validation_.bit_exact = validation_.bit_exact && judgement.identical;
    validation_.max_error = std::max(validation_.max_error, judgement.max_error);
    if (!judgement.fault.empty()) fault(judgement.fault);
    if (!judgement.remark.empty()) tolerated_.push_back(judgement.remark);
    if (!judgement.doubt.empty()) doubt(judgement.doubt);
    if (spread == nullptr) return;
    remarks_.push_back(fmt::format(
        "{}: the original's own replays differ by up to {:.3g}, in values up to {:.3g}{}", span.label,
        spread->absolute, spread->scale,
        spread->guessed ? fmt::format("; {} is a guess, which --dtype can replace", spread->type) : ""));
    if (!spread->is_rounding()) doubt(span.label + " varies too much for a comparison to mean anything");
  }

  void fault(const std::string& text) {
    validation_.passed = validation_.bit_exact = false;
    validation_.details.push_back(text);
  }

  void doubt(const std::string& text) {
    if (doubts_.empty()) validation_.doubt = text;
    doubts_.push_back("inconclusive: " + text);
  }

  void remark(std::string text) { remarks_.push_back(std::move(text)); }
  void leave_unexamined(std::string text) { validation_.unexamined.push_back(std::move(text)); }

  void add_oracle_faults(const std::vector<std::string>& faults, const Oracle& oracle) {
    for (const std::string& text : faults) fault(text);
    validation_.max_error = std::max(validation_.max_error, oracle.max_error());
  }

  void add_cause(const std::string& cause) {
    if (!cause.empty()) validation_.details.insert(validation_.details.begin(), cause);
  }

  /// `use` is what `use_of_dropped_pages` found.
  void add_trimming(const Reproducer& reproducer, const std::string& use) {
    if (!use.empty()) {
      fault(use);
      validation_.max_error = std::numeric_limits<double>::infinity();
      std::rotate(validation_.details.begin(), validation_.details.end() - 1, validation_.details.end());
    } else if (passing()) {
      remarks_.push_back(
          fmt::format("the {} that were trimmed are not written, and {} fillers there give the same verdict",
                      format_bytes(static_cast<double>(dropped_bytes(reproducer))), all_fillers.size()));
    }
  }

  Validation finish() {
    if (passing()) {
      validation_.details = doubts_;
      remarks_.insert(remarks_.begin(), tolerated_.begin(), tolerated_.end());
    }
    validation_.conclusive = !passing() || doubts_.empty();
    if (validation_.bit_exact) validation_.details.emplace_back("every byte is what the program computed");
    validation_.details.insert(validation_.details.end(), remarks_.begin(), remarks_.end());
    return validation_;
  }

  bool passing() const { return validation_.passed; }

 private:
  Validation validation_{.passed = true, .bit_exact = true};
  std::vector<std::string> doubts_;
  std::vector<std::string> tolerated_;
  std::vector<std::string> remarks_;
};

Judgement judge(const Contest& contest, const Oracle& oracle, std::size_t span, const Usage& usage) {
  return judge_variant(contest.stage, contest.variant, contest.spans[span], spread_of(contest.spreads, span),
                       usage, oracle.evidence(span).accepted_error);
}

/// Compares the variant's memory with the program's, and the bytes beside it with the original's.
Findings compare_with_program(const Contest& contest, const Oracle& oracle) {
  Stage& stage = contest.stage;
  const std::vector<MemorySpan>& spans = contest.spans;
  const std::vector<Usage>& usages = contest.usages;
  const auto run_guarded = [&](StagedKernel& kernel, bool poisoned) {
    stage.restore(kernel);
    for (std::size_t i = 0; i < spans.size() && poisoned; ++i) {
      if (usages[i].kind == Usage::Kind::write_only) poison(stage, kernel, spans[i], &usages[i].written);
    }
    fill_guards(stage.device(), stage.guards());
    stage.run(kernel);
  };
  // The original may itself write beside its memory, into a neighbour that was not captured.
  run_guarded(contest.original, false);
  const std::vector<std::string> allowed = read_guards(stage.device(), stage.guards());

  Findings findings;
  // Poison shows what is not written; the captured memory shows what is written only because of poison.
  for (const bool poisoned : {true, false}) {
    run_guarded(contest.variant, poisoned);
    findings = {};
    for (std::size_t i = 0; i < spans.size(); ++i)
      findings.add(spans[i], judge(contest, oracle, i, usages[i]), spread_of(contest.spreads, i));
    for (const std::string& fault : overruns(stage, spans, allowed)) findings.fault(fault);
    if (!findings.passing()) break;
  }
  if (dropped_bytes(stage.reproducer()) > 0) {
    const auto is_right = [&] {
      for (std::size_t i = 0; i < spans.size(); ++i) {
        if (!judge(contest, oracle, i, usages[i]).fault.empty()) return false;
      }
      return true;
    };
    findings.add_trimming(stage.reproducer(), use_of_dropped_pages(stage, contest.variant, spans, is_right));
  }
  return findings;
}

using ReadPiece = std::string (Stage::*)(const Piece&) const;

/// Whether the bytes of `mask`, or with a null mask all bytes, are zeros in one of the captured states.
bool holds_only_zeros(const Stage& stage, ReadPiece state, const MemorySpan& span, const ByteMask* mask) {
  if (mask != nullptr && mask->empty()) return true;
  return std::ranges::all_of(pieces_of(span), [&](const Piece& piece) {
    const std::string bytes = (stage.*state)(piece);
    for (std::size_t at = 0; at < piece.bytes; ++at) {
      if (bytes[at] != 0 && (mask == nullptr || (*mask)[piece.offset + at])) return false;
    }
    return true;
  });
}

/// Over zeros, `y = x` cannot be told from `y += x`. Over poison, only the first still gives the answer.
bool ignores_zeros(const Contest& contest, const Oracle& oracle, std::size_t index) {
  const MemorySpan& span = contest.spans[index];
  const ByteMask& written = contest.usages[index].written;
  if (!holds_only_zeros(contest.stage, &Stage::before, span, &written)) return false;
  contest.stage.restore(contest.variant);
  poison(contest.stage, contest.variant, span, &written);
  contest.stage.run(contest.variant);
  return judge(contest, oracle, index, {Usage::Kind::write_only, written}).fault.empty();
}

/// Poison stands in for fresh data in the buffers that are updated in place and could get none.
void check_updates_in_place(Findings& findings, const Contest& contest, const Oracle& oracle) {
  for (std::size_t i = 0; i < contest.spans.size() && findings.passing(); ++i) {
    const MemorySpan& span = contest.spans[i];
    if (contest.usages[i].kind != Usage::Kind::read_write) continue;
    const Evidence& evidence = oracle.evidence(i);
    if (!evidence.was_changed && !contest.stage.changes(span) &&
        writes_over_poison(contest.stage, contest.variant, span).empty()) {
      findings.fault(span.label + ": never written, although the original updates it in place");
    } else if (!evidence.had_fresh_data && ignores_zeros(contest, oracle, i)) {
      findings.doubt(
          span.label +
          " is read by the original and not by the variant, which is right only while it starts as zeros");
    }
  }
}

/// Doubts a pass that a kernel which does nothing, or writes constants, would have had too.
void weigh_evidence(Findings& findings, const Contest& contest, const Oracle& oracle) {
  bool has_effect = false, writes_nonzero = false, reads_nonzero = false;
  std::vector<std::string> zero_inputs;
  for (std::size_t i = 0; i < contest.spans.size(); ++i) {
    const MemorySpan& span = contest.spans[i];
    const Usage& usage = contest.usages[i];
    const Evidence& evidence = oracle.evidence(i);
    const bool is_write_only = usage.kind == Usage::Kind::write_only;
    has_effect = has_effect || is_write_only || evidence.was_changed || contest.stage.changes(span);
    writes_nonzero = writes_nonzero || evidence.got_nonzero ||
                     !holds_only_zeros(contest.stage, &Stage::expected, span, &usage.written);
    if (is_write_only || span.keys.empty() || span.kept.empty()) continue;
    if (evidence.had_fresh_data || !holds_only_zeros(contest.stage, &Stage::before, span, nullptr)) {
      reads_nonzero = true;
    } else if (usage.written.empty() && !contest.stage.is_variable(span.region)) {
      zero_inputs.push_back(span.label);
    }
  }
  if (!has_effect) {
    findings.doubt("the original changes nothing, so a kernel that does nothing passes too");
  } else if (!zero_inputs.empty() && (!writes_nonzero || !reads_nonzero)) {
    findings.doubt(
        zero_inputs.front() +
        " holds only zeros and got no fresh data; extract a later --dispatch, or give --dtype if it is "
        "floating-point");
  }
}

void report_coverage(Findings& findings, const Contest& contest, const Oracle& oracle) {
  std::vector<std::string> fresh, unprobed;
  for (std::size_t i = 0; i < contest.spans.size(); ++i) {
    const std::string& label = contest.spans[i].label;
    if (oracle.evidence(i).had_fresh_data) {
      if (contest.usages[i].kind != Usage::Kind::write_only) fresh.push_back(label);
    } else if (contest.usages[i].kind == Usage::Kind::unknown) {
      unprobed.push_back(label);
    }
    if (oracle.evidence(i).is_unrepeatable)
      findings.leave_unexamined(label + " on some data, where the original's own runs disagree");
  }
  if (!fresh.empty()) {
    findings.remark(fmt::format("it matches the original on {} of fresh data in {}",
                                counted(oracle.fresh_trials_run(), "set"), first_few(fresh)));
  }
  if (!unprobed.empty()) {
    findings.remark(
        fmt::format("the original could not be run with poison in {}, so a missing write there shows only if "
                    "it changed a value",
                    first_few(unprobed)));
  }
  for (const std::string& trial : contest.unusable_trials) {
    findings.leave_unexamined(fmt::format(
        "{} faults or hangs once values change; --keep-data names buffers that must keep theirs", trial));
  }
  if (!oracle.filler().obstacle().empty())
    findings.leave_unexamined("reads of unwritten shared memory: " + oracle.filler().obstacle());
}

}  // namespace

void Validation::reject(std::string fault) {
  // What spoke for it is beside the point now, but the files that were dumped are still there.
  if (passed) std::erase_if(details, [](const std::string& detail) { return !detail.starts_with("wrote "); });
  details.insert(passed ? details.begin() : details.end(), std::move(fault));
  passed = bit_exact = false;
  conclusive = true;
}

Validation settled(Validation validation, bool accept_inconclusive) {
  validation.passed = validation.passed && (validation.conclusive || accept_inconclusive);
  return validation;
}

void to_json(Json& json, const Validation& validation) {
  json = {{"passed", validation.passed},         {"max_error", validation.max_error},
          {"details", validation.details},       {"bit_exact", validation.bit_exact},
          {"conclusive", validation.conclusive}, {"unexamined", validation.unexamined}};
  if (!validation.conclusive) json["doubt"] = validation.doubt;
}

void from_json(const Json& json, Validation& validation) {
  const Json& error = json.at("max_error");
  validation = {
      json.at("passed"),      json.at("bit_exact"),
      json.at("conclusive"),  error.is_null() ? std::numeric_limits<double>::infinity() : error.get<double>(),
      json.at("details"),     json.at("unexamined"),
      json.value("doubt", "")};
}

Validation validate_original(Stage& stage, StagedKernel& original, const std::vector<MemorySpan>& spans,
                             const Spreads& spreads) {
  Findings findings;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    findings.add(spans[i], judge_original(stage, original, spans[i], spread_of(spreads, i)),
                 spread_of(spreads, i));
  }
  if (dropped_bytes(stage.reproducer()) > 0) {
    const auto is_right = [&] { return matches_program(stage, original, spans, spreads); };
    findings.add_trimming(stage.reproducer(), use_of_dropped_pages(stage, original, spans, is_right));
  }
  return findings.finish();
}

Validation validate_variant(const Contest& contest) {
  Oracle oracle(contest);
  const std::vector<std::string> captured_faults = oracle.compare_on_captured_data();
  Findings findings = compare_with_program(contest, oracle);
  if (findings.passing()) {
    findings.add_oracle_faults(captured_faults, oracle);
  } else if (dropped_bytes(contest.stage.reproducer()) == 0) {
    // What a read of a dropped page gives has been named already.
    findings.add_cause(oracle.find_cause());
  }
  if (findings.passing()) findings.add_oracle_faults(oracle.compare_on_fresh_data(), oracle);
  check_updates_in_place(findings, contest, oracle);
  if (findings.passing()) {
    weigh_evidence(findings, contest, oracle);
    report_coverage(findings, contest, oracle);
  }
  return findings.finish();
}

std::vector<std::string> dump_outputs(const Stage& stage, const StagedKernel& kernel,
                                      const std::vector<MemorySpan>& spans, const Path& folder) {
  std::filesystem::create_directories(folder);
  std::vector<std::string> names;
  for (const MemorySpan& span : spans) {
    // An output that already held the answer has not changed, so every argument that may be one is written.
    if (!stage.changes(span) &&
        (span.keys.empty() || span.kept.empty() || span.declared_const || stage.is_variable(span.region)))
      continue;
    std::string name = span.keys.empty() ? fmt::format("region-{}", span.region)
                                         : "buffer-" + span.keys.front().substr(0, 100);
    std::ranges::replace_if(
        name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '+'; }, '_');
    if (span.begin != span.origin) name += fmt::format("-from-{}", span.begin - span.origin);
    const Path path = folder / names.emplace_back(name + ".bin");
    std::ofstream file(path, std::ios::binary);
    make_private(path);
    for (const Piece& piece : pieces_of(span))
      file.seekp(piece.position() - span.begin) << stage.actual(kernel, piece);
    if (!file.flush()) fail(ErrorKind::failed, "cannot write {}: {}", path.string(), errno_text());
    // Dropped pages are holes.
    std::filesystem::resize_file(path, static_cast<std::uintmax_t>(span.end - span.begin));
  }
  return names;
}

}  // namespace warpsmith
