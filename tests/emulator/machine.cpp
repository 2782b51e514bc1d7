#include "emulator/machine.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "base/error.hpp"

namespace warpsmith::emulator {
namespace {

Thread* running = nullptr;
/// A `__shared__` array is a static one of the kernel's library. Its address is an offset from this.
unsigned char* static_shared = nullptr;
constexpr Word static_flag = Word{1} << 31;

void execute(const char* assembly, Word* operands) {
  static std::unordered_map<const char*, std::vector<Statement>> parsed;
  auto found = parsed.find(assembly);
  if (found == parsed.end()) found = parsed.emplace(assembly, parse_assembly(assembly)).first;
  Call call(*running, operands);
  for (const Statement& statement : found->second) call.run(statement);
}

unsigned shared_address(const void* pointer) {
  if (pointer == running->block->shared.data()) return 0;
  static_shared = static_cast<unsigned char*>(const_cast<void*>(pointer));
  return static_flag;
}

void* in_shared(Word address, Word bytes) { return running->shared(address, bytes, bytes); }
void* in_global(Word address, Word bytes) { return running->machine->global(address, bytes, bytes); }

void mfma(const MfmaCall& call) {
  Wave& wave = running->block->waves.at(running->index / wave_lanes);
  wave.calls[running->index % wave_lanes] = &call;
  if (wave.meeting.arrived == wave_lanes - 1) run_mfma(wave);
  running->meet(wave.meeting);
}

Index index_of(const Dim3& size) {
  return {static_cast<unsigned>(size[0]), static_cast<unsigned>(size[1]), static_cast<unsigned>(size[2])};
}

Index position_in(Index size, Word index) {
  const auto flat = static_cast<unsigned>(index);
  return size.y * size.z == 1 ? Index{flat}
                              : Index{flat % size.x, flat / size.x % size.y, flat / size.x / size.y};
}

void require_aligned(Word address, Word alignment, std::string_view space) {
  if (address % alignment != 0)
    fail(ErrorKind::failed, "{} address {:#x} is not a multiple of {}", space, address, alignment);
}

}  // namespace

void Thread::wait_for_change(const Word& counter, Word seen) {
  if (counter != seen) return;
  awaited = &counter;
  awaited_value = seen;
  fiber.pause();
  awaited = nullptr;
}

void Thread::meet(Meeting& meeting) {
  const Word round = meeting.completed;
  meeting.arrive();
  wait_for_change(meeting.completed, round);
}

void Thread::land_copies(Word group) {
  for (; !copies.empty() && copies.front().group < group; copies.pop_front()) {
    const PendingCopy& copy = copies.front();
    std::memset(copy.to, 0, copy.bytes);
    if (copy.valid_bytes > 0) std::memcpy(copy.to, copy.from, copy.valid_bytes);
  }
}

void Thread::with_warp(Call& call, const std::function<void(const Lanes&)>& work) {
  Warp& warp = block->warps[index / warp_lanes];
  warp.calls[lane()] = &call;
  if (warp.meeting.arrived == warp_lanes - 1) {
    if (!std::ranges::all_of(warp.calls,
                             [&](Call* other) { return &other->statement() == &call.statement(); }))
      fail(ErrorKind::failed, "the lanes of a warp are at different instructions");
    work(warp.calls);
  }
  meet(warp.meeting);
}

unsigned char* Thread::shared(Word address, Word bytes, Word alignment) const {
  require_aligned(address, alignment, "shared");
  if ((address & static_flag) != 0) return static_shared + (address - static_flag);
  const Word rank = address >> Machine::rank_shift;
  Block& owner = rank == 0 ? *block : machine->blocks_.at(rank - 1);
  const Word offset = address - (rank << Machine::rank_shift);
  if (offset + bytes > owner.shared.size())
    fail(ErrorKind::failed, "shared address {} is outside the block's {} bytes", offset, owner.shared.size());
  if (owner.meeting.expected == 0) fail(ErrorKind::failed, "a block's shared memory is used after its end");
  return owner.shared.data() + offset;
}

unsigned char* Machine::global(Word address, Word bytes, Word alignment) const {
  require_aligned(address, alignment, "global");
  auto* const pointer = reinterpret_cast<unsigned char*>(address);
  const auto holds = [&](Bytes range) {
    return pointer >= range.data() && pointer + bytes <= range.data() + range.size();
  };
  if (bytes > 0 && std::ranges::none_of(memory_, holds))
    fail(ErrorKind::failed, "global address {:#x} is outside every operand", address);
  return pointer;
}

void Machine::launch(Entry entry, const LaunchShape& shape, std::span<const Argument> arguments) {
  const auto size = static_cast<int>(shape.block[0] * shape.block[1] * shape.block[2]);
  const Word block_count = shape.grid[0] * shape.grid[1] * shape.grid[2];
  blocks_.resize(shape.cluster[0]);
  threads_.resize(blocks_.size() * size);
  host_ = {.block_size = index_of(shape.block),
           .grid_size = index_of(shape.grid),
           .execute = execute,
           .shared_address = shared_address,
           .in_shared = in_shared,
           .in_global = in_global,
           .mfma = mfma};
  for (Word first = 0; first < block_count; first += blocks_.size()) {
    for (Word rank = 0; rank < blocks_.size(); ++rank) {
      blocks_[rank] = Block{first + rank,
                            rank,
                            std::vector<unsigned char>(shape.shared_bytes, poison),
                            Meeting{size},
                            std::vector<Warp>(size / warp_lanes),
                            std::vector<Wave>(size / wave_lanes)};
    }
    cluster_meeting_ = {static_cast<int>(threads_.size())};
    for (std::size_t i = 0; i < threads_.size(); ++i) {
      Thread& thread = threads_[i];
      thread.machine = this;
      thread.block = &blocks_[i / size];
      thread.index = i % size;
      thread.copies.clear();
      thread.fiber.assign([&] {
        if (!entry(&host_, arguments.data(), arguments.size()))
          fail(ErrorKind::failed, "the arguments do not match the kernel's parameters");
        thread.block->meeting.leave();
        cluster_meeting_.leave();
      });
    }
    run_cluster();
  }
}

void Machine::run_cluster() {
  for (bool moved = true; moved;) {
    moved = false;
    for (std::size_t first = 0; first < threads_.size(); first += lanes_) {
      while (run_warp(first)) moved = true;
    }
  }
  for (const Thread& thread : threads_) {
    if (!thread.fiber.has_ended())
      fail(ErrorKind::failed, "thread {} of block {} waits for ever", thread.index, thread.block->index);
  }
}

bool Machine::run_warp(std::size_t first) {
  bool moved = false;
  for (std::size_t i = first; i < std::min(first + lanes_, threads_.size()); ++i) {
    Thread& thread = threads_[i];
    if (thread.fiber.has_ended() || (thread.awaited != nullptr && *thread.awaited == thread.awaited_value))
      continue;
    running = &thread;
    host_.thread = position_in(host_.block_size, thread.index);
    host_.block = position_in(host_.grid_size, thread.block->index);
    host_.dynamic_shared = thread.block->shared.data();
    thread.fiber.resume();
    moved = true;
  }
  return moved;
}

}  // namespace warpsmith::emulator
