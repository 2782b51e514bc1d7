// The runner's side of `swap --check`: validates the variant on each launch that the agents capture for it.
#pragma once

#include "workflow/swap.hpp"

namespace warpsmith {

class SwapChecker {
 public:
  /// Agents that write to `agent_folder` wait for verdicts for as long as this exists. `request.warn` hears
  /// at once of each launch that does not pass. `declared` are the extracted launch's arguments.
  SwapChecker(Path agent_folder, ReplayRequest request, Variant variant, SwapSettings swap,
              std::vector<CapturedArgument> declared);

  /// Judges the launches that wait. It throws nothing, since that would end the program.
  void poll() noexcept;
  const SwapChecks& checks() const { return checks_; }

 private:
  Reproducer read_with_declarations(const Path& slot) const;
  bool passes(const Path& slot);

  Path folder_;
  ReplayRequest request_;
  Variant variant_;
  SwapSettings swap_;
  std::vector<CapturedArgument> declared_;
  Descriptor lock_;
  SwapChecks checks_;
};

}  // namespace warpsmith
