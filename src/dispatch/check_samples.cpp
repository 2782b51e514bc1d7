#include "dispatch/check_samples.hpp"

#include <algorithm>
#include <optional>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "generate/generator.hpp"
#include "problem/canonical.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t quick_bytes = 128 * mebibyte;
constexpr std::int64_t quick_flops = std::int64_t{1} << 34;
constexpr std::int64_t least_depth = 512;
/// Sizes and pitches change by multiples of this, which keeps their alignment and any partial tile.
constexpr std::int64_t period = 256;

/// About half, and never less than `unit`.
std::int64_t halved(std::int64_t size, std::int64_t unit) {
  return size < 2 * unit ? size : size / unit / 2 * unit + size % unit;
}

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
  return resized;
}

/// The preferred one first.
std::vector<Problem> stand_ins(const Gemm& gemm) {
  Gemm tame = with_gaps_of(gemm, gemm);
  if (tame.alpha != 1) tame.alpha = 2;
  if (tame.beta != 0 && tame.beta != 1) tame.beta = -2;
  Gemm deep = tame;
  if (deep.k < least_depth) deep.k += least_depth;
  return {Problem{with_gaps_of(tame, deep)}, Problem{tame}};
}

std::vector<Problem> stand_ins(const Conv& /*conv*/) { return {}; }

/// Each with one size halved, the largest first.
std::vector<Problem> smaller(const Gemm& gemm) {
  // A batch counts as that many blocks of rows.
  const auto extent = [&](std::int64_t Gemm::* size) {
    return size == &Gemm::batch ? (gemm.batch - 1) * period : gemm.*size;
  };
  std::array sizes{&Gemm::batch, &Gemm::m, &Gemm::n, &Gemm::k};
  std::ranges::stable_sort(sizes, std::greater{}, extent);
  std::vector<Problem> found;
  for (const auto size : sizes) {
    Gemm half = gemm;
    half.*size = halved(gemm.*size, size == &Gemm::batch ? 2 : size == &Gemm::k ? least_depth : period);
    if (half != gemm) found.push_back({with_gaps_of(gemm, half)});
  }
  return found;
}

/// The batch goes first, and then the height and the width, which some kernels have compiled in.
std::vector<Problem> smaller(const Conv& conv) {
  std::vector<Problem> found;
  const auto add = [&](const Conv& half) {
    if (half != conv) found.push_back({half});
  };
  Conv half = conv;
  half.n = halved(conv.n, 2);
  add(half);
  for (const auto axis : {&Conv::h, &Conv::w}) {
    half = conv;
    (half.*axis).input = halved((conv.*axis).input, 64);
    add(half);
  }
  return found;
}

/// The first of `problems` that the kernel of `plan` runs.
std::optional<CheckSample> first_on_kernel(const std::vector<Problem>& problems, const KernelPlan& plan,
                                           const DeviceInfo& device) {
  for (const Problem& problem : problems) {
    try {
      Problem valid =
          std::visit([](const auto& each) { return Problem{canonical(each)}; }, problem.operation);
      KernelPlan other = plan_problem(valid, device, plan.config);
      if (other.source.text == plan.source.text && other.source.options == plan.source.options)
        return CheckSample{std::move(valid), std::move(other)};
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unsupported && error.kind() != ErrorKind::bad_input) throw;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<CheckSample> check_samples(const Problem& problem, const KernelPlan& plan,
                                       const DeviceInfo& device) {
  std::optional<CheckSample> next = first_on_kernel(
      std::visit([](const auto& each) { return stand_ins(each); }, problem.operation), plan, device);
  if (!next) next = CheckSample{problem, plan};
  std::vector<CheckSample> samples;
  while (next) {
    if (!samples.empty()) {
      const Problem& larger = samples.back().problem;
      if (moved_bytes(larger) > quick_bytes || flops(larger) > quick_flops) samples.pop_back();
    }
    const Problem& last = samples.emplace_back(std::move(*next)).problem;
    next = first_on_kernel(std::visit([](const auto& each) { return smaller(each); }, last.operation), plan,
                           device);
  }
  return samples;
}

}  // namespace warpsmith
