// Forward convolution of a 16-bit image with few channels, read and written in place. The generator puts
// `Config` in front of this file.
//
// A tile is a segment by 64 filters, and sums over the window. The block keeps those filters in shared
// memory, and each lane loads its own elements of the windows. The blocks that share an SM hide each other's
// waits.
#include "cuda/stem/stem_rows.cuh"
#include "gpu/output.cuh"

constexpr int slices = (groups + 1) / 2;
/// Then a lane's two pixels are neighbours, and a word of y.
constexpr bool interleaved = !Config::y_channels_last;

/// The filters, two tiles of y, then the ring.
constexpr int staging_at = (slices + 3) / 4 * B::bytes;
constexpr int ring_at = staging_at + 2 * B::bytes;
static_assert(ring_at + Config::stages * Rows::bytes <= Config::shared_bytes);

/// In the order of the window's elements.
FUNCTION void load_filters(u32 to, const u16* w, int filters) {
  const int first = blockIdx.y * tile_side;
#pragma unroll 1
  for (int index = threadIdx.x; index < 16 * slices; index += block_threads) {
    const int element = filter_element(index);
#pragma unroll 1
    for (int filter = 0; filter < tile_side; filter += 32) {
      u32 bits[32];
#pragma unroll
      for (int i = 0; i < 32; ++i) {
        const int k = first + filter + i;
        bits[i] = element >= 0 && k < filters ? w[k * Config::filter_elements + element] : 0;
      }
#pragma unroll
      for (int i = 0; i < 32; ++i)
        store_shared<2>(to + index / 64 * B::bytes + swizzled<128>(128 * (filter + i) + index % 64 * 2),
                        bits[i]);
    }
  }
  fence_shared_writes();
}

/// A bit for each element of a group that the filter has a weight for.
constexpr __device__ u32 weighted_elements(int group) {
  u32 bits = 0;
  for (int i = 0; i < 8; ++i) bits |= filter_element(8 * group + i) >= 0 ? 1 << i : 0;
  return bits;
}

/// Loads this lane's pair of each group from `group` on, for its two pixels.
template <int group = 0>
FUNCTION void load_windows(u32 (&a)[slices][4], Rows rows) {
  constexpr u32 weighted = weighted_elements(group);
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int pixel = threadIdx.x / 32 * 16 + position_of<interleaved>(lane / 4 + 8 * half);
    u32& pair = a[group / 2][group % 2 * 2 + half];
    pair = weighted != 0 ? rows.pair(pixel, Rows::offset(group) + lane % 4 * 4) : 0;
    if constexpr (weighted != 0xff) pair = keep_elements(pair, weighted >> lane % 4 * 2);
  }
  if constexpr (group + 1 < 2 * slices) load_windows<group + 1>(a, rows);
}

FUNCTION void multiply(float (&sums)[32], Rows rows, u32 filters) {
  u32 a[slices][4];
  load_windows(a, rows);
  pin(a);
  wgmma_fence();
#pragma unroll
  for (int slice = 0; slice < slices; ++slice)
    Config::multiply(sums, a[slice], B::descriptor(filters + slice / 4 * B::bytes) + B::offset(0, slice % 4),
                     slice > 0);
  wgmma_commit();
  wgmma_wait<0>();
  pin(sums);
}

/// As TMA then reads them. `first_pixel` is the segment's, among all of y's, and
/// its row has `pixels_left` from there on.
FUNCTION void stage_sums(u32 tile, const float (&sums)[32], s64 first_pixel, int pixels_left,
                         const EpilogueMemory& epilogue) {
  using Out = Epilogue<Config>;
  const int lane = threadIdx.x % 32;
  const int pixel = threadIdx.x / 32 * 16;
#pragma unroll
  for (int filter = 0; filter < tile_side; filter += 16) {
    Finished eight[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int along = pixel + sum_row<interleaved>(i);
      const s64 row = along < pixels_left ? first_pixel + along : -1;
      const int column = blockIdx.y * tile_side + filter + sum_column(i);
      eight[i] = Out::finish(sums[filter / 2 + i], {0, row, column}, epilogue);
    }
    if constexpr (Config::y_channels_last) {
      store_matrices(tile + swizzled<128>(128 * (pixel + lane % 16) + 2 * filter + lane / 16 * 16),
                     Out::pack(eight[0], eight[1]), Out::pack(eight[2], eight[3]),
                     Out::pack(eight[4], eight[5]), Out::pack(eight[6], eight[7]));
    } else {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int row = filter + i / 2 * 8 + lane % 4 * 2 + i % 2;
        const int first = i / 2 * 4 + i % 2;
        store_shared<4>(tile + swizzled<128>(128 * row + 2 * pixel + lane / 4 * 4),
                        Out::pack(eight[first], eight[first + 2]));
      }
    }
  }
  fence_shared_writes();
}

extern "C" __global__ void __launch_bounds__(block_threads, Config::resident_blocks)
    stem_conv(const u16* x, const u16* w, const __grid_constant__ TileMap y,
              const __grid_constant__ StemWork work EPILOGUE_PARAMETERS) {
  const EpilogueMemory epilogue = EPILOGUE_MEMORY;
  extern __shared__ __align__(1024) u8 memory[];
  const u32 base = shared_address(memory);
  wait_for_previous_kernel();
  let_next_kernel_start();
  load_filters(base, w, work.filters);
  u32 buffer = 0;
  for_segments(
      base + ring_at, x, work, [](int, int) {},
      [&](int, int index, Rows rows, u32) {
        float sums[32];
        multiply(sums, rows, base);
        const u32 tile = base + staging_at + buffer;
        buffer ^= B::bytes;
        const Segment at = segment_at(work, index);
        stage_sums(tile, sums, ((s64)at.image * work.rows.value + at.row) * work.row_pixels + at.column,
                   work.row_pixels - at.column, epilogue);
        __syncthreads();
        if (threadIdx.x != 0) return;
        const Box box = box_at(work, index);
        store_box(y, box.column, box.row, box.batch, tile);
        // The next segment's barrier then tells the block that the other tile is free.
        wait_for_store_reads<1>();
      });
  if (threadIdx.x == 0) wait_for_store_reads<0>();
}
