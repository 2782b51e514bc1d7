// The GEMM, the convolutions or the attention that one call of a PyTorch operator stands for.
#pragma once

#include <string_view>
#include <vector>

#include "analyze/operators/operator_inputs.hpp"
#include "problem/gemm/gemm.hpp"
#include "problem/list.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

bool is_problem_operator(std::string_view name);
/// For a product of matrices, the place of the first of the two among its inputs.
std::optional<std::size_t> place_of_matrices(std::string_view name);

/// One entry, or one for each gradient of a backward convolution. `used_tf32` says how f32 was multiplied.
/// `assumed_type` stands in for the types that the trace lacks.
/// Throws `unsupported` if the trace says too little, and `bad_input` if what it says is impossible.
std::vector<ListEntry> operator_problems(const StringTable& strings, const TraceOperator& op, bool used_tf32,
                                         std::string_view assumed_type = {});

/// Throws `unsupported` for a type that no problem can have.
InputType multiplied_type(const OperatorInput& tensor, bool used_tf32);
/// Whether a GEMM can read these matrices where they lie. Otherwise PyTorch copies them first.
bool is_read_in_place(const OperatorInput& matrices);
/// The epilogue that adds a bias of this type.
EpilogueProgram bias_program(ElementType type);
/// The product of two matrices, or of two batches, into a dense one.
Gemm product_of(InputType type, const OperatorInput& a, const OperatorInput& b);

}  // namespace warpsmith
