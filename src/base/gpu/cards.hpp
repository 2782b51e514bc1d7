// The cards whose matrix units are slower than those of their architecture.
#pragma once

#include <string_view>

#include "base/precision.hpp"

namespace warpsmith {

/// The part of its architecture's matrix rate that the card of this name has, with sums of 32 bits.
double matrix_rate_share(std::string_view card, InputType type);

}  // namespace warpsmith
