// The GEMMs on which a kernel can be checked in place of the one that its caller has.
#include <algorithm>
#include <array>

#include "problem/canonical.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t least_depth = 512;
/// Sizes and pitches change by multiples of this, which keeps their alignment and any partial tile.
constexpr std::int64_t period = 256;

/// `resized` has new sizes. Its rows and matrices get gaps that are aligned as those of `original` are.
Gemm with_gaps_of(const Gemm& original, Gemm resized) {
  const auto place = [](const Matrix& was, const Matrix& is, std::int64_t& pitch, std::int64_t& stride) {
    const auto gap = [](std::int64_t elements) { return (elements % period + period) % period; };
    pitch = is.columns + gap(was.pitch - was.columns);
    stride = was.batch_stride == 0 ? 0 : is.rows * pitch + gap(was.batch_stride - was.rows * was.pitch);
  };
  place(original.a(), resized.a(), resized.lda, resized.stride_a);
  place(original.b(), resized.b(), resized.ldb, resized.stride_b);
  place(original.c(), resized.c(), resized.ldc, resized.stride_c);
  place(original.d(), resized.d(), resized.ldd, resized.stride_d);
  return canonical(resized);
}

}  // namespace

std::vector<Gemm> Gemm::stand_ins() const {
  Gemm tame = with_gaps_of(*this, *this);
  if (epilogue.alpha != 1) tame.epilogue.alpha = 2;
  if (epilogue.beta != 0 && epilogue.beta != 1) tame.epilogue.beta = -2;
  Gemm deep = tame;
  if (deep.k < least_depth) deep.k += least_depth;
  return {with_gaps_of(tame, deep), tame};
}

/// The largest size first.
std::vector<Gemm> Gemm::smaller() const {
  // A batch counts as that many blocks of rows.
  const auto extent = [this](std::int64_t Gemm::* size) {
    return size == &Gemm::batch ? (batch - 1) * period : this->*size;
  };
  std::array sizes{&Gemm::batch, &Gemm::m, &Gemm::n, &Gemm::k};
  std::ranges::stable_sort(sizes, std::greater{}, extent);
  std::vector<Gemm> found;
  for (const auto size : sizes) {
    Gemm half = *this;
    half.*size = halved(this->*size, size == &Gemm::batch ? 2 : size == &Gemm::k ? least_depth : period);
    if (half != *this) found.push_back(with_gaps_of(*this, half));
  }
  return found;
}

}  // namespace warpsmith
