// A forward NHWC convolution for CPUs: the blocked product, where a row of A is one output pixel's window,
// packed straight from the image. The batch is the groups.
#include "opencl/cpu_pack.h"

typedef struct {
  GLOBAL const Input* x;
  s64 group_offset, first_pixel;
  CpuWindows conv;
} Rows;

FUNCTION Rows rows_from(Rows a, s64 batch_offset, s64 row) {
  a.group_offset += batch_offset;
  a.first_pixel += row;
  return a;
}

// Both of these write up to a vector too far, over what is packed next or into the row's padding.
FUNCTION void put_zeros(GLOBAL float* to, int count) {
  for (int i = 0; i < count; i += LANES) VECTOR_OF(vstore)((Real)0, 0, to + i);
}

FUNCTION void put_inputs(GLOBAL float* to, const Rows* a, s64 offset, int count, s64 ahead) {
  for (int i = 0; i < count; i += LANES) {
    PREFETCH(a->x + offset + i + ahead);
    const Word bits = load_input(a->x + offset + i, at_most(LANES, a->conv.elements - offset - i));
    VECTOR_OF(vstore)(decode(A_TYPE, bits), 0, to + i);
  }
}

OUT_OF_LINE void pack_rows(GLOBAL float* panels, const Rows* a, int top, s64 k, int rows, int depth) {
  const CpuWindows conv = a->conv;
  const s64 pixel = a->first_pixel + top;
  s64 q = pixel % conv.out_width;
  s64 p = pixel / conv.out_width % conv.out_height;
  s64 image = pixel / conv.out_width / conv.out_height;
  const s64 first_run = k / conv.run_length;
  const s64 first_r = first_run / conv.runs_per_row;
  // About where the next panel will read.
  const s64 ahead = TILE_ROWS * conv.stride_w * conv.channels;
  for (int row = 0; row < rows; ++row) {
    GLOBAL float* to = panels + row * A_ROW_STEP;
    s64 r = first_r;
    s64 s = first_run - first_r * conv.runs_per_row;
    s64 skipped = k - first_run * conv.run_length;
    for (int left = depth; left > 0; skipped = 0) {
      const int count = at_most(left, conv.run_length - skipped);
      const s64 h = p * conv.stride_h - conv.pad_h + r * conv.dilation_h;
      const s64 w = q * conv.stride_w - conv.pad_w + s * conv.dilation_w;
      const s64 within_row = w * conv.channels + a->group_offset + skipped;
      const s64 room = h >= 0 && h < conv.height ? conv.width * conv.channels - within_row : 0;
      const int end = (int)clamp(room, 0L, (s64)count);
      const int begin = (int)clamp(-within_row, 0L, (s64)end);
      put_zeros(to, begin);
      put_inputs(to + begin, a, (image * conv.height + h) * conv.width * conv.channels + within_row + begin,
                 end - begin, ahead);
      put_zeros(to + end, count - end);
      to += count;
      left -= count;
      if (++s == conv.runs_per_row) s = 0, ++r;
    }
    if (++q == conv.out_width) q = 0, ++p;
    if (p == conv.out_height) p = 0, ++image;
  }
}

// Packing already asks for the next panel.
FUNCTION void prefetch_row(const Rows* a, int row, s64 k, int depth) {}

FUNCTION Coordinates output_coordinates(GemmArguments gemm, s64 group, s64 pixel, s64 filter) {
  return coordinates(0, pixel, group * gemm.n + filter);
}

#include "opencl/cpu_blocks.h"

KERNEL __attribute__((reqd_work_group_size(1, 1, 1))) cpu_conv(GLOBAL const Input* x, GLOBAL const Input* w,
                                                               GLOBAL Output* y, GemmArguments gemm,
                                                               GLOBAL float* workspace, CpuBlocking block,
                                                               CpuWindows conv EPILOGUE_PARAMETERS) {
  const EpilogueMemory memory = EPILOGUE_MEMORY;
  const Rows rows = {x, 0, 0, conv};
  compute_blocks(rows, w, y, y, gemm, workspace, block, &memory);
}
