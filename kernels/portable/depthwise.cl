// Depthwise convolution, with images in any layout. A thread takes a strip: a few rows of one column of y, in
// one channel, and the window of x under it, which it holds in registers.
//
// Beside portable/gemm.h's macros, the preamble defines:
//   DIRECTION          1 forward, 2 backward-data or 4 backward-weight
//   FILTER_H, STRIDE_H, DILATION_H, PAD_H, and the same for W
//   MULTIPLIER         channels of y for each of x
//   ROWS               of a strip
//   CHANNELS_LAST      1 if neighbouring threads take neighbouring channels, and 0 if columns
//   COLUMNS_ADJACENT   1 if neighbouring columns are neighbours in memory, in both x and y
//   WINDOW_TOP, WINDOW_LEFT, WINDOW_H, WINDOW_W
//                      what a strip reads, from its own position in the tensor that it reads
// In backward-data a strip writes the STRIDE_H by STRIDE_W elements of x for each of its positions, from a
// window of y.
#include "portable/divisor.h"
#include "portable/gemm.h"

#define THREADS 256
#define TAPS (FILTER_H * FILTER_W)

FUNCTION int column_stride(DepthwisePlanes planes) { return COLUMNS_ADJACENT ? 1 : planes.stride_w; }

FUNCTION Sum widen(Input bits) {
#if INTEGER_SUMS
  return decode_integer(A_TYPE, bits);
#else
  return decode(A_TYPE, bits);
#endif
}

FUNCTION Output finished_bits(Sum sum, Coordinates at, const EpilogueMemory* memory) {
#ifdef __CUDA_ARCH__
  if (OUT_TYPE == TYPE_f16) {
    const EpilogueTerms terms = {OUT_TYPE, false, 1, 0};
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(apply(terms, sum, 0, at, memory).value));
    return bits;
  }
#endif
  return (Output)output_bits(finish(sum, at, 0, 1, 0, memory));
}

// Reads zeros outside the plane.
FUNCTION void load_window(Sum* window, int rows, int columns, GLOBAL const Input* tensor,
                          DepthwisePlanes planes, int image, int channel, int top, int left) {
  tensor += image * planes.stride_n + channel * planes.stride_c + (s64)top * planes.stride_h +
            (s64)left * column_stride(planes);
#pragma unroll
  for (int i = 0; i < rows; ++i, tensor += planes.stride_h) {
#pragma unroll
    for (int j = 0; j < columns; ++j) {
      const bool inside = (u32)(top + i) < (u32)planes.height && (u32)(left + j) < (u32)planes.width;
      window[i * columns + j] = widen(inside ? tensor[j * column_stride(planes)] : (Input)0);
    }
  }
}

// The index in x's window of what output `row` of a strip reads through `tap`.
FUNCTION int forward_index(int row, int tap) {
  return (row * STRIDE_H + tap / FILTER_W * DILATION_H) * WINDOW_W + tap % FILTER_W * DILATION_W;
}

#if DIRECTION != 4

#define OUT_ROWS (DIRECTION == 2 ? ROWS * STRIDE_H : ROWS)
#define OUT_COLUMNS (DIRECTION == 2 ? STRIDE_W : 1)

// The same in y's window, for an element of x; negative if the tap falls between y's elements.
FUNCTION int backward_index(int row, int column, int tap) {
  const int down = row + PAD_H - tap / FILTER_W * DILATION_H;
  const int across = column + PAD_W - tap % FILTER_W * DILATION_W;
  if (down % STRIDE_H != 0 || across % STRIDE_W != 0) return -1;
  return (down / STRIDE_H - WINDOW_TOP) * WINDOW_W + across / STRIDE_W - WINDOW_LEFT;
}

KERNEL depthwise(GLOBAL const Input* RESTRICT from, GLOBAL const Input* RESTRICT filter,
                 GLOBAL Output* RESTRICT to, DepthwiseArguments arguments EPILOGUE_PARAMETERS) {
  const EpilogueMemory memory = EPILOGUE_MEMORY;
  int rest = (int)GLOBAL_INDEX;
  if (rest >= arguments.count) return;
  int channel = rest;
  if (CHANNELS_LAST) rest = divide(&channel, arguments.channels);
  int column = rest;
  int strip = divide(&column, arguments.columns);
  int image = divide(&strip, arguments.strips);
  if (!CHANNELS_LAST) {
    channel = image;
    image = divide(&channel, arguments.channels);
  }

  Sum sums[OUT_ROWS * OUT_COLUMNS];
#pragma unroll
  for (int i = 0; i < OUT_ROWS * OUT_COLUMNS; ++i) sums[i] = 0;
#pragma unroll 1
  for (int member = 0; member < (DIRECTION == 2 ? MULTIPLIER : 1); ++member) {
    const int k = DIRECTION == 2 ? channel * MULTIPLIER + member : channel;
    Sum weights[TAPS];
    Sum window[WINDOW_H * WINDOW_W];
#pragma unroll
    for (int tap = 0; tap < TAPS; ++tap) weights[tap] = widen((filter + k * TAPS)[tap]);
    if (DIRECTION == 2) {
      load_window(window, WINDOW_H, WINDOW_W, from, arguments.y, image, k, strip * ROWS + WINDOW_TOP,
                  column + WINDOW_LEFT);
    } else {
      load_window(window, WINDOW_H, WINDOW_W, from, arguments.x, image, k / MULTIPLIER,
                  strip * ROWS * STRIDE_H + WINDOW_TOP, column * STRIDE_W + WINDOW_LEFT);
    }
#pragma unroll
    for (int i = 0; i < OUT_ROWS * OUT_COLUMNS; ++i) {
#pragma unroll
      for (int tap = 0; tap < TAPS; ++tap) {
        const int index =
            DIRECTION == 2 ? backward_index(i / OUT_COLUMNS, i % OUT_COLUMNS, tap) : forward_index(i, tap);
        if (index >= 0) sums[i] += weights[tap] * window[index];
      }
    }
  }

  const DepthwisePlanes planes = DIRECTION == 2 ? arguments.x : arguments.y;
  const int top = strip * OUT_ROWS;
  const int left = column * OUT_COLUMNS;
  to += image * planes.stride_n + channel * planes.stride_c + top * planes.stride_h +
        left * column_stride(planes);
#pragma unroll
  for (int i = 0; i < OUT_ROWS * OUT_COLUMNS; ++i) {
    const s64 pixel =
        ((s64)image * planes.height + top + i / OUT_COLUMNS) * planes.width + left + i % OUT_COLUMNS;
    if (top + i / OUT_COLUMNS < planes.height && left + i % OUT_COLUMNS < planes.width)
      to[i / OUT_COLUMNS * planes.stride_h + i % OUT_COLUMNS * column_stride(planes)] =
          finished_bits(sums[i], coordinates(0, pixel, channel), &memory);
  }
}

#else

#define BLOCK_CHANNELS (CHANNELS_LAST ? 32 : 1)
#define WORKERS (THREADS / BLOCK_CHANNELS)

// A block sums one split of the strips of its channels. `partials` is splits by channels by taps.
KERNEL depthwise(GLOBAL const Input* RESTRICT y, GLOBAL const Input* RESTRICT x,
                 GLOBAL float* RESTRICT partials, DepthwiseArguments arguments) {
  SHARED float shares[TAPS * (THREADS + 1)];
  const int channels = arguments.channels.value;
  const int split = (int)BLOCK_INDEX % arguments.splits;
  const int first_channel = (int)BLOCK_INDEX / arguments.splits * BLOCK_CHANNELS;
  const int k = first_channel + THREAD_INDEX % BLOCK_CHANNELS;

  float sums[TAPS];
#pragma unroll
  for (int tap = 0; tap < TAPS; ++tap) sums[tap] = 0;
  for (s64 index = split * WORKERS + THREAD_INDEX / BLOCK_CHANNELS; index < arguments.count && k < channels;
       index += arguments.splits * WORKERS) {
    int column = (int)index;
    int strip = divide(&column, arguments.columns);
    const int image = divide(&strip, arguments.strips);
    float gradients[ROWS];
    float window[WINDOW_H * WINDOW_W];
    load_window(gradients, ROWS, 1, y, arguments.y, image, k, strip * ROWS, column);
    load_window(window, WINDOW_H, WINDOW_W, x, arguments.x, image, k / MULTIPLIER,
                strip * ROWS * STRIDE_H + WINDOW_TOP, column * STRIDE_W + WINDOW_LEFT);
#pragma unroll
    for (int i = 0; i < ROWS * TAPS; ++i) {
      // A strip can pass the end of y, and the zero there would make a NaN of an infinity in x.
      if (i < TAPS || strip * ROWS + i / TAPS < arguments.y.height)
        sums[i % TAPS] += gradients[i / TAPS] * window[forward_index(i / TAPS, i % TAPS)];
    }
  }
#pragma unroll
  for (int tap = 0; tap < TAPS; ++tap) shares[tap * (THREADS + 1) + THREAD_INDEX] = sums[tap];
  SYNC_BLOCK();

  for (int index = THREAD_INDEX; index < TAPS * BLOCK_CHANNELS; index += THREADS) {
    const int tap = index % TAPS;
    const int own = index / TAPS;
    float total = 0;
#pragma unroll 8
    for (int worker = 0; worker < WORKERS; ++worker)
      total += shares[tap * (THREADS + 1) + worker * BLOCK_CHANNELS + own];
    if (first_channel + own < channels)
      partials[((s64)split * channels + first_channel + own) * TAPS + tap] = total;
  }
}

KERNEL sum_splits(GLOBAL const float* RESTRICT partials, GLOBAL Output* RESTRICT filter,
                  DepthwiseArguments arguments EPILOGUE_PARAMETERS) {
  const EpilogueMemory memory = EPILOGUE_MEMORY;
  const s64 count = (s64)arguments.channels.value * TAPS;
  if (GLOBAL_INDEX >= count) return;
  float total = 0;
#pragma unroll 8
  for (int split = 0; split < arguments.splits; ++split) total += partials[split * count + GLOBAL_INDEX];
  filter[GLOBAL_INDEX] = finished_bits(total, coordinates(0, 0, GLOBAL_INDEX), &memory);
}

#endif
