// Combines the parts of an epilogue's reductions, in an order that depends only on the sizes. It follows a
// source that has the program, and is launched again on its own totals until there is one for each element.

#define OR_HAS_MAXIMUM(index, kind, type) || has_maximum(kind)

// It serves one reduction, or two of the same sizes. A block's threads share out the parts of `width`
// elements, and the grid leaves `groups` totals of each.
KERNEL combine_parts(GLOBAL const float* first_parts, GLOBAL float* first_totals, int first_kind,
                     GLOBAL const float* second_parts, GLOBAL float* second_totals, int second_kind,
                     s64 part_stride, s64 element_stride, int parts, int elements, int width, int groups) {
  SHARED Partial shares[COMBINING_THREADS];
  const int across = (elements + width - 1) / width, sharers = COMBINING_THREADS / width;
  const int element = (u32)BLOCK_INDEX % across * width + THREAD_INDEX % width;
  const int group = (u32)BLOCK_INDEX / across % groups;
  const bool is_second = (u32)BLOCK_INDEX / across >= groups;
  // A program that has only sums gets no code for the others.
  const bool has_others = false FOR_EPILOGUE_TENSORS(OR_HAS_MAXIMUM);
  const int kind = !has_others ? KIND_row_sums : is_second ? second_kind : first_kind;
  const int first = group * sharers * PARTS_PER_THREAD + THREAD_INDEX / width;
  const int count = element < elements ? (parts - first + sharers - 1) / sharers : 0;
  GLOBAL const float* from =
      (is_second ? second_parts : first_parts) + element * element_stride + first * part_stride;

#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
  // A thread asks for all its parts before it needs the first.
  float found[PARTS_PER_THREAD];
#pragma unroll
  for (int i = 0; i < PARTS_PER_THREAD; ++i)
    found[i] = i < count ? from[i * sharers * part_stride] : neutral_term(kind);
  Partial own = partial_of(found[0]);
#pragma unroll
  for (int i = 1; i < PARTS_PER_THREAD; ++i) own = merged(kind, own, partial_of(found[i]));
  for (int apart = COMBINING_THREADS / 2; apart >= width; apart /= 2) {
    if (THREAD_INDEX >= apart && THREAD_INDEX < 2 * apart) shares[THREAD_INDEX] = own;
    SYNC_BLOCK();
    if (THREAD_INDEX < apart) own = merged(kind, own, shares[THREAD_INDEX + apart]);
  }
  if (THREAD_INDEX < width && element < elements)
    (is_second ? second_totals : first_totals)[(s64)group * elements + element] = reduced(kind, own);
}
