// What a trace records of an operator's inputs, by their places in its signature.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/element_type.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

struct OperatorInput {
  std::vector<std::int64_t> sizes;    ///< Empty for what is not a tensor.
  std::vector<std::int64_t> strides;  ///< One for each size, or none if they were not recorded.
  std::string type;                   ///< "c10::Half", "Scalar".
  std::string value;                  ///< Of what is not a tensor, if it was recorded: "True", "[1, 1]".
  double listed_elements = 0;  ///< Of a list of tensors, which has no `sizes`: those of all its members.

  /// The product of its sizes; 0 for what is not a tensor.
  double elements() const;
  /// The same, but an axis that is broadcast, with a stride of 0, counts once.
  double stored_elements() const;
  /// 0 for a type that is not a tensor's.
  int element_bytes() const;
  /// Throws `unsupported` for a type that no problem can have.
  ElementType element_type() const;
  /// The value as a list, in which True is 1. Empty if it is not one of whole numbers.
  std::vector<std::int64_t> integers() const;
  /// The value as one of PyTorch's numbers for a type.
  std::optional<ElementType> named_type() const;
};

/// At least `least` of them; those that the trace lacks are empty. A tensor or a list whose type was not
/// recorded gets `assumed_type`.
std::vector<OperatorInput> inputs_of(const StringTable& strings, const TraceOperator& op, std::size_t least,
                                     std::string_view assumed_type = {});

/// PyTorch's name of the narrowest floating-point type that a kernel's name mentions; empty if there is none.
std::string_view type_in_kernel_name(std::string_view kernel);

}  // namespace warpsmith
