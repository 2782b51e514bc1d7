#include "replay/oracle/trial_inputs.hpp"

#include <algorithm>

#include "base/process/parallel.hpp"

namespace warpsmith {
namespace {

/// Inputs beyond this are made again for each run.
constexpr std::size_t most_held_parts = gibibyte / chunk_bytes;
/// Parts are prepared on all cores, this many at a time.
constexpr std::size_t batch_parts = 64;

}  // namespace

TrialInputs::TrialInputs(Stage& stage, SharedMemoryFiller& filler, const std::vector<MemorySpan>& spans,
                         const std::vector<Part>& parts, Draw draw)
    : stage_(stage), filler_(filler), spans_(spans), parts_(parts), draw_(draw), states_(parts.size()) {
  parallel_for(parts.size(), [&](std::size_t part) {
    const std::string captured = stage.before(parts[part].piece);
    std::string data = draw_from(part, captured);
    states_[part] = {.is_fresh = data != captured, .numbers = numbers_in(type_of(part), data)};
    if (part < most_held_parts) states_[part].held = std::move(data);
  });
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (states_[part].numbers != Numbers::none) groups_.insert({type_of(part), states_[part].numbers});
  }
}

bool TrialInputs::may_change(std::size_t part) const {
  const MemorySpan& span = spans_[parts_[part].span];
  const bool is_aligned = span.begin % (span.type != nullptr ? span.type->bytes : 8) == 0;
  return is_aligned && !span.keeps_data && !stage_.is_variable(span.region);
}

const ValueType* TrialInputs::type_of(std::size_t part) const {
  return may_change(part) ? spans_[parts_[part].span].type : nullptr;
}

std::string TrialInputs::draw_from(std::size_t part, std::string captured) const {
  if (!may_change(part)) return captured;
  return fresh_data(type_of(part), std::move(captured), draw_, 8 * part + static_cast<std::size_t>(draw_));
}

std::string TrialInputs::input(std::size_t part) const {
  const std::optional<std::string>& held = states_[part].held;
  return held ? *held : draw_from(part, stage_.before(parts_[part].piece));
}

void TrialInputs::run(StagedKernel& kernel, const Litter& litter, const std::optional<GroupNudge>& nudge) {
  const auto is_nudged = [&](std::size_t part) {
    return nudge && nudge->group == InputGroup{type_of(part), states_[part].numbers};
  };
  std::vector<std::size_t> stale;
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    const MemorySpan& span = spans_[parts_[part].span];
    if (stage_.is_variable(span.region)) continue;
    if (!states_[part].is_on_device || is_nudged(part)) stale.push_back(part);
    states_[part].is_on_device = span.declared_const && !is_nudged(part);
  }
  for (std::size_t first = 0; first < stale.size(); first += batch_parts) {
    std::vector<std::string> batch(std::min(batch_parts, stale.size() - first));
    parallel_for(batch.size(), [&](std::size_t i) {
      const std::size_t part = stale[first + i];
      batch[i] = input(part);
      if (!nudge || !is_nudged(part)) return;
      Nudge own = nudge->nudge;
      if (!own.by_value) own.seed += (part + 1) << 16U;
      batch[i] = nudged_data(*nudge->group.type, std::move(batch[i]), own);
    });
    for (std::size_t i = 0; i < batch.size(); ++i)
      stage_.write(kernel, parts_[stale[first + i]].piece, batch[i]);
  }
  stage_.restore(kernel, Stage::Scope::variables);
  fill_guards(stage_.device(), stage_.guards(), litter.beside_buffers);
  filler_.enqueue(litter.in_shared_memory);
  stage_.run_watching(kernel, {});
}

}  // namespace warpsmith
