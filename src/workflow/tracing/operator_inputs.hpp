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

  /// Throws `unsupported` for a type that no problem can have.
  ElementType element_type() const;
  /// The value as a list, in which True is 1. Empty if it is not one of whole numbers.
  std::vector<std::int64_t> integers() const;
  /// The value as one of PyTorch's numbers for a type.
  std::optional<ElementType> named_type() const;
};

/// At least `least` of them; those that the trace lacks are empty.
std::vector<OperatorInput> inputs_of(const StringTable& strings, const TraceOperator& op, std::size_t least);

}  // namespace warpsmith
