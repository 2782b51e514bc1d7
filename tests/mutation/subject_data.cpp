// A subject's source and data.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "base/numbers.hpp"
#include "base/text/strings.hpp"
#include "mutation/subjects.hpp"

namespace warpsmith::test {
namespace {

constexpr const char* dialect = R"(
#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define KERNEL __kernel void
#define GLOBAL __global
#define SHARED __local
#define THREAD ((int)get_local_id(0))
#define BLOCK ((int)get_group_id(0))
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_ADD(place, value) atomic_add(&(place), value)
#define LOAD_HALF(from, i) vload_half(i, from)
#define STORE_HALF(to, i, value) vstore_half((float)(value), i, to)
#define COARSE(value) as_float(as_uint((float)(value)) & 0xffff0000u)
#else
#define KERNEL extern "C" __global__ void
#define GLOBAL
#define SHARED __shared__
#define THREAD ((int)threadIdx.x)
#define BLOCK ((int)blockIdx.x)
#define SYNC() __syncthreads()
#define ATOMIC_ADD(place, value) atomicAdd(&(place), value)
#define INFINITY __int_as_float(0x7f800000)
#define COARSE(value) __uint_as_float(__float_as_uint(value) & 0xffff0000u)
typedef unsigned short half;
__device__ float LOAD_HALF(const half* from, int i) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(from[i]));
  return value;
}
__device__ void STORE_HALF(half* to, int i, float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to[i]) : "f"(value)); }
#endif
#define PLAIN_ADD(place, value) ((place) += (value))
)";

double draw(const Operand& operand, std::mt19937& random) {
  const double share = std::uniform_real_distribution<double>()(random);
  switch (operand.domain) {
    case Domain::output:
      return 0;
    case Domain::centred:
      return std::normal_distribution<double>(0, operand.scale)(random);
    case Domain::positive:
      return operand.scale * (0.1 + 0.9 * share);
    case Domain::decades:
      return std::pow(10, -operand.scale * share);
    case Domain::indices:
      return std::floor(operand.scale * share);
    case Domain::rising:
      return operand.scale * share;
  }
  return 0;
}

}  // namespace

const std::vector<Subject>& subjects() {
  static const std::vector<Subject> all = [] {
    std::vector<Subject> both = elementwise_subjects();
    std::ranges::move(reducing_subjects(), std::back_inserter(both));
    return both;
  }();
  return all;
}

ElementType element_type(const Operand& operand) {
  return operand.type.ends_with("float")    ? ElementType::f32
         : operand.type.ends_with("double") ? ElementType::f64
         : operand.type.ends_with("half")   ? ElementType::f16
                                            : ElementType::i32;
}

std::string source_of(const Subject& subject, const std::string& body) {
  std::vector<std::string> parameters;
  parameters.reserve(subject.operands.size() + subject.scalars.size());
  for (const Operand& operand : subject.operands)
    parameters.push_back(fmt::format("GLOBAL {}* {}", operand.type, operand.name));
  for (const Scalar& scalar : subject.scalars) parameters.push_back(scalar.type + " " + scalar.name);
  return fmt::format("{}KERNEL k({}) {{\n  const int t = THREAD, b = BLOCK, i = {} * b + t;{}}}\n", dialect,
                     join(parameters, ", "), subject_block_threads, body);
}

std::vector<std::string> draw_operands(const Subject& subject, int data_set) {
  std::mt19937 random(data_set);
  bool is_blank = data_set == 0;
  std::vector<std::string> all;
  for (const Operand& operand : subject.operands) {
    std::vector<double> values(operand.count);
    std::ranges::generate(values, [&] { return draw(operand, random); });
    if (operand.domain == Domain::rising) std::ranges::sort(values);
    const ElementType type = element_type(operand);
    if (!is_integer(type) && std::exchange(is_blank, false)) std::ranges::fill(values, 0);
    store_numbers(type, values.data(), all.emplace_back(values.size() * size_bytes(type), '\0').data(),
                  operand.count);
  }
  return all;
}

std::string bytes_of(const Scalar& scalar) {
  std::string bytes(4, '\0');
  store_numbers(scalar.type == "int" ? ElementType::i32 : ElementType::f32, &scalar.value, bytes.data(), 1);
  return bytes;
}

}  // namespace warpsmith::test
