// What an epilogue program costs an SM. It is a count of instructions, and is not fitted to measurements.
#pragma once

#include "base/gpu/device_info.hpp"
#include "problem/signature.hpp"

namespace warpsmith {

/// For one element, with that many warps on each scheduler. A program that is not staged moves the elements
/// of its tensors one by one.
double epilogue_element_ns(const EpilogueProgram& program, bool is_staged, int warps);

/// For a whole problem, on a kernel that neither stages the program nor hides it behind its products.
double unstaged_epilogue_ns(const Signature& signature, const DeviceInfo& device);

}  // namespace warpsmith
