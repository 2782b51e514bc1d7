#include "generate/core/repack.hpp"

#include <algorithm>
#include <bit>

#include "base/arithmetic.hpp"
#include "generate/core/cuda_source.hpp"
#include "generate/core/params.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t block_threads = 256;
constexpr std::int64_t thread_chunks = 4;
constexpr std::int64_t chunk_bytes = 16;

std::int64_t distinct_matrices(const Matrix& matrix) { return matrix.batch_stride == 0 ? 1 : matrix.batch; }

RepackJob job_for(const Feed& feed) {
  const Matrix& from = feed.given;
  const Matrix to = feed.matrix();
  const std::int64_t bytes = size_bytes(from.type);
  const bool transposes = feed.repack == Repack::transposing;
  const auto row_chunks = static_cast<std::uint64_t>(ceil_div(from.columns * bytes, chunk_bytes));
  const std::uint64_t lanes =
      transposes ? (bytes == 1 ? 8 : 16) : std::min<std::uint64_t>(32, std::bit_ceil(row_chunks));
  const std::int64_t across =
      ceil_div(static_cast<std::int64_t>(row_chunks), static_cast<std::int64_t>(lanes));
  const std::int64_t down =
      ceil_div(from.rows, block_threads / static_cast<std::int64_t>(lanes) * thread_chunks);
  return {.pitch = from.pitch * bytes,
          .batch_stride = from.batch_stride * bytes,
          .span = from.span_bytes(),
          .to_pitch = to.pitch * bytes,
          .to_batch_stride = to.batch_stride * bytes,
          .row_bytes = from.columns * bytes,
          .rows = static_cast<std::int32_t>(from.rows),
          .tiles_across = static_cast<std::uint32_t>(across),
          .tiles_down = static_cast<std::uint32_t>(down),
          .tiles = static_cast<std::uint32_t>(across * down * distinct_matrices(from)),
          .lanes_log2 = std::countr_zero(lanes),
          .transposes = transposes ? 1 : 0};
}

}  // namespace

std::int64_t Feed::elements() const { return distinct_matrices(given) * given.rows * given.columns; }

Matrix Feed::matrix() const {
  if (repack == Repack::none) return given;
  Matrix copy = given;
  if (repack == Repack::transposing) std::swap(copy.rows, copy.columns);
  // A box's row then lies in one line of the cache.
  const std::int64_t row_bytes = copy.columns * size_bytes(copy.type);
  copy.pitch = round_up(row_bytes, row_bytes < 128 ? chunk_bytes : 128) / size_bytes(copy.type);
  copy.batch_stride = given.batch_stride == 0 ? 0 : copy.rows * copy.pitch;
  return copy;
}

std::int64_t Feed::workspace_bytes() const {
  if (repack == Repack::none) return 0;
  const Matrix copy = matrix();
  return distinct_matrices(copy) * copy.rows * copy.pitch * size_bytes(copy.type);
}

Feed feed_of(const Gemm& gemm, GemmOperand operand) {
  return operand == operand_a ? Feed{operand, gemm.a(), !gemm.trans_a}
                              : Feed{operand, gemm.b(), gemm.trans_b};
}

bool has_aligned_rows(const Matrix& matrix, int bytes) {
  const auto fits = [&](std::int64_t stride) {
    return stride < std::int64_t{1} << 37 && stride * size_bytes(matrix.type) % bytes == 0;
  };
  return (matrix.rows == 1 || fits(matrix.pitch)) && (matrix.batch == 1 || fits(matrix.batch_stride));
}

std::array<Place, 2> plan_repack(const std::array<Feed, 2>& feeds, const DeviceInfo& device,
                                 KernelPlan& plan) {
  std::array<Place, 2> places;
  // The carve-out is the main kernel's, so that the two can share an SM.
  PlannedLaunch launch{"repack",
                       {.grid = {0, 1, 1},
                        .block = {block_threads, 1, 1},
                        .overlaps_previous = cuda_capability(device) >= 90,
                        .carveout_percent = 100},
                       {}};
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    const bool copies = feeds[i].repack != Repack::none;
    const RepackJob job = copies ? job_for(feeds[i]) : RepackJob{};
    places[i] = copies ? plan.reserve(feeds[i].workspace_bytes()) : Place{feeds[i].operand};
    launch.shape.grid[0] += job.tiles;
    launch.arguments.insert(launch.arguments.end(), {Place{feeds[i].operand}, places[i], by_value(job)});
  }
  if (launch.shape.grid[0] > 0) plan.launches.push_back(std::move(launch));
  return places;
}

}  // namespace warpsmith
