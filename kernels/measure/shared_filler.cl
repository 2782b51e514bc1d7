// Leaves a pattern in all the shared memory that a block can have, for the next kernel to find.
#include "portable/dialect.h"

#ifdef __OPENCL_VERSION__
KERNEL fill_shared(u32 pattern, int count, SHARED_POINTER u32* words) {
#else
KERNEL fill_shared(u32 pattern, int count) {
  extern __shared__ __align__(16) u8 memory[];
  u32* const words = (u32*)memory;
#endif
  for (int i = THREAD_INDEX; i < count; i += BLOCK_THREADS)
    ((volatile SHARED_POINTER u32*)words)[i] = pattern;
}
