// A convolution's tensor on its way through a repack.
#pragma once

#include "generate/core/repack.hpp"
#include "problem/conv/conv_operands.hpp"

namespace warpsmith {

/// A tensor as it lies: pixels by channels, or for each image, channels by pixels. It is not CHWN.
Matrix as_matrix(const ConvTensor& tensor);

/// What a kernel reads, given a feed of that matrix which leaves it channels-last.
ConvTensor as_fed(const ConvTensor& tensor, const Feed& feed);

}  // namespace warpsmith
