// One problem's data on a device, ready for kernels to be checked and timed on it.
#pragma once

#include "measure/check/checker.hpp"

namespace warpsmith {

/// Whoever uses it keeps one order: check on each pattern, time on the last, and then check the timed batch.
struct Testbed {
  Testbed(Device& device, const Problem& problem, Rotation rotation, TimingMethod method)
      : checker(device, problem, rotation.sets), batches(device, checker.sets(), rotation.flush, method) {}

  /// Takes one sample of `launchable`'s batch, and judges all that it wrote. A race between back-to-back
  /// launches, or state kept from one to the next, shows only here. `work_ns` is the sample.
  Verdict check_batch(const Batch& batch, const Launchable& launchable) {
    double sample_ns = 0;
    Verdict verdict = checker.check_all([&] { sample_ns = batch.sample_ns(); }, arithmetic_of(launchable));
    verdict.work_ns = sample_ns;
    if (!verdict.passed()) verdict.fault = "when launched repeatedly, " + verdict.fault;
    return verdict;
  }

  /// Short, so that a race among many takes little time.
  Batch race_batch(Launchable& launchable) const {
    // The few microseconds around a batch are under 1% of this.
    constexpr double span_ns = 4e5;
    return batches.make(launchable, span_ns, 1);
  }

  Checker checker;
  BatchMaker batches;
};

}  // namespace warpsmith
