// Compiles a problem's epilogue program into the plan of any family.
#pragma once

#include "generate/core/plan.hpp"

namespace warpsmith {

/// Every launch that is given the output gets the program's tensors too, and launches are added for its sums.
/// The plan of a problem with no program stays as it is.
KernelPlan with_epilogue(KernelPlan plan, const Signature& signature);

}  // namespace warpsmith
