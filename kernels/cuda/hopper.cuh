// Thin wrappers for the Hopper instructions that move data and synchronise.
#pragma once

#include "cuda/ptx.cuh"

struct alignas(64) TileMap {
  u64 opaque[16];
};

/// True in one lane. Unlike a test of the lane's index, it tells the compiler that the branch is uniform.
FUNCTION bool elect_one() {
  u32 elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

/// An mbarrier.
struct Barrier {
  u32 address;

  __device__ void initialise(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals));
  }
  __device__ void arrive() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory");
  }
  /// One arrival from a whole warp. After a branch around `arrive`, ptxas may take all that follows as
  /// divergent, and keep wgmma's descriptors out of the uniform registers.
  __device__ void arrive_for_warp() const {
    asm volatile(
        "{ .reg .pred p; elect.sync _|p, 0xffffffff; @p mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::"r"(
            address)
        : "memory");
  }
  /// Arrives on the same barrier in another block of the cluster.
  __device__ void arrive_in(u32 block) const {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_block(address, block)) : "memory");
  }
  __device__ void arrive_expecting(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }
  /// Waits until the phase of this parity is complete. On a new barrier, parity 1 passes at once.
  __device__ void wait(u32 parity) const {
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
        " @!done bra again; }" ::"r"(address),
        "r"(parity)
        : "memory");
  }
  /// As `wait`, for data that other blocks have sent.
  __device__ void wait_for_cluster(u32 parity) const {
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%0], %1;"
        " @!done bra again; }" ::"r"(address),
        "r"(parity)
        : "memory");
  }
};

FUNCTION void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }
FUNCTION void arrive_at_cluster() { asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory"); }
FUNCTION void wait_for_cluster() { asm volatile("barrier.cluster.wait.aligned;" ::: "memory"); }

/// Writes 16 bytes to another block, and counts them on its barrier. Both addresses are from `in_block`.
FUNCTION void send(u32 to, u32 barrier, u32 first, u32 second, u32 third, u32 fourth) {
  asm volatile(
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%2, %3, %4, %5}, [%1];" ::"r"(
          to),
      "r"(barrier), "r"(first), "r"(second), "r"(third), "r"(fourth)
      : "memory");
}

template <int count>
FUNCTION void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(count));
}
template <int count>
FUNCTION void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(count));
}

FUNCTION void prefetch(const TileMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/// Brings the 128 bytes around an address into the L2. That cache is coherent, so this is safe while an
/// earlier kernel still writes.
FUNCTION void prefetch_line(const u8* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

FUNCTION void load_box(u32 to, const TileMap& map, int column, int row, int batch, Barrier done) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(to),
      "l"(&map), "r"(column), "r"(row), "r"(batch), "r"(done.address)
      : "memory");
}

/// As `load_box`, for a map with four dimensions.
FUNCTION void load_box(u32 to, const TileMap& map, int column, int head, int row, int batch, Barrier done) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to),
      "l"(&map), "r"(column), "r"(head), "r"(row), "r"(batch), "r"(done.address)
      : "memory");
}

/// Writes the box, and signals the barrier, at the same offsets in every block of the mask.
FUNCTION void multicast_box(u32 to, const TileMap& map, int column, int row, int batch, Barrier done,
                            u16 blocks) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
      "l"(&map), "r"(column), "r"(row), "r"(batch), "r"(done.address), "h"(blocks)
      : "memory");
}

/// As `load_box`, for a map that walks over pixels from the one given, and reads each at the two offsets.
FUNCTION void load_pixels(u32 to, const TileMap& map, int channel, int column, int row, int image, u16 across,
                          u16 down, Barrier done) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4, %5}], [%6], {%7, %8};" ::"r"(to),
      "l"(&map), "r"(channel), "r"(column), "r"(row), "r"(image), "r"(done.address), "h"(across), "h"(down)
      : "memory");
}

FUNCTION void multicast_pixels(u32 to, const TileMap& map, int channel, int column, int row, int image,
                               u16 across, u16 down, Barrier done, u16 blocks) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3, %4, %5}], [%6], {%7, %8}, %9;" ::"r"(to),
      "l"(&map), "r"(channel), "r"(column), "r"(row), "r"(image), "r"(done.address), "h"(across), "h"(down),
      "h"(blocks)
      : "memory");
}

/// Makes this thread's ordinary writes to shared memory visible to the copy engine and the tensor cores.
FUNCTION void fence_shared_writes() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/// Starts a store, as a group of its own.
FUNCTION void store_box(const TileMap& map, int column, int row, int batch, u32 from) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];"
      " cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(column), "r"(row), "r"(batch), "r"(from)
      : "memory");
}

/// Waits until all but this thread's last `pending` stores have read their shared memory.
template <int pending>
FUNCTION void wait_for_store_reads() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(pending) : "memory");
}

/// Stores four 8x8 matrices of 16-bit elements. Lane i gives the address of row i % 8 of matrix i / 8.
FUNCTION void store_matrices(u32 address, u32 m0, u32 m1, u32 m2, u32 m3) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(m0),
               "r"(m1), "r"(m2), "r"(m3)
               : "memory");
}

/// Where TMA's swizzle puts a byte of a box whose rows are `span` bytes. The box is 1024-byte aligned, or
/// aligned to eight rows.
template <int span>
FUNCTION u32 swizzled(u32 offset) {
  return offset ^ ((offset >> 7) & (span / 16 - 1)) << 4;
}

/// The bits of wgmma's descriptor that give an operand's layout: strips whose swizzled rows are `span` bytes.
/// The address, in units of 16 bytes, is added to them.
template <int span>
constexpr __device__ u64 matrix_layout(u64 bytes_between_strips) {
  constexpr u64 between_eight_rows = 8 * span / 16;
  constexpr u64 swizzle = span == 128 ? 1 : span == 64 ? 2 : 3;
  return bytes_between_strips / 16 << 16 | between_eight_rows << 32 | swizzle << 62;
}

FUNCTION void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
FUNCTION void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int pending>
FUNCTION void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory");
}

/// Keeps the compiler from moving uses of an accumulator across a wait, or an operand's packing across a
/// fence.
FUNCTION void pin(float& value) { asm volatile("" : "+f"(value)::"memory"); }
FUNCTION void pin(int& value) { asm volatile("" : "+r"(value)::"memory"); }
FUNCTION void pin(u32& value) { asm volatile("" : "+r"(value)::"memory"); }
template <typename Value, int count>
FUNCTION void pin(Value (&values)[count]) {
#pragma unroll
  for (int i = 0; i < count; ++i) pin(values[i]);
}

/// Leaves a value undefined. It costs no instruction, and lets the compiler reuse the register until here.
FUNCTION void forget(float& value) { asm volatile("" : "=f"(value)); }
FUNCTION void forget(u32& value) { asm volatile("" : "=r"(value)); }
template <typename Value, int count>
FUNCTION void forget(Value (&values)[count]) {
#pragma unroll
  for (int i = 0; i < count; ++i) forget(values[i]);
}
