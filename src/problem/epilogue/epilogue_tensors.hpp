// The tensors that an epilogue adds to a problem.
#pragma once

#include "problem/signature.hpp"

namespace warpsmith {

/// Gives `signature`, whose last tensor is the product's output, a program and that program's tensors.
void add_epilogue(Signature& signature, const EpilogueProgram& program, const OutputGrid& grid);

/// Whether the epilogue of such a product may compute `exp`, `sigmoid`, `tanh` and `erf` to only 14 bits.
inline bool allows_approximate_functions(InputType type) { return strict_if_f16x3(type) != ElementType::f32; }

/// Why the signature's epilogue cannot run; empty if it can, or if there is none.
std::string epilogue_obstacle(const Signature& signature);

}  // namespace warpsmith
