// Loads, stores, cp.async, barriers and conversions.
#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "emulator/machine.hpp"
#include "emulator/numbers.hpp"

namespace warpsmith::emulator {
namespace {

Action access(bool loads, bool shared) {
  return [=](Call& call) {
    const Word width = call.width_bytes();
    const Word bytes = width * (call.size() - 1);
    const Word address = call[loads ? call.size() - 1 : 0];
    unsigned char* const memory = shared ? call.thread.shared(address, bytes, bytes)
                                         : call.thread.machine->global(address, bytes, bytes);
    for (std::size_t i = 0; i + 1 < call.size(); ++i) {
      Word word = loads ? 0 : call[i + 1];
      if (loads) {
        std::memcpy(&word, memory + i * width, width);
        call.set(i, word);
      } else {
        std::memcpy(memory + i * width, &word, width);
      }
    }
  };
}

/// A copy spoils its destination at once and lands only when it is waited for, which are the two extremes.
void start_copy(Call& call) {
  Thread& thread = call.thread;
  const Word bytes = call[2];
  const Word valid = !call.is_predicate(3) ? call[3] : call[3] != 0 ? 0 : bytes;
  if (valid > bytes) fail(ErrorKind::failed, "a copy of {} bytes is to read {}", bytes, valid);
  unsigned char* const to = thread.shared(call[0], bytes, bytes);
  std::memset(to, poison, bytes);
  thread.copies.push_back(
      {to, thread.machine->global(call[1], valid, bytes), bytes, valid, thread.copy_groups});
}

void wait_for_copies(Call& call) {
  if (call.thread.copy_groups > call[0]) call.thread.land_copies(call.thread.copy_groups - call[0]);
}

Meeting& meeting_of(const Call& call) {
  Block& block = *call.thread.block;
  if (call.size() == 1) return block.meeting;
  return block.named_meetings.try_emplace(call[0], Meeting{static_cast<int>(call[1])}).first->second;
}

Action conversion(std::string_view opcode) {
  if (opcode == "cvt.u32.u16") return [](Call& call) { call.set(0, call[1] & 0xffff); };
  if (opcode == "cvt.f32.f16")
    return [](Call& call) { call.set(0, as_bits(value_of(ElementType::f16, call[1]))); };
  if (opcode == "cvt.rn.f16.f32")
    return [](Call& call) { call.set(0, nearest_code(ElementType::f16, as_float(call[1]))); };
  if (opcode == "cvt.rna.tf32.f32") {
    return [](Call& call) {
      const bool finite = (call[1] & 0x7f800000) != 0x7f800000;
      call.set(0, (call[1] + (finite ? 0x1000 : 0)) & ~Word{0x1fff});
    };
  }
  if (!opcode.ends_with("x2.f32")) return {};
  const std::vector<std::string_view> parts = split(opcode, '.');
  return [type = ptx_element(parts[parts.size() - 2])](Call& call) {
    call.set(0, nearest_code(type, as_float(call[1])) << 8 * size_bytes(type) |
                    nearest_code(type, as_float(call[2])));
  };
}

/// The approximate instructions are exact here, but for the subnormals that they flush.
Action float_arithmetic(std::string_view opcode) {
  const auto of = [](float (*function)(float, float), bool flushes = false) -> Action {
    return [=](Call& call) {
      const float result = function(as_float(call[1]), flushes ? 0 : as_float(call[2]));
      call.set(0, std::bit_cast<std::uint32_t>(flushes && std::abs(result) < FLT_MIN ? 0 : result));
    };
  };
  if (opcode == "min.NaN.f32") return of([](float a, float b) { return a < b || std::isnan(a) ? a : b; });
  if (opcode == "max.NaN.f32") return of([](float a, float b) { return a > b || std::isnan(a) ? a : b; });
  if (opcode == "div.full.f32") return of([](float a, float b) { return a / b; });
  if (opcode == "ex2.approx.ftz.f32") return of([](float a, float) { return std::exp2(a); }, true);
  if (opcode == "lg2.approx.ftz.f32") return of([](float a, float) { return std::log2(a); }, true);
  if (opcode == "rcp.approx.ftz.f32") return of([](float a, float) { return 1 / a; }, true);
  return {};
}

/// A selector's fourth bit asks for the byte's sign in its place.
void permute(Call& call) {
  const Word bytes = call[2] << 32 | (call[1] & 0xffffffff);
  Word result = 0;
  for (int i = 0; i < 4; ++i) {
    const Word selector = call[3] >> 4 * i;
    const Word byte = bytes >> 8 * (selector & 7) & 0xff;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  call.set(0, result);
}

void shuffle(const Lanes& lanes) {
  std::array<Word, warp_lanes> values{};
  for (int i = 0; i < warp_lanes; ++i) values[i] = (*lanes[i])[1];
  for (Call* lane : lanes) lane->set(0, values[(*lane)[2] % warp_lanes]);
}

void vote(const Lanes& lanes) {
  const bool any = std::ranges::any_of(lanes, [](const Call* lane) { return (*lane)[1] != 0; });
  for (Call* lane : lanes) lane->set(0, any ? 1 : 0);
}

}  // namespace

Action basic_action(std::string_view opcode) {
  const auto is = [&](std::string_view prefix) { return opcode.starts_with(prefix); };
  if (is("ld.") || is("st.")) return access(is("ld."), contains(opcode, ".shared"));
  if (is("cp.async.ca") || is("cp.async.cg")) return start_copy;
  if (is("cp.async.commit_group")) return [](Call& call) { ++call.thread.copy_groups; };
  if (is("cp.async.wait_group")) return wait_for_copies;
  if (is("cvt.")) return conversion(opcode);
  if (is("mov.u32")) return [](Call& call) { call.set(0, call[1]); };
  if (is("setp.eq.") || is("setp.ne."))
    return [equal = is("setp.eq.")](Call& call) { call.set(0, (call[1] == call[2]) == equal ? 1 : 0); };
  if (Action action = float_arithmetic(opcode)) return action;
  if (opcode == "prmt.b32") return permute;
  if (is("selp.")) return [](Call& call) { call.set(0, call[call[3] != 0 ? 1 : 2]); };
  if (is("bar.sync")) return [](Call& call) { call.thread.meet(meeting_of(call)); };
  if (is("bar.arrive")) return [](Call& call) { meeting_of(call).arrive(); };
  if (is("vote.sync.any")) return [](Call& call) { call.thread.with_warp(call, vote); };
  if (is("bar.warp.sync")) return [](Call& call) { call.thread.with_warp(call, [](const Lanes&) {}); };
  if (is("shfl.sync.idx")) return [](Call& call) { call.thread.with_warp(call, shuffle); };
  if (is("elect.sync")) return [](Call& call) { call.set(1, call.thread.lane() == 0 ? 1 : 0); };
  if (is("bra")) return [](Call&) { fail(ErrorKind::unsupported, "the emulator takes no branch"); };
  // Launches run one after the other, and memory is always coherent.
  if (is("griddepcontrol.") || is("prefetch.") || is("fence.") || is("setmaxnreg.")) return [](Call&) {};
  return {};
}

}  // namespace warpsmith::emulator
