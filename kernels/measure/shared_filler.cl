// Leaves a pattern in all the shared memory that a block can have, for the next kernel to find.
#include "portable/dialect.h"

#ifdef __OPENCL_VERSION__
// Each thread of a CPU's driver has shared memory of its own, and one that wakes first could take every
// block. So a block waits, for some tens of milliseconds at most, until `awaited` blocks have started in all.
KERNEL fill_shared(u32 pattern, int count, SHARED_POINTER u32* words, volatile GLOBAL int* started,
                   int awaited) {
  if (awaited > 0) atomic_inc(started);
  for (int turn = 0; turn < 1 << 27 && *started < awaited; ++turn) continue;
#else
KERNEL fill_shared(u32 pattern, int count) {
  extern __shared__ __align__(16) u8 memory[];
  u32* const words = (u32*)memory;
#endif
  for (int i = THREAD_INDEX; i < count; i += BLOCK_THREADS)
    ((volatile SHARED_POINTER u32*)words)[i] = pattern;
}
