// Adds up the parts of an epilogue's row or column sums, in an order that depends only on the sizes. It
// follows a source that has the program, and is launched again on its own totals until there is one for each
// element.

// It serves one sum, or two of the same sizes. A block has 256 threads, which leave `groups` totals of each
// element.
KERNEL add_parts(GLOBAL const float* first_parts, GLOBAL float* first_totals,
                 GLOBAL const float* second_parts, GLOBAL float* second_totals, s64 part_stride,
                 s64 element_stride, int parts, int elements) {
  SHARED float shares[256];
  const int across = (elements + SUMMED_ELEMENTS - 1) / SUMMED_ELEMENTS;
  const int groups = (parts + SUMMED_PARTS - 1) / SUMMED_PARTS;
  const int element = (u32)BLOCK_INDEX % across * SUMMED_ELEMENTS + THREAD_INDEX % SUMMED_ELEMENTS;
  const int group = (u32)BLOCK_INDEX / across % groups;
  const bool is_second = (u32)BLOCK_INDEX / across >= groups;
  GLOBAL const float* from = (is_second ? second_parts : first_parts) + element * element_stride;

#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
  float sum = 0;
#pragma unroll
  for (int i = 0; i < SUMMED_PARTS; i += 256 / SUMMED_ELEMENTS) {
    const int part = group * SUMMED_PARTS + i + THREAD_INDEX / SUMMED_ELEMENTS;
    sum += part < parts && element < elements ? from[part * part_stride] : 0;
  }
  shares[THREAD_INDEX] = sum;
  SYNC_BLOCK();
  if (THREAD_INDEX >= SUMMED_ELEMENTS || element >= elements) return;
  for (int other = THREAD_INDEX + SUMMED_ELEMENTS; other < 256; other += SUMMED_ELEMENTS)
    sum += shares[other];
  (is_second ? second_totals : first_totals)[(s64)group * elements + element] = sum;
}
