// Finds which bytes the original writes. Comparing memory before and after cannot: an output that already
// held the right answer looks like an input. Poison differs from the right answer in every byte, so no
// write of that answer can go unseen.
#pragma once

#include "replay/judge.hpp"

namespace warpsmith {

/// Whether the original's last run gave the program's results.
bool matches_program(const Stage& stage, const StagedKernel& original, const std::vector<MemorySpan>& spans,
                     const Spreads& spreads);

/// The bytes that the program's launch changed, as all that is known of a span that was not probed.
Usage visible_usage(const Stage& stage, const MemorySpan& span);

/// Poisons the bytes of `mask`, or with a null mask the whole span. `byte` replaces the usual poison.
/// Call it after `Stage::restore`.
void poison(Stage& stage, const StagedKernel& kernel, const MemorySpan& span, const ByteMask* mask,
            std::optional<char> byte = {});

/// Runs `kernel` with the whole span poisoned, and returns the bytes that it wrote; empty for none.
/// Poisoned indices or pointers can make it fault or hang.
ByteMask writes_over_poison(Stage& stage, StagedKernel& kernel, const MemorySpan& span);

Usage probe(Stage& stage, StagedKernel& original, const std::vector<MemorySpan>& spans,
            const Spreads& spreads, std::size_t index);

/// The spans worth probing, most telling first: not those that are declared const and did not change.
std::vector<std::size_t> probe_order(const Stage& stage, const std::vector<MemorySpan>& spans);

/// For passing a probe's result from one worker to another.
void save_usage(const Path& path, const Usage& usage);
Usage load_usage(const Path& path);

}  // namespace warpsmith
