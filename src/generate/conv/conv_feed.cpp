#include "generate/conv/conv_feed.hpp"

namespace warpsmith {

Matrix as_matrix(const ConvTensor& tensor) {
  const std::int64_t plane = tensor.h * tensor.w;
  if (tensor.layout == ConvLayout::nhwc) return {tensor.type, 1, tensor.n * plane, tensor.c, tensor.c, 0};
  return {tensor.type, tensor.n, tensor.c, plane, plane, tensor.c * plane};
}

ConvTensor as_fed(const ConvTensor& tensor, const Feed& feed) {
  const std::int64_t pitch = feed.matrix().pitch;
  return {tensor.type, ConvLayout::nhwc, tensor.n, tensor.c, tensor.h, tensor.w, tensor.h * tensor.w * pitch,
          1,           tensor.w * pitch, pitch};
}

}  // namespace warpsmith
