// The one checker: every element against an independent f64 reference, with poison and guards around.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "device/launchable.hpp"
#include "measure/check/guarded_buffers.hpp"
#include "measure/check/tolerance.hpp"

namespace warpsmith {

struct Verdict {
  std::string fault;     ///< What was wrong, and where; empty if nothing was.
  double max_error = 0;  ///< The largest difference, as a share of the largest reference value.
  /// By the host's clock, so it means something only for long work. Infinite if nothing was launched.
  double work_ns = 0;

  bool passed() const { return fault.empty(); }
};

/// Owns a problem's operands, in as many identical sets as the timer wants, and judges what is written to
/// them. All memory around and between the elements is poison, so a stray read spoils the result.
class Checker {
 public:
  /// What a problem keeps in memory.
  struct Needs {
    std::vector<std::pair<GemmOperand, Matrix>> inputs;
    Matrix output;
    std::vector<double> reference_bytes;  ///< Of each allocation.
  };

  virtual ~Checker() = default;

  /// Throws `unsupported` unless the device can hold the operands and the reference.
  static void require_fit(const DeviceInfo& device, const Needs& needs, int set_count);
  static KernelSource source(const DeviceInfo& device);

  /// What to check on before `Pattern::random`, which is loaded last, since launches are timed on it.
  virtual std::vector<Pattern> untimed_patterns() const = 0;
  /// Fills the inputs of every set and computes the reference. Call it before `check`.
  void load(Pattern pattern);

  /// Judges one launch on the first set. What is not held to the pattern passes without a launch.
  Verdict check(Launchable& launchable);
  /// Judges every set after `work`, which must write them all.
  Verdict check_all(const std::function<void()>& work, Method method = Method::direct);
  /// The same for `work` that runs `launchable`, with the room that its arithmetic needs.
  Verdict check_all(const std::function<void()>& work, const Launchable& launchable);

  const std::vector<BufferSet>& sets() const { return sets_; }

 protected:
  /// For the first set's output, element by element.
  struct Reference {
    std::shared_ptr<Buffer> values;  ///< Dense doubles.
    /// Null, or a byte for each that is 1 where an infinity or a NaN is as right as the value.
    std::shared_ptr<Buffer> may_be_non_finite;
    /// Element i depends on line `i / line_stride % lines` of the selector; see kernels/measure/patterns.h.
    std::int64_t line_stride = 1, lines = 1;
  };

  /// Throws `unsupported`, before it allocates anything, if the problem cannot fit the device.
  Checker(Device& device, const Needs& needs, int set_count);

  Device& device() const { return device_; }

 private:
  struct Input {
    GemmOperand operand;
    GuardedBuffers buffers;
  };

  /// `module` is built from `source`.
  virtual void fill(Module& module, GemmOperand operand, const Buffer& data, Pattern pattern) = 0;
  virtual Reference reference(Pattern pattern) = 0;
  virtual Slack slack(Pattern pattern, Arithmetic arithmetic) const = 0;
  virtual std::string element_name(std::int64_t index) const = 0;

  void fill_inputs();
  std::uint64_t input_checksum();
  Verdict judge(const std::function<void()>& work, std::size_t set_count, Arithmetic arithmetic);
  Verdict compare(const Buffer& output, Arithmetic arithmetic);
  std::uint8_t poison() const;

  Device& device_;
  Matrix output_matrix_;
  std::shared_ptr<Module> module_;
  std::vector<Input> inputs_;
  GuardedBuffers output_;
  std::vector<BufferSet> sets_;
  std::shared_ptr<Buffer> tallies_;
  Pattern pattern_ = Pattern::exact;
  Reference reference_;
  std::uint64_t checksum_ = 0;
};

class GemmChecker final : public Checker {
 public:
  GemmChecker(Device& device, const Gemm& gemm, int set_count = 1);

  static Needs needs(const DeviceInfo& device, const Gemm& gemm);

  std::vector<Pattern> untimed_patterns() const override;

 private:
  void fill(Module& module, GemmOperand operand, const Buffer& data, Pattern pattern) override;
  Reference reference(Pattern pattern) override;
  Slack slack(Pattern pattern, Arithmetic arithmetic) const override;
  std::string element_name(std::int64_t index) const override;

  Gemm gemm_;
};

}  // namespace warpsmith
