// Kernels of the kinds that people edit, each with rewrites that are correct. One text builds as OpenCL and
// CUDA.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/element_type.hpp"
#include "base/gpu/launch_shape.hpp"

namespace warpsmith::test {

/// What a buffer holds in the program that the kernel belongs to.
enum class Domain {
  output,    ///< Zeros, which the kernel overwrites or adds to.
  centred,   ///< Normally distributed, with `scale` as the deviation.
  positive,  ///< From a tenth of `scale` to `scale`.
  decades,   ///< Positive, and spread evenly over `scale` decades below 1.
  indices,   ///< Integers below `scale`.
  rising,    ///< Sorted, from 0 to `scale`.
};

struct Operand {
  std::string type;  ///< "const float", "half", ...
  std::string name;
  int count;
  Domain domain;
  double scale = 1;
};

struct Scalar {
  std::string type;  ///< "int" or "float".
  std::string name;
  double value;
};

/// Replaces each first text of the kernel's body with the second.
using Rewrite = std::vector<std::pair<std::string, std::string>>;

struct Subject {
  std::string name;
  int blocks;  ///< Of `subject_block_threads` each.
  std::vector<Operand> operands;
  std::vector<Scalar> scalars;
  /// Every barrier and atomic in it is needed.
  std::string body;
  std::vector<Rewrite> rewrites;
};

inline constexpr int subject_block_threads = 64;
/// What `subject_runner` prints beside each operand.
inline constexpr std::int64_t margin_bytes = 4096;
inline constexpr int data_sets = 5;

inline LaunchShape shape_of(const Subject& subject) {
  return {.grid = {subject.blocks, 1, 1}, .block = {subject_block_threads, 1, 1}, .dimensions = 1};
}

std::vector<Subject> elementwise_subjects();
std::vector<Subject> reducing_subjects();
/// Both.
const std::vector<Subject>& subjects();

ElementType element_type(const Operand& operand);
std::string bytes_of(const Scalar& scalar);

/// The whole source of the kernel `k`, with this body.
std::string source_of(const Subject& subject, const std::string& body);

/// The bytes of each operand, drawn from its domain. Data set 0 is a warm-up, whose first floating-point
/// operand is all zeros.
std::vector<std::string> draw_operands(const Subject& subject, int data_set);

}  // namespace warpsmith::test
