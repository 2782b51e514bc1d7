// Where in the program a piece of device work comes from: its operator, and the module or function around it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "trace/operators.hpp"

namespace warpsmith {

class Origins {
 public:
  /// The trace must outlive it.
  explicit Origins(const Trace& trace);

  /// The operator that the work is charged to: the outermost around it that has a cost model, or else the
  /// innermost. `no_index` if it has none.
  Index owner(const DeviceWork& work) const;
  /// Whether that operator, or one around it, has this name.
  bool is_within(Index op, std::string_view name) const;

  /// The two innermost modules, functions or ranges around the work: "Block > GELU", or "the backward pass of
  /// Block > GELU". Empty if unknown.
  std::string scope(const DeviceWork& work) const;
  /// "aten::mm [[8,4],[4,2]] in Block > Linear", or as much of that as is known.
  std::string text(const DeviceWork& work) const;

 private:
  /// The operator and those around it, innermost first.
  std::vector<Index> lineage(Index op) const;
  std::string scope_from(Index range) const;

  const Trace* trace_;
  std::vector<Index> parents_;
  EnclosingRanges ranges_;
  std::vector<bool> can_own_;
  std::map<Index, Index> forward_of_;
};

/// The operator with its shapes: "aten::mm [[8,4],[4,2]]". Empty for `no_index`.
std::string operator_text(const Trace& trace, Index op);

}  // namespace warpsmith
