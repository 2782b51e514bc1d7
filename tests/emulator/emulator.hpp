// Runs a CUDA or HIP plan's own source on the host, one fiber for each thread, so that it can be checked with
// no GPU.
//
// It finds wrong indices, misaligned or stray accesses by inline assembly, deadlocks and most missing
// barriers. It knows nothing of speed, of fences, or of a wgmma or a TMA store that is still under way.
#pragma once

#include "generate/core/plan.hpp"

namespace warpsmith::emulator {

/// `plan` is for `target`. The operands are buffers of `cpu`, which must be a CPU.
std::shared_ptr<Launchable> bind_plan(const KernelPlan& plan, const DeviceInfo& target, Device& cpu);

}  // namespace warpsmith::emulator
