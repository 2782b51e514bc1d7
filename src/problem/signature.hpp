// The tensors that a problem reads and writes. Buffers, the checker, the dispatcher and exported launchers
// are loops over these, so none of them knows what kind of problem it serves.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/precision.hpp"
#include "problem/epilogue/program.hpp"

namespace warpsmith {

enum class Role {
  input,
  output,
  unused,  ///< It keeps its place in a call, where it is null, as a GEMM's C does when beta is 0.
};

struct Axis {
  std::int64_t extent = 1;
  std::int64_t stride = 0;  ///< In elements.
};

struct TensorSpec {
  std::string_view name;  ///< A literal that is valid as a name in C.
  Role role = Role::unused;
  ElementType type = ElementType::f32;
  std::vector<Axis> axes;  ///< In the order in which people write an element's indices.
  /// The place of an output that may be this input's own memory, if the two have the same strides.
  std::optional<std::size_t> in_place_output;
  /// Given only where the work steps over some of the elements.
  std::optional<std::int64_t> touched_elements;

  bool is_used() const { return role != Role::unused; }
  /// From the first element to the last, gaps included.
  std::int64_t span_bytes() const;
  /// "D[0][3][5]", for an offset in elements. No two of the tensor's elements may share an address.
  std::string element_name(std::int64_t offset) const;
};

/// A product's output as its epilogue sees it. A convolution's rows are its pixels and its columns its
/// channels, and a filter's gradient is one long row. An element is at `b * batch_stride + row / image_rows *
/// image_stride + row % image_rows * row_stride + column * column_stride`.
struct OutputGrid {
  std::int64_t batch = 1, rows = 1, columns = 1;
  std::int64_t batch_stride = 0, row_stride = 0, column_stride = 1;
  std::int64_t image_rows = 1, image_stride = 0;
};

struct Signature {
  std::vector<TensorSpec> tensors;  ///< In the order of a call's buffers.
  std::int64_t flops = 0;
  InputType input_type;      ///< What the multiplications are done in, which decides the compute ceiling.
  EpilogueProgram epilogue;  ///< Its tensors are the last ones.
  OutputGrid grid;

  /// The places of the tensors that have this role.
  std::vector<std::size_t> places_of(Role role) const;
  /// The least that must cross the memory bus: every input read once and every output written once.
  std::int64_t moved_bytes() const;
  /// Whether this input may be the memory of its `in_place_output`.
  bool allows_in_place(std::size_t input) const;
};

/// Two places that a call may not give the same memory.
struct Conflict {
  std::size_t output, other;
};

std::vector<Conflict> conflicts_of(const Signature& signature);

}  // namespace warpsmith
