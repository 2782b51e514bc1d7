// One set of inputs, on which the original and a variant are run in turn.
#pragma once

#include <compare>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "measure/check/shared_memory_filler.hpp"
#include "replay/oracle/trial_data.hpp"
#include "replay/stage.hpp"

namespace warpsmith {

/// The bytes that a correct kernel never reads. 0xff makes NaNs and 0x7b huge numbers, in every type.
struct Litter {
  std::uint8_t beside_buffers = 0;
  std::uint8_t in_shared_memory = 0;
};

/// The inputs that are nudged together, since their nudges are of one size.
struct InputGroup {
  const ValueType* type;
  Numbers numbers;

  auto operator<=>(const InputGroup&) const = default;
};

struct GroupNudge {
  InputGroup group;
  Nudge nudge;
};

/// A piece of an allocation or of a variable, with the index of its span.
struct Part {
  std::size_t span;
  Piece piece;
};

class TrialInputs {
 public:
  TrialInputs(Stage& stage, SharedMemoryFiller& filler, const std::vector<MemorySpan>& spans,
              const std::vector<Part>& parts, Draw draw);

  /// What a part holds before the launch. Safe to call from several threads.
  std::string input(std::size_t part) const;
  /// Whether that is other than the captured data.
  bool is_fresh(std::size_t part) const { return states_[part].is_fresh; }
  const std::set<InputGroup>& groups() const { return groups_; }

  /// Sets memory up, launches and waits.
  void run(StagedKernel& kernel, const Litter& litter, const std::optional<GroupNudge>& nudge = {});

 private:
  struct State {
    std::optional<std::string> held;  ///< The input, where the host has room for it.
    bool is_fresh = false;
    Numbers numbers = Numbers::none;
    bool is_on_device = false;  ///< Only a buffer that is declared const is trusted to stay so.
  };

  /// Null if the part's data must stay as it is, or has no known type.
  const ValueType* type_of(std::size_t part) const;
  bool may_change(std::size_t part) const;
  std::string draw_from(std::size_t part, std::string captured) const;

  Stage& stage_;
  SharedMemoryFiller& filler_;
  const std::vector<MemorySpan>& spans_;
  const std::vector<Part>& parts_;
  Draw draw_;
  std::vector<State> states_;
  std::set<InputGroup> groups_;
};

}  // namespace warpsmith
