// mbarriers, clusters and TMA. A copy is complete as soon as it has been started.
#include <cstring>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "emulator/machine.hpp"
#include "emulator/numbers.hpp"

namespace warpsmith::emulator {
namespace {

Word in_block(Word address, Word rank) {
  return address % (Word{1} << Machine::rank_shift) | (rank + 1) << Machine::rank_shift;
}

/// An mbarrier's eight bytes.
struct Barrier {
  std::uint16_t expected, pending : 15, phase : 1;
  std::int32_t bytes;
};

Word& barrier_word(const Thread& thread, Word address) {
  return *reinterpret_cast<Word*>(thread.shared(address, 8, 8));
}

void update(const Thread& thread, Word address, int arrivals, std::int64_t bytes) {
  Word& word = barrier_word(thread, address);
  auto barrier = std::bit_cast<Barrier>(word);
  if (barrier.pending < arrivals) fail(ErrorKind::failed, "an mbarrier has too many arrivals");
  barrier.pending -= arrivals;
  barrier.bytes += static_cast<std::int32_t>(bytes);
  if (barrier.pending == 0 && barrier.bytes == 0) {
    barrier.pending = barrier.expected;
    barrier.phase ^= 1;
  }
  word = std::bit_cast<Word>(barrier);
}

void initialise(Call& call) {
  const auto count = static_cast<std::uint16_t>(call[1]);
  barrier_word(call.thread, call[0]) = std::bit_cast<Word>(Barrier{count, count, 0, 0});
}

void wait_for_phase(Call& call) {
  const Word& word = barrier_word(call.thread, call[1]);
  while (std::bit_cast<Barrier>(word).phase == call[2]) call.thread.wait_for_change(word, word);
  call.set(0, 1);
}

void arrive_after_copies(Call& call) {
  call.thread.land_copies(call.thread.copy_groups + 1);
  update(call.thread, call[0], 1, 0);
}

void send(Call& call) {
  for (Word i = 0; i < 4; ++i) {
    const Word word = call[1 + i];
    std::memcpy(call.thread.shared(call[0], 16, 16) + 4 * i, &word, 4);
  }
  update(call.thread, call[5], 0, -16);
}

/// Calls `use` with each element's offset in a box, and its address, or 0 if it is outside the tensor.
/// `call[first]` is the map, and its coordinates follow.
template <typename Use>
void for_elements(const Call& call, std::size_t first, bool stores, Use use) {
  const auto& [spec, base] = **reinterpret_cast<const MappedTensor* const*>(call[first]);
  const auto at = [&](std::size_t i) -> std::int64_t { return static_cast<std::int32_t>(call[first + i]); };
  const auto inside = [](std::int64_t position, Word size) { return static_cast<Word>(position) < size; };
  const std::int64_t bytes = size_bytes(spec.type);
  if (at(1) * bytes % 16 != 0) fail(ErrorKind::failed, "a box starts within 16 bytes");
  const auto size = static_cast<std::int64_t>(spec.sizes[0]);
  const Word columns = stores ? round_up(size, 16 / bytes) : size;
  std::array<std::int64_t, 3> place{at(2), at(3), spec.rank == 4 ? at(4) : 0};
  for (Word row = 0; row < Word{spec.box[1]} * (spec.walk ? 1 : spec.box[2]); ++row) {
    const std::int64_t y = place[0] + (spec.walk ? at(6) : static_cast<std::int64_t>(row % spec.box[1]));
    const std::int64_t z = place[1] + (spec.walk ? at(7) : static_cast<std::int64_t>(row / spec.box[1]));
    const bool exists = inside(y, spec.sizes[1]) && inside(z, spec.sizes[2]) &&
                        (spec.rank == 3 || inside(place[2], spec.sizes[3]));
    const Word start =
        base + y * spec.stride_bytes[0] + z * spec.stride_bytes[1] + place[2] * spec.stride_bytes[2];
    for (std::int64_t x = 0; x < spec.box[0]; ++x)
      use((row * spec.box[0] + x) * bytes,
          exists && inside(at(1) + x, columns) ? start + (at(1) + x) * bytes : 0, spec);
    for (std::size_t i = 0; spec.walk && i < 2; ++i) {
      place[i] += spec.walk->strides[i];
      if (place[i] < static_cast<std::int64_t>(spec.sizes[i + 1]) + spec.walk->upper[i]) break;
      place[i] = spec.walk->lower[i];
      place[2] += static_cast<std::int64_t>(i);
    }
  }
}

unsigned char* box_element(const Thread& thread, Word box, Word offset, const TileMapSpec& spec) {
  const Word bytes = size_bytes(spec.type);
  thread.shared(box, 0, 128);
  return thread.shared(swizzled(box + offset, spec.swizzle_span()), bytes, bytes);
}

Action load_box(int rank_of_map, bool multicasts) {
  return [=](Call& call) {
    const Thread& thread = call.thread;
    const Word blocks = multicasts ? call[call.size() - 1] : Word{1} << thread.block->rank;
    for (Word rank = 0; blocks >> rank != 0; ++rank) {
      if ((blocks >> rank & 1) == 0) continue;
      std::int64_t landed = 0;
      for_elements(call, 1, false, [&](Word offset, Word from, const TileMapSpec& spec) {
        const int bytes = size_bytes(spec.type);
        std::uint32_t bits = 0;
        if (from != 0) std::memcpy(&bits, thread.machine->global(from, bytes, bytes), bytes);
        if (spec.type == tf32 && (bits & 0x7f800000) != 0x7f800000) bits += 0xfff + (bits >> 13 & 1);
        std::memcpy(box_element(thread, in_block(call[0], rank), offset, spec), &bits, bytes);
        landed += bytes;
      });
      update(thread, in_block(call[2 + rank_of_map], rank), 0, -landed);
    }
  };
}

void store_box(Call& call) {
  for_elements(call, 0, true, [&](Word offset, Word to, const TileMapSpec& spec) {
    const int bytes = size_bytes(spec.type);
    if (to != 0)
      std::memcpy(call.thread.machine->global(to, bytes, bytes),
                  box_element(call.thread, call[4], offset, spec), bytes);
  });
}

void arrive_at_cluster(Call& call) {
  Meeting& meeting = call.thread.machine->cluster_meeting();
  call.thread.cluster_round = meeting.completed;
  meeting.arrive();
}

void wait_for_cluster(Call& call) {
  call.thread.wait_for_change(call.thread.machine->cluster_meeting().completed, call.thread.cluster_round);
}

}  // namespace

Action hopper_action(std::string_view opcode) {
  const auto is = [&](std::string_view prefix) { return opcode.starts_with(prefix); };
  if (is("mbarrier.init")) return initialise;
  if (is("mbarrier.arrive"))
    return [](Call& call) {
      update(call.thread, call[1], 1, call.size() > 2 ? static_cast<std::int64_t>(call[2]) : 0);
    };
  if (is("mbarrier.try_wait.parity")) return wait_for_phase;
  if (is("mapa.")) return [](Call& call) { call.set(0, in_block(call[1], call[2])); };
  if (is("barrier.cluster.arrive")) return arrive_at_cluster;
  if (is("barrier.cluster.wait")) return wait_for_cluster;
  if (is("cp.async.mbarrier.arrive.noinc")) return arrive_after_copies;
  if (is("st.async")) return send;
  if (is("cp.async.bulk.tensor")) {
    return contains(opcode, ".global.shared")
               ? store_box
               : load_box(contains(opcode, ".4d.") ? 4 : 3, contains(opcode, ".multicast"));
  }
  if (is("cp.async.bulk.")) return [](Call&) {};
  return {};
}

}  // namespace warpsmith::emulator
