// CUDA's keywords and built-ins for a host compiler. It stands in front of each translated kernel.
#pragma once

#define __device__
#define __global__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __shared__ alignas(16) static
#define __builtin_assume(condition)
#define memcpy __builtin_memcpy
#define fmaf __builtin_fmaf
#define fmaxf __builtin_fmaxf

#define threadIdx emulator::host->thread
#define blockIdx emulator::host->block
#define blockDim emulator::host->block_size
#define gridDim emulator::host->grid_size

namespace warpsmith::emulator {

static Host* host;

template <typename Value>
struct Written {
  Value& place;
};

template <typename Value>
Word to_word(Value value) {
  Word word = 0;
  memcpy(&word, &value, sizeof(value));
  return word;
}
template <typename Value>
Word to_word(Written<Value> operand) {
  return to_word(operand.place);
}
template <typename Value>
void from_word(Value, Word) {}
template <typename Value>
void from_word(Written<Value> operand, Word word) {
  memcpy(&operand.place, &word, sizeof(Value));
}

template <typename... Operands>
void ptx(const char* assembly, Operands... operands) {
  Word words[] = {to_word(operands)..., 0};
  host->execute(assembly, words);
  const Word* word = words;
  (from_word(operands, *word++), ...);
}

template <typename Parameter>
struct Unpacked {
  Parameter value;
  explicit Unpacked(const Argument& argument) { memcpy(&value, argument.bytes, sizeof(value)); }
};

template <typename... Parameters>
bool enter(void (*kernel)(Parameters...), Host* caller, const Argument* arguments, Word count) {
  const Argument* next = arguments;
  if (count != sizeof...(Parameters) || ((next++->size != sizeof(Parameters)) || ...)) return false;
  host = caller;
  // Only braces evaluate their elements in order.
  struct Call {
    Call(void (*function)(Parameters...), Unpacked<Parameters>... given) { function(given.value...); }
  };
  Call{kernel, Unpacked<Parameters>(*arguments++)...};
  return true;
}

}  // namespace warpsmith::emulator

namespace emulator = warpsmith::emulator;

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct alignas(16) float4 {
  float x, y, z, w;
};

template <typename Left, typename Right>
auto min(Left left, Right right) -> decltype(left + right) {
  return left < right ? left : right;
}
template <typename Left, typename Right>
auto max(Left left, Right right) -> decltype(left + right) {
  return left < right ? right : left;
}

inline float fabs(float value) { return __builtin_fabsf(value); }
inline float rint(float value) { return __builtin_rintf(value); }
inline double fabs(double value) { return __builtin_fabs(value); }
inline double rint(double value) { return __builtin_rint(value); }
template <typename Real>
Real exp(Real value) {
  return (Real)__builtin_exp(value);
}
template <typename Real>
Real log(Real value) {
  return (Real)__builtin_log(value);
}
template <typename Real>
Real sqrt(Real value) {
  return (Real)__builtin_sqrt(value);
}
template <typename Real>
Real tanh(Real value) {
  return (Real)__builtin_tanh(value);
}
template <typename Real>
Real erf(Real value) {
  return (Real)__builtin_erf(value);
}
#define fmin __builtin_fmin
#define fmax __builtin_fmax
#define fma __builtin_fma
#define copysign __builtin_copysign
#define isnan __builtin_isnan
#define isinf __builtin_isinf

inline long long __double_as_longlong(double value) { return __builtin_bit_cast(long long, value); }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return ((emulator::Word)high << 32 | low) >> shift % 32;
}
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
/// Only one fiber runs at a time.
inline void atomicMax(unsigned* place, unsigned value) { *place = max(*place, value); }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i)
    result |= (((emulator::Word)high << 32 | low) >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline unsigned __cvta_generic_to_shared(const void* pointer) {
  return emulator::host->shared_address(pointer);
}
inline void __syncthreads() { emulator::ptx("bar.sync 0;"); }
inline void __syncwarp() { emulator::ptx("bar.warp.sync -1;"); }
template <typename Value>
Value __shfl_sync(unsigned, Value value, int lane) {
  emulator::ptx("shfl.sync.idx.b32 %0, %0, %1;", emulator::Written<Value>{value}, lane);
  return value;
}
template <typename Value>
Value __shfl_xor_sync(unsigned mask, Value value, int bits) {
  return __shfl_sync(mask, value, threadIdx.x ^ bits);
}
inline bool __any_sync(unsigned, bool value) {
  emulator::ptx("vote.sync.any.pred %0, %0;", emulator::Written<bool>{value});
  return value;
}
