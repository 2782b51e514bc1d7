#include "replay/write_set.hpp"

#include <algorithm>
#include <tuple>

namespace warpsmith {
namespace {

/// Repeated, it is a large positive number in every type.
constexpr char huge_byte = 0x7b;

/// Marks the bytes of `piece` at which the two differ, making the mask when there first is one.
void mark_differences(ByteMask& mask, const MemorySpan& span, const Piece& piece, const std::string& a,
                      const std::string& b) {
  if (a == b) return;
  mask.resize(static_cast<std::size_t>(span.bytes()));
  for (std::size_t i = 0; i < piece.bytes; ++i) {
    if (a[i] != b[i]) mask[piece.offset + i] = true;
  }
}

std::string poison_for(const Stage& stage, const MemorySpan& span, const Piece& piece) {
  std::string bytes = stage.expected(piece);
  for (const char bits = poisoned_bits(span); char& byte : bytes) byte = static_cast<char>(byte ^ bits);
  return bytes;
}

void mark_changes(ByteMask& mask, const Stage& stage, const MemorySpan& span) {
  if (!stage.changes(span)) return;
  for (const Piece& piece : pieces_of(span))
    mark_differences(mask, span, piece, stage.before(piece), stage.expected(piece));
}

}  // namespace

bool matches_program(const Stage& stage, const StagedKernel& original, const std::vector<MemorySpan>& spans,
                     const Spreads& spreads) {
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (!judge_original(stage, original, spans[i], spread_of(spreads, i)).fault.empty()) return false;
  }
  return true;
}

Usage visible_usage(const Stage& stage, const MemorySpan& span) {
  Usage usage;
  mark_changes(usage.written, stage, span);
  if ((span.declared_const || span.kept.empty()) && usage.written.empty()) usage.kind = Usage::Kind::input;
  return usage;
}

void poison(Stage& stage, const StagedKernel& kernel, const MemorySpan& span, const ByteMask* mask,
            std::optional<char> byte) {
  for (const Piece& piece : pieces_of(span)) {
    std::string bytes = byte ? std::string(piece.bytes, *byte) : poison_for(stage, span, piece);
    const std::string before = mask != nullptr ? stage.before(piece) : std::string();
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (!(*mask)[piece.offset + i]) bytes[i] = before[i];
    }
    stage.write(kernel, piece, bytes);
  }
}

ByteMask writes_over_poison(Stage& stage, StagedKernel& kernel, const MemorySpan& span) {
  stage.restore(kernel);
  poison(stage, kernel, span, nullptr);
  stage.run(kernel);
  ByteMask written;
  for (const Piece& piece : pieces_of(span)) {
    mark_differences(written, span, piece, stage.actual(kernel, piece), poison_for(stage, span, piece));
  }
  return written;
}

Usage probe(Stage& stage, StagedKernel& original, const std::vector<MemorySpan>& spans,
            const Spreads& spreads, std::size_t index) {
  const MemorySpan& span = spans[index];
  Usage usage{Usage::Kind::input, writes_over_poison(stage, original, span)};
  mark_changes(usage.written, stage, span);
  if (usage.written.empty()) return usage;

  // A maximum or a clamp can swallow one poison, but not both a negative and a huge positive one.
  usage.kind = Usage::Kind::write_only;
  for (const std::optional<char> byte : {std::optional<char>(), std::optional(huge_byte)}) {
    stage.restore(original);
    poison(stage, original, span, &usage.written, byte);
    stage.run(original);
    if (matches_program(stage, original, spans, spreads)) continue;
    usage.kind = Usage::Kind::read_write;
    break;
  }
  return usage;
}

std::vector<std::size_t> probe_order(const Stage& stage, const std::vector<MemorySpan>& spans) {
  std::vector<std::tuple<bool, bool, bool, std::size_t>> ranked;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const bool changes = stage.changes(spans[i]);
    if (changes || (!spans[i].declared_const && !spans[i].kept.empty()))
      ranked.emplace_back(!changes, spans[i].keys.empty(), stage.is_variable(spans[i].region), i);
  }
  std::ranges::sort(ranked);
  std::vector<std::size_t> order(ranked.size());
  std::ranges::transform(ranked, order.begin(), [](const auto& entry) { return std::get<3>(entry); });
  return order;
}

// The kind, then the lengths of the mask's runs, alternately clear and set.
void save_usage(const Path& path, const Usage& usage) {
  std::vector<std::int64_t> words{static_cast<std::int64_t>(usage.kind)};
  bool value = true;
  for (auto at = usage.written.begin(); at != usage.written.end(); value = !value) {
    const auto end = std::find(at, usage.written.end(), value);
    words.push_back(end - std::exchange(at, end));
  }
  write_file_atomically(path,
                        {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::int64_t)});
}

Usage load_usage(const Path& path) {
  const std::string bytes = read_file(path, no_input_limit);
  std::vector<std::int64_t> words(bytes.size() / sizeof(std::int64_t));
  std::ranges::copy(bytes, reinterpret_cast<char*>(words.data()));
  Usage usage{static_cast<Usage::Kind>(words.at(0))};
  for (std::size_t i = 1; i < words.size(); ++i)
    usage.written.insert(usage.written.end(), static_cast<std::size_t>(words[i]), i % 2 == 0);
  return usage;
}

}  // namespace warpsmith
