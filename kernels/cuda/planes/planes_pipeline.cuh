// A block of a product on Hopper's tensor cores whose first operand is gathered from slabs into registers.
// Each lane loads its own elements, so no alignment, stride or tap needs a copy in global memory.
//
// The second operand passes through the GEMM's ring, in which the first takes no room. The producer's other
// three warps fill the slabs.
//
// A `Reader` follows a tile's slices through the slabs. It has:
//   start()               waits for the first slab, and goes to the first slice
//   go_to(slice, exists)  goes to the next, which is this one of its step; after the last, to any old one
//   load(fragment, slice) starts the loads of the slice that it is at
//   take(to, fragment)    packs the loads of the slice before
#pragma once

#include "cuda/planes/planes_slab.cuh"

/// Overwrites `sums` as `multiply_tile` does. Each fragment is loaded a slice ahead, just after a product has
/// started, so that the tensor cores wait neither for the loads nor for their data.
template <typename Reader, typename Started>
FUNCTION void multiply_slabs(Sums& sums, Shared shared, RingPosition& ring, SlabRing& slabs, Reader& reader,
                             int steps, Started all_started) {
  __builtin_assume(steps > 0);
  int previous_stage = 0;
  reader.start();
#pragma unroll
  for (int f = 0; f < fragments; ++f) reader.load(f, 0);
#pragma unroll 1
  for (int step = 0; step < steps; ++step, ring.advance()) {
    shared.full(ring.stage).wait(ring.parity);
    const u64 b = B::descriptor(shared.b(ring.stage));
#pragma unroll
    for (int slice = 0; slice < slices; ++slice) {
      const int next = (slice + 1) % slices;
      reader.go_to(next, next > 0 || step + 1 < steps);
#pragma unroll
      for (int f = 0; f < fragments; ++f) {
        u32 a[4];
        reader.take(a, f);
        pin(a);
        pin(sums[f]);
        wgmma_fence();
        Config::multiply(sums[f], a, b + B::offset(0, slice), step > 0 || slice > 0);
        if (f == fragments - 1) wgmma_commit();
        reader.load(f, next);
      }
      // Leaving two groups running would make ptxas serialise the products of some configurations.
      wgmma_wait<1>();
      if (slice == 0 && step > 0) shared.release(previous_stage);
    }
    previous_stage = ring.stage;
  }
  slabs.release();
  all_started();
  wgmma_wait<0>();
  shared.release(previous_stage);
  pin(sums);
}

/// `source` is as the GEMM's pipeline takes it. `fill` is called with the slabs for each visit, and `consume`
/// once with both rings.
template <typename Source, typename Fill, typename Consume>
FUNCTION void run_slab_block(const Source& source, Fill fill, Consume consume) {
  extern __shared__ __align__(1024) u8 memory[];
  const Shared shared{shared_address(memory)};
  SlabRing slabs{{}, shared.base};
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);

  slabs.initialise_barriers();
  shared.initialise_barriers(warp);
  __syncthreads();
  if constexpr (cluster_blocks > 1) {
    arrive_at_cluster();
    wait_for_cluster();
  }

  if (warp >= consumer_warps) {
    shrink_registers<56>();
    if (warp > consumer_warps) {
      wait_for_previous_kernel();
      for (Visit visit{source.order(), 1}; !visit.done(); visit.advance()) fill(slabs, visit.tile());
      commit_copies();
      wait_for_copies<0>();
    } else if (elect_one()) {
      produce(shared, source);
    }
  } else {
    // Nothing is written until data has arrived, so only the producers wait for the previous kernel.
    grow_registers<224>();
    consume(shared, slabs, warp);
  }
}
