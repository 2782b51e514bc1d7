// Reads PyTorch's operators from the NVTX or ROCTx ranges that torch.autograd.profiler.emit_nvtx makes.
#pragma once

#include "trace/trace.hpp"

namespace warpsmith {

/// Moves each range such as "aten::mm, seq = 7, op_id = 9, sizes = [[8, 4], [4, 2]]" to the operators, and
/// links the device's work to them. Such ranges have no types, strides or values. An annotation of the
/// program's own stays a range, without PyTorch's numbers after its name.
void read_operator_ranges(Trace& trace);

}  // namespace warpsmith
