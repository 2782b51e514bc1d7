// The runner's side of the checks of `swap`: validates the variant on each launch that the agents capture.
#pragma once

#include <set>

#include "workflow/reproducer/swap.hpp"

namespace warpsmith {

class SwapChecker {
 public:
  /// Agents that write to `agent_folder` wait for verdicts for as long as this exists. `request.warn` hears
  /// at once of each launch that does not pass. `declared` are the extracted launch's arguments.
  SwapChecker(Path agent_folder, ReplayRequest request, Variant variant, ShapeRule shape,
              std::vector<CapturedArgument> declared);

  /// Judges the launches that wait. It throws nothing, since that would end the program.
  void poll() noexcept;
  SwapFindings findings() const;

 private:
  Reproducer read_with_declarations(const Path& slot) const;
  Validation validate(const Path& slot, const Reproducer& reproducer);
  LaunchFate judge(const Path& slot);
  LaunchFate weigh_pass(const std::string& kind, const std::string& launch, const Validation& validation);
  void note_obstacle(const std::string& launches, const std::string& reason);

  Path folder_;
  ReplayRequest request_;
  Variant variant_;
  ShapeRule shape_;
  std::vector<CapturedArgument> declared_;
  Descriptor lock_;
  std::set<Dim3> raced_blocks_;
  std::set<std::string> reported_gaps_;
  SwapFindings findings_;
  std::set<std::string> proven_kinds_;
  std::map<std::string, std::string> doubts_by_kind_;
  std::set<std::string> accepted_doubts_;
};

}  // namespace warpsmith
