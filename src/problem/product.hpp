// What GEMMs and convolutions have in common as sums of products.
#pragma once

#include <cstddef>

#include "base/precision.hpp"
#include "problem/epilogue/program.hpp"
#include "problem/matrix.hpp"

namespace warpsmith {

/// The places of a product's tensors in its signature. problem/conv/conv_operands.hpp says which of a
/// convolution's tensors these are. An epilogue's follow them.
enum GemmOperand : std::size_t { operand_a, operand_b, operand_c, operand_d, first_epilogue_tensor };

/// What turns a finished sum into the element that is stored: D = program(alpha * sum + beta * C).
struct Epilogue {
  double alpha = 1;
  double beta = 0;
  EpilogueProgram program;

  bool reads_c() const { return beta != 0; }
  bool operator==(const Epilogue&) const = default;
};

}  // namespace warpsmith
