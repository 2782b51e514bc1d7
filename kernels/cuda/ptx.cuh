// Thin wrappers for instructions that every kernel family uses. Shared memory is addressed by 32-bit offsets
// throughout.
#pragma once

#include "portable/dialect.h"

FUNCTION u32 shared_address(const void* pointer) { return (u32)__cvta_generic_to_shared(pointer); }

/// The start of dynamic shared memory.
FUNCTION u32 shared_base() {
  extern __shared__ __align__(1024) u8 memory[];
  return shared_address(memory);
}

/// Programmatic dependent launch: no global memory may be read or written before the wait.
FUNCTION void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
FUNCTION void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// The same offset in another block of the cluster.
FUNCTION u32 in_block(u32 address, u32 block) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
  return address;
}

FUNCTION u32 bits_of(float value) { return __float_as_uint(value); }
FUNCTION u32 bits_of(int value) { return value; }
FUNCTION bool is_finite(float value) { return (bits_of(value) & 0x7f800000) != 0x7f800000; }
FUNCTION void add_bits(float& sum, u32 bits) { sum += __uint_as_float(bits); }
FUNCTION void add_bits(int& sum, u32 bits) { sum = (int)((u32)sum + bits); }

/// Loads 1, 2, 4, 8 or 16 bytes.
template <int bytes>
FUNCTION void load_shared(u32* to, u32 address) {
  if constexpr (bytes == 16) {
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(address)
                 : "memory");
  } else if constexpr (bytes == 8) {
    asm volatile("ld.shared.v2.b32 {%0, %1}, [%2];" : "=r"(to[0]), "=r"(to[1]) : "r"(address) : "memory");
  } else {
    asm volatile("ld.shared.u%2 %0, [%1];" : "=r"(to[0]) : "r"(address), "n"(8 * bytes) : "memory");
  }
}

template <int bytes>
FUNCTION void store_shared(u32 address, u32 bits) {
  asm volatile("st.shared.u%2 [%0], %1;" ::"r"(address), "r"(bits), "n"(8 * bytes) : "memory");
}
FUNCTION void store_shared(u32 address, u32 first, u32 second) {
  asm volatile("st.shared.v2.b32 [%0], {%1, %2};" ::"r"(address), "r"(first), "r"(second) : "memory");
}
FUNCTION void store_shared(u32 address, u32 first, u32 second, u32 third, u32 fourth) {
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(first), "r"(second), "r"(third),
               "r"(fourth)
               : "memory");
}

template <int bytes>
FUNCTION u32 load_element(const u8* from) {
  return bytes == 4 ? *(const u32*)from : bytes == 2 ? *(const u16*)from : *from;
}

/// 16 bytes from their elements.
template <int count>
FUNCTION uint4 joined(const u32 (&elements)[count]) {
  u32 words[4] = {};
#pragma unroll
  for (int i = 0; i < count; ++i) words[4 * i / count] |= elements[i] << 128 / count * i % 32;
  return {words[0], words[1], words[2], words[3]};
}

/// Stores 2, 4, 8 or 16 bytes. Written out, since the compiler may split a plain store into its elements.
template <int bytes>
FUNCTION void store_global(void* to, const u32* from) {
  if constexpr (bytes == 16) {
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(from[0]), "r"(from[1]),
                 "r"(from[2]), "r"(from[3]));
  } else if constexpr (bytes == 8) {
    asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(to), "r"(from[0]), "r"(from[1]));
  } else {
    asm volatile("st.global.u%2 [%0], %1;" ::"l"(to), "r"(from[0]), "n"(8 * bytes));
  }
}

/// Loads four 8x8 matrices of 16-bit elements. Lane i gives the address of row i % 8 of matrix i / 8, and
/// receives pair i % 4 of row i / 4 of each; if `transposed`, of column i / 4.
template <bool transposed>
FUNCTION void load_matrices(u32& m0, u32& m1, u32& m2, u32& m3, u32 address) {
  if constexpr (transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m0), "=r"(m1), "=r"(m2), "=r"(m3)
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m0), "=r"(m1), "=r"(m2), "=r"(m3)
                 : "r"(address)
                 : "memory");
  }
}
