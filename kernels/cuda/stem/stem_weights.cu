// Backward-weight of a 16-bit image with few channels, with x and y read in place. The generator puts
// `Config` in front of this file.
//
// A block's one tile is the window by 64 filters, and sums over the block's segments, which are its part.
#include "cuda/stem/stem_rows.cuh"

constexpr int fragments = (groups + 7) / 8;

/// The stages' tiles of y, the ring, then a barrier for each stage.
constexpr int ring_at = Config::stages * B::bytes;
constexpr int barriers_at = ring_at + Config::stages * Rows::bytes;
static_assert(barriers_at + 8 * Config::stages <= Config::shared_bytes);

/// A lane's two rows of a fragment are neighbours in the window. This is the first.
FUNCTION int window_element(int fragment) { return 64 * fragment + threadIdx.x / 4 * 2; }

/// `pixels` of the segment lie within y's row. The others' gradients are zeros, but their windows reach into
/// x.
FUNCTION void multiply(float (&sums)[fragments][32], Rows rows, const int (&offsets)[fragments], u32 y,
                       int pixels) {
#pragma unroll
  for (int slice = 0; slice < 4; ++slice) {
    u32 a[fragments][4];
#pragma unroll
    for (int i = 0; i < 2 * fragments; ++i) {
      const int pixel = 16 * slice + i % 2 * 8 + threadIdx.x % 4 * 2;
      const u32 even = rows.pair(pixel, offsets[i / 2]);
      const u32 odd = rows.pair(pixel + 1, offsets[i / 2]);
      const u32 kept = slice < Config::whole_slices || pixel + 1 < pixels ? 3 : pixel < pixels ? 1 : 0;
      a[i / 2][i % 2 * 2] = keep_elements(__byte_perm(even, odd, 0x5410), kept);
      a[i / 2][i % 2 * 2 + 1] = keep_elements(__byte_perm(even, odd, 0x7632), kept);
    }
    pin(a);
    pin(sums);
    wgmma_fence();
#pragma unroll
    for (int f = 0; f < fragments; ++f)
      Config::multiply(sums[f], a[f], B::descriptor(y) + B::offset(0, slice), true);
    wgmma_commit();
    wgmma_wait<1>();
  }
  wgmma_wait<0>();
  pin(sums);
}

/// Stores partial sums, which conv_reduce.cuh finishes. A part has a row for each element of a filter, and a
/// column for each filter.
FUNCTION void store_partial_sums(float* parts, int filters, const float (&sums)[fragments][32]) {
  const int pitch = (filters + 3) / 4 * 4;
  const int first = blockIdx.y * tile_side + threadIdx.x % 4 * 2;
#pragma unroll
  for (int i = 0; i < 2 * fragments; ++i) {
    const int element = filter_element(window_element(i / 2) + i % 2);
    if (element < 0) continue;
    float* const row = parts + ((s64)blockIdx.x * Config::filter_elements + element) * pitch + first;
#pragma unroll
    for (int filter = 0; filter < tile_side; filter += 8) {
      const float* const two = &sums[i / 2][filter / 2 + i % 2 * 2];
      const u32 words[] = {bits_of(two[0]), bits_of(two[1])};
      if (first + filter < pitch) store_global<8>(row + filter, words);
    }
  }
}

extern "C" __global__ void __launch_bounds__(block_threads, Config::resident_blocks)
    stem_weights(const u16* x, const __grid_constant__ TileMap y, float* parts,
                 const __grid_constant__ StemWork work) {
  extern __shared__ __align__(1024) u8 memory[];
  const u32 base = shared_address(memory);
  const auto full = [&](int stage) { return Barrier{base + barriers_at + 8 * stage}; };
  if (threadIdx.x == 0) {
    for (int stage = 0; stage < Config::stages; ++stage) full(stage).initialise(1);
    publish_barriers();
  }
  int offsets[fragments];
#pragma unroll
  for (int f = 0; f < fragments; ++f) {
    // Rows beyond the window are never stored, so they may repeat its last.
    const int element = min(window_element(f), 8 * groups - 2);
    offsets[f] = Rows::offset(element / 8) + element % 8 * 2;
  }
  wait_for_previous_kernel();
  let_next_kernel_start();

  float sums[fragments][32] = {};
  for_segments(
      base + ring_at, x, work,
      [&](int stage, int index) {
        if (threadIdx.x != 0) return;
        const Box box = box_at(work, index);
        full(stage).arrive_expecting(B::bytes);
        load_box(base + stage * B::bytes, y, box.column, box.row, box.batch, full(stage));
      },
      [&](int stage, int index, Rows rows, u32 parity) {
        const int pixels = work.row_pixels - segment_at(work, index).column;
        full(stage).wait(parity);
        multiply(sums, rows, offsets, base + stage * B::bytes, pixels);
      });
  store_partial_sums(parts, work.filters, sums);
}
