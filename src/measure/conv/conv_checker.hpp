// The checker for convolutions.
#pragma once

#include "measure/check/checker.hpp"

namespace warpsmith {

class ConvChecker final : public Checker {
 public:
  /// Throws `unsupported`, before it allocates anything, if the problem cannot fit the device.
  ConvChecker(Device& device, const Conv& conv, int set_count = 1);

  static Needs needs(const DeviceInfo& device, const Conv& conv);

  std::vector<Pattern> untimed_patterns() const override;

 private:
  void fill(Module& module, GemmOperand operand, const Buffer& data, Pattern pattern) override;
  Reference reference(Pattern pattern) override;
  Slack slack(Pattern pattern, Arithmetic arithmetic) const override;
  std::string element_name(std::int64_t index) const override;

  Conv conv_;  ///< Never transposed.
  bool was_transposed_;
};

}  // namespace warpsmith
