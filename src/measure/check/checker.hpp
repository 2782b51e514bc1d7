// The one checker: every element against an independent f64 reference, with poison and guards around.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "measure/check/guarded_buffers.hpp"
#include "measure/check/reference_model.hpp"
#include "measure/timing/timer.hpp"

namespace warpsmith {

struct Verdict {
  std::string fault;     ///< What was wrong, and where; empty if nothing was.
  double max_error = 0;  ///< The largest difference, as a share of the largest reference value.
  /// By the host's clock, so it means something only for long work. Infinite if nothing was launched.
  double work_ns = 0;

  bool passed() const { return fault.empty(); }
};

Arithmetic arithmetic_of(const Launchable& launchable);

/// Owns a problem's tensors, in as many identical sets as the timer wants, and judges what is written to
/// them. All memory around and between the elements is poison, so a stray read spoils the result.
class Checker {
 public:
  /// Throws `unsupported`, before it allocates anything, if the problem cannot fit the device.
  Checker(Device& device, const Problem& problem, int set_count = 1);

  /// All to check on, in order. The last is `Pattern::random`, on which launches are timed.
  std::vector<Pattern> patterns() const;
  /// Fills the inputs of every set and computes the reference. Call it before `check`.
  void load(Pattern pattern);

  /// Judges one launch on the first set. What is not held to the pattern passes without a launch.
  Verdict check(Launchable& launchable);
  /// Judges every set after `work`, which must write them all.
  Verdict check_all(const std::function<void()>& work, Arithmetic arithmetic = {});

  const std::vector<BufferSet>& sets() const { return sets_; }

 private:
  void fill_inputs();
  std::uint64_t input_checksum();
  Verdict judge(const std::function<void()>& work, std::size_t set_count, Arithmetic arithmetic);
  Verdict compare(std::size_t output, const Buffer& data, const Reference& reference, Arithmetic arithmetic);
  std::uint8_t poison(std::size_t output) const;

  Device& device_;
  Signature signature_;
  std::unique_ptr<ReferenceModel> model_;
  std::shared_ptr<Module> module_;
  std::map<std::size_t, GuardedBuffers> inputs_, outputs_;  ///< By their place in the signature.
  std::vector<BufferSet> sets_;
  std::shared_ptr<Buffer> tallies_;
  Pattern pattern_ = Pattern::exact;
  std::vector<Reference> references_;  ///< For the first set's outputs.
  std::uint64_t checksum_ = 0;
};

/// Where tensors with wide gaps leave no room for a full rotation, fewer sets and a flush stand in.
/// Throws `unsupported` if the problem cannot be checked on this device.
Rotation fitting_rotation(const DeviceInfo& device, const Problem& problem, bool warm);

/// Every kernel that the problem's checker builds.
std::vector<KernelSource> checker_sources(const DeviceInfo& device, const Problem& problem);

}  // namespace warpsmith
