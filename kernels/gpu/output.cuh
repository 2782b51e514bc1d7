// From sums of products to the bits of D. Like every file in this folder, it follows the runtime's
// primitives: cuda/ptx.cuh or hip/primitives.cuh.
#pragma once

#include "gpu/pairs.cuh"
#include "params/product.h"
#include "portable/epilogue.h"

/// The epilogue of a configuration, and the ways to round its elements for a store.
template <typename Config>
struct Epilogue {
  using Bits = typename Config::OutBits;
  static constexpr int type = Config::out_type;

  /// `c` and `output` are needed only by a configuration that scales, or that reads C.
  static __device__ Finished finish(float sum, Coordinates at, const EpilogueMemory& memory, u32 c = 0,
                                    const Output& output = {}) {
    return apply(terms(output), sum, c, at, &memory);
  }
  static __device__ FinishedInteger finish(int sum, Coordinates at, const EpilogueMemory& memory, u32 c = 0,
                                           const Output& output = {}) {
    return apply_to_integer(terms(output), sum, c, at, &memory);
  }
  using Element = decltype(finish(typename Config::Sum(), {}, {}));

  /// Two elements of 8 or 16 bits.
  static __device__ u32 pack(Finished first, Finished second) {
    return pack_pair<type>(first.value, second.value);
  }
  static __device__ u32 pack(FinishedInteger first, FinishedInteger second) {
    return join_pair<type>(first.bits, second.bits);
  }

  static __device__ Bits narrow(Finished element) {
    if constexpr (sizeof(Bits) == 4) {
      return encode(type, element.value);
    } else {
      return (Bits)pack(element, Finished{});
    }
  }
  static __device__ Bits narrow(FinishedInteger element) { return (Bits)element.bits; }

  static __device__ EpilogueTerms terms(const Output& output) {
    return {type, Config::reads_c, Config::scales ? output.alpha : 1, Config::reads_c ? output.beta : 0};
  }
};

/// Stands in for the epilogue where a kernel writes partial sums to the workspace, as they are. The pass that
/// adds them up applies the epilogue.
template <typename Config>
struct PartialSums {
  using Bits = u32;
  struct Element {
    typename Config::Sum sum;
  };

  static __device__ Element finish(typename Config::Sum sum, Coordinates, const EpilogueMemory&, u32 = 0,
                                   const Output& = {}) {
    return {sum};
  }
  static __device__ Bits narrow(Element element) {
    Bits bits;
    memcpy(&bits, &element.sum, sizeof(bits));
    return bits;
  }
};

/// What a convolution's product stores through: backward-weight's sums are partial.
template <typename Config, bool partial = Config::sums_pixels>
struct ConvOutput : Epilogue<Config> {};
template <typename Config>
struct ConvOutput<Config, true> : PartialSums<Config> {};

/// Four neighbours as one store. `Out` is the `Epilogue` or the `PartialSums` that made them.
template <typename Out>
FUNCTION void store_four(typename Out::Bits* to, const typename Out::Element (&elements)[4]) {
  u32 words[4];
  if constexpr (sizeof(*to) == 4) {
#pragma unroll
    for (int i = 0; i < 4; ++i) words[i] = Out::narrow(elements[i]);
  } else {
    words[0] = Out::pack(elements[0], elements[1]);
    words[1] = Out::pack(elements[2], elements[3]);
    if constexpr (sizeof(*to) == 1) words[0] |= words[1] << 16;
  }
  store_global<4 * sizeof(*to)>(to, words);
}
