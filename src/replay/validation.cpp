#include "replay/validation.hpp"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/private_file.hpp"
#include "base/strings.hpp"
#include "replay/trim_trials.hpp"
#include "replay/write_set.hpp"

namespace warpsmith {
namespace {

/// Beyond this share of the values, a spread is not rounding, and allows nearly any result.
constexpr double max_telling_spread = 0.05;

class Findings {
 public:
  void add(const MemorySpan& span, const Judgement& judgement, const Spread* spread) {
    validation_.bit_exact = validation_.bit_exact && judgement.identical;
    validation_.max_error = std::max(validation_.max_error, judgement.max_error);
    if (!judgement.fault.empty()) fault(judgement.fault);
    if (!judgement.remark.empty()) remarks_.push_back(judgement.remark);
    if (!judgement.doubt.empty()) doubt(judgement.doubt);
    if (spread == nullptr) return;
    remarks_.push_back(fmt::format(
        "{}: the original's own replays differ by up to {:.3g}, in values up to {:.3g}{}", span.label,
        spread->absolute, spread->scale,
        spread->guessed ? fmt::format("; {} is a guess, which --dtype can replace", spread->type) : ""));
    if (spread->absolute > max_telling_spread * spread->scale)
      doubt(span.label + " varies too much for a comparison to mean anything");
  }

  void fault(const std::string& text) {
    validation_.passed = validation_.bit_exact = false;
    validation_.details.push_back(text);
  }

  void doubt(const std::string& text) {
    validation_.conclusive = false;
    remarks_.push_back("inconclusive: " + text);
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
    if (validation_.bit_exact) validation_.details.emplace_back("every byte is what the program computed");
    validation_.details.insert(validation_.details.end(), remarks_.begin(), remarks_.end());
    return validation_;
  }

  bool passing() const { return validation_.passed; }

 private:
  Validation validation_{.passed = true, .bit_exact = true};
  std::vector<std::string> remarks_;
};

/// Bytes that the original reads and writes back unchanged, counted in whole words so that the steady
/// exponent of a changed number is not among them.
std::int64_t rewritten_bytes(const Stage& stage, const MemorySpan& span, const Usage& usage) {
  constexpr std::size_t word = 8;
  std::int64_t bytes = 0;
  for (const Piece& piece : pieces_of(span)) {
    const std::string before = stage.before(piece);
    const std::string expected = stage.expected(piece);
    for (std::size_t at = 0; at < piece.bytes; at += word) {
      if (usage.written[piece.offset + at] && before.compare(at, word, expected, at, word) == 0)
        bytes += word;
    }
  }
  return bytes;
}

/// Over zeros, `y = x` cannot be told from `y += x`. Over poison, only the first still gives the answer.
bool ignores_zeros(Stage& stage, StagedKernel& variant, const MemorySpan& span, const Spread* spread,
                   const Usage& usage) {
  for (const Piece& piece : pieces_of(span)) {
    const std::string before = stage.before(piece);
    for (std::size_t at = 0; at < piece.bytes; ++at) {
      if (before[at] != 0 && usage.written[piece.offset + at]) return false;
    }
  }
  stage.restore(variant);
  poison(stage, variant, span, &usage.written);
  stage.run(variant);
  return judge_variant(stage, variant, span, spread, {Usage::Kind::write_only, usage.written}).fault.empty();
}

std::string describe_overrun(const Guard& guard, const std::vector<MemorySpan>& spans) {
  const auto nearest = guard.is_after
                           ? std::prev(std::ranges::upper_bound(spans, guard.region, {}, &MemorySpan::region))
                           : std::ranges::lower_bound(spans, guard.region, {}, &MemorySpan::region);
  return fmt::format("{}: written {} its memory", nearest->label,
                     guard.is_after ? "past the end of" : "before the start of");
}

/// Says what the poison could not show. Where an update in place changes nothing, only poison can tell
/// whether the variant writes at all.
void weigh_unpoisoned(Findings& findings, Stage& stage, StagedKernel& variant,
                      const std::vector<MemorySpan>& spans, const Spreads& spreads,
                      const std::vector<Usage>& usages) {
  std::vector<std::string> unprobed;
  for (std::size_t i = 0; i < spans.size() && findings.passing(); ++i) {
    if (usages[i].kind == Usage::Kind::unknown) unprobed.push_back(spans[i].label);
    if (usages[i].kind != Usage::Kind::read_write) continue;
    if (!stage.changes(spans[i]) && writes_over_poison(stage, variant, spans[i]).empty()) {
      findings.fault(spans[i].label + ": never written, although the original updates it in place");
    } else if (ignores_zeros(stage, variant, spans[i], spread_of(spreads, i), usages[i])) {
      findings.doubt(
          spans[i].label +
          " is read by the original and not by the variant, which is right only while it starts as zeros");
    } else if (const std::int64_t bytes = rewritten_bytes(stage, spans[i], usages[i]); bytes > 0) {
      findings.doubt(fmt::format(
          "{} is read, so it cannot be poisoned, and {} of it are rewritten with the values that they had",
          spans[i].label, format_bytes(static_cast<double>(bytes))));
    }
  }
  if (!unprobed.empty()) {
    const std::size_t count = unprobed.size();
    unprobed.resize(std::min<std::size_t>(count, 4));
    findings.doubt(
        fmt::format("the original could not be run with poison in {}{}, so a missing write there shows only "
                    "if it changed a value",
                    join(unprobed, ", "),
                    count > unprobed.size() ? fmt::format(" and {} more", count - unprobed.size()) : ""));
  }
  if (std::ranges::all_of(usages, [](const Usage& usage) { return usage.written.empty(); })) {
    findings.doubt(
        "the original writes nothing that could be found, so a kernel that does nothing passes too");
  }
}

}  // namespace

void to_json(Json& json, const Validation& validation) {
  json = {{"passed", validation.passed},
          {"max_error", validation.max_error},
          {"details", validation.details},
          {"bit_exact", validation.bit_exact},
          {"conclusive", validation.conclusive}};
}

void from_json(const Json& json, Validation& validation) {
  const Json& error = json.at("max_error");
  validation = {json.at("passed"), json.at("bit_exact"), json.at("conclusive"),
                error.is_null() ? std::numeric_limits<double>::infinity() : error.get<double>(),
                json.at("details")};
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

Validation validate_variant(Stage& stage, StagedKernel& original, StagedKernel& variant,
                            const std::vector<MemorySpan>& spans, const Spreads& spreads,
                            const std::vector<Usage>& usages) {
  const auto run_guarded = [&](StagedKernel& kernel, bool poisoned) {
    stage.restore(kernel);
    for (std::size_t i = 0; i < spans.size() && poisoned; ++i) {
      if (usages[i].kind == Usage::Kind::write_only) poison(stage, kernel, spans[i], &usages[i].written);
    }
    fill_guards(stage.device(), stage.guards());
    stage.run(kernel);
    return read_guards(stage.device(), stage.guards());
  };
  // The original may itself write beside its memory, into a neighbour that was not captured.
  const std::vector<std::string> allowed = run_guarded(original, false);

  Findings findings;
  // Poison shows what is not written; the captured memory shows what is written only because of poison.
  for (const bool poisoned : {true, false}) {
    const std::vector<std::string> guards = run_guarded(variant, poisoned);
    findings = {};
    for (std::size_t i = 0; i < spans.size(); ++i) {
      findings.add(spans[i], judge_variant(stage, variant, spans[i], spread_of(spreads, i), usages[i]),
                   spread_of(spreads, i));
    }
    for (std::size_t i = 0; i < guards.size(); ++i) {
      if (guards[i] != allowed[i]) findings.fault(describe_overrun(stage.guards()[i], spans));
    }
    if (!findings.passing()) break;
  }
  if (dropped_bytes(stage.reproducer()) > 0) {
    const auto is_right = [&] {
      for (std::size_t i = 0; i < spans.size(); ++i) {
        if (!judge_variant(stage, variant, spans[i], spread_of(spreads, i), usages[i]).fault.empty())
          return false;
      }
      return true;
    };
    findings.add_trimming(stage.reproducer(), use_of_dropped_pages(stage, variant, spans, is_right));
  }
  if (findings.passing()) weigh_unpoisoned(findings, stage, variant, spans, spreads, usages);
  return findings.finish();
}

std::vector<std::string> dump_outputs(const Stage& stage, const StagedKernel& kernel,
                                      const std::vector<MemorySpan>& spans, const Path& folder) {
  std::filesystem::create_directories(folder);
  std::vector<std::string> names;
  for (const MemorySpan& span : spans) {
    // An output that already held the answer has not changed, so every argument that may be one is written.
    const bool is_variable =
        !stage.reproducer().regions[static_cast<std::size_t>(span.region)].symbol.empty();
    if (!stage.changes(span) &&
        (span.keys.empty() || span.kept.empty() || span.declared_const || is_variable))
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
