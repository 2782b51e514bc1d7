// The narrow types' values, worked out from their definitions and not as the kernels do it.
#pragma once

#include <bit>
#include <cstdint>

#include "base/precision.hpp"

namespace warpsmith::emulator {

inline float as_float(std::uint64_t bits) { return std::bit_cast<float>(static_cast<std::uint32_t>(bits)); }
inline std::uint32_t as_bits(float value) { return std::bit_cast<std::uint32_t>(value); }

/// The type that an instruction spells so.
InputType ptx_element(std::string_view spelling);

/// The value in the low bits, as the tensor cores read it: they ignore a tf32's last 13 bits.
float value_of(InputType type, std::uint32_t bits);

/// The nearest code of a float of 8 or 16 bits, ties to even. 8-bit ones saturate.
std::uint32_t nearest_code(InputType element, float value);

}  // namespace warpsmith::emulator
