// The structs that kernels take as parameters, from kernels/params, and what fills their members.
#pragma once

#include <bit>
#include <cstdint>

namespace warpsmith {

#include <params/attention_passes.h>
#include <params/conv_passes.h>
#include <params/conv_products.h>
#include <params/epilogue.h>
#include <params/pieces.h>
#include <params/portable.h>

/// For a `value` from 1 to 2^31.
constexpr Divisor divisor(std::int64_t value) {
  // With 2^shift >= value, rounding 2^(31 + shift) / value up errs too little to change a 31-bit quotient.
  const auto whole = static_cast<std::uint64_t>(value);
  const auto shift = static_cast<std::uint32_t>(std::bit_width(whole - 1));
  return {static_cast<std::uint32_t>(whole),
          static_cast<std::uint32_t>(((std::uint64_t{1} << (31 + shift)) + whole - 1) / whole), shift};
}

/// For a kernel's parameter, once its plan has checked the range.
constexpr std::int32_t to_int(std::int64_t value) { return static_cast<std::int32_t>(value); }

}  // namespace warpsmith
