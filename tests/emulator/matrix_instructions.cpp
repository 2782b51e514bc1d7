// The tensor cores and their loads and stores, with the register layouts of the PTX manual. In those, a lane
// has a group, lane / 4, and a place in it, lane % 4.
#include <cstring>

#include "base/text/strings.hpp"
#include "emulator/machine.hpp"
#include "emulator/numbers.hpp"

namespace warpsmith::emulator {
namespace {

constexpr int slice_bytes = 32;

/// One row of A or one column of B, along K.
using Line = std::array<float, slice_bytes>;

/// Lane 8m + r has the address of row r of matrix m.
Action move_matrices(bool loads, bool transposed) {
  const auto work = [=](const Lanes& lanes) {
    std::array<unsigned char*, warp_lanes> rows{};
    for (int i = 0; i < warp_lanes; ++i)
      rows[i] = lanes[i]->thread.shared((*lanes[i])[loads ? 4 : 0], 16, 16);
    for (int i = 0; i < 4 * warp_lanes; ++i) {
      const int matrix = i / warp_lanes;
      const int lane = i % warp_lanes;
      Word word = loads ? 0 : (*lanes[lane])[1 + matrix];
      for (int half = 0; half < 2; ++half) {
        const int along = lane % 4 * 2 + half;
        unsigned char* const element =
            transposed ? rows[8 * matrix + along] + 2 * (lane / 4) : rows[8 * matrix + lane / 4] + 2 * along;
        auto* const part = reinterpret_cast<unsigned char*>(&word) + 2 * half;
        std::memcpy(loads ? part : element, loads ? element : part, 2);
      }
      if (loads) lanes[lane]->set(matrix, word);
    }
  };
  return [work = std::function(work)](Call& call) { call.thread.with_warp(call, work); };
}

/// Sets the elements that are in word `position` of a line.
void unpack(Line& line, int position, Word word, InputType type) {
  const int count = 4 / size_bytes(type);
  for (int i = 0; i < count; ++i) line[position * count + i] = value_of(type, word >> 32 / count * i);
}

std::vector<Line> a_from_registers(const Lanes& lanes, int first, InputType type) {
  std::vector<Line> rows(16);
  for (int lane = 0; lane < warp_lanes; ++lane) {
    for (int i = 0; i < 4; ++i)
      unpack(rows[lane / 4 + i % 2 * 8], lane % 4 + i / 2 * 4, (*lanes[lane])[first + i], type);
  }
  return rows;
}

/// Operand 4j + i is a sum of the jth eight columns; `first_addend` is where the sums to add to start.
void accumulate(const Lanes& lanes, const std::vector<Line>& a, const std::vector<Line>& b, InputType type,
                std::optional<int> first_addend) {
  const int depth = slice_bytes / size_bytes(type);
  const bool integers = is_integer(type);
  for (int lane = 0; lane < warp_lanes; ++lane) {
    for (int i = 0; i < std::ssize(b) / 2; ++i) {
      const Line& row = a[lane / 4 + i / 2 % 2 * 8];
      const Line& column = b[i / 4 * 8 + lane % 4 * 2 + i % 2];
      float sum = 0;
      for (int k = 0; k < depth; ++k) sum += row[k] * column[k];
      const Word before = first_addend ? (*lanes[lane])[*first_addend + i] : 0;
      lanes[lane]->set(i, integers ? static_cast<std::uint32_t>(before + static_cast<std::int64_t>(sum))
                                   : as_bits(as_float(before) + sum));
    }
  }
}

Action mma(const std::vector<std::string_view>& parts) {
  const auto work = [a_type = ptx_element(parts.at(7)),
                     b_type = ptx_element(parts.at(8))](const Lanes& lanes) {
    std::vector<Line> b(8);
    for (int i = 0; i < 2 * warp_lanes; ++i)
      unpack(b[i / 8], i / 2 % 4 + i % 2 * 4, (*lanes[i / 2])[8 + i % 2], b_type);
    accumulate(lanes, a_from_registers(lanes, 4, a_type), b, a_type, 10);
  };
  return [work = std::function(work)](Call& call) { call.thread.with_warp(call, work); };
}

/// Lines `first` and on of the matrix that a wgmma descriptor names. Only swizzled layouts are known.
std::vector<Line> from_shared(const Thread& thread, Word descriptor, bool mn_major, int first, int count,
                              InputType type) {
  const auto field = [&](int bit) { return (descriptor >> bit & 0x3fff) * 16; };
  const Word span = 256 >> (descriptor >> 62);
  const Word bytes = size_bytes(type);
  std::vector<Line> lines(count);
  for (int i = 0; i < count; ++i) {
    const Word position = first + i;
    for (Word k = 0; k < slice_bytes / bytes; ++k) {
      const Word row = mn_major ? k : position;
      const Word along = (mn_major ? position : k) * bytes;
      const Word address =
          field(0) + row / 8 * field(32) + row % 8 * span + along / span * field(16) + along % span;
      std::uint32_t bits = 0;
      std::memcpy(&bits, thread.shared(swizzled(address, span), bytes, bytes), bytes);
      lines[i][k] = value_of(type, bits);
    }
  }
  return lines;
}

/// Each warp computes its 16 rows when it starts the instruction.
Action wgmma(const std::vector<std::string_view>& parts) {
  const int columns = std::stoi(std::string(parts.at(4).substr(parts[4].find('n') + 1)));
  const auto work = [columns, a_type = ptx_element(parts.at(6)),
                     b_type = ptx_element(parts.at(7))](const Lanes& lanes) {
    const Call& call = *lanes[0];
    const int a_at = columns / 2;
    const bool in_registers = !call.is_predicate(a_at + 2);
    const int b_at = a_at + (in_registers ? 4 : 1);
    const bool may_transpose = size_bytes(a_type) == 2;
    const std::vector<Line> a =
        in_registers ? a_from_registers(lanes, a_at, a_type)
                     : from_shared(call.thread, call[a_at], may_transpose && call[call.size() - 2] != 0,
                                   static_cast<int>(call.thread.index / warp_lanes % 4 * 16), 16, a_type);
    const std::vector<Line> b =
        from_shared(call.thread, call[b_at], may_transpose && call[call.size() - 1] != 0, 0, columns, b_type);
    accumulate(lanes, a, b, a_type, call[b_at + 1] != 0 ? std::optional(0) : std::nullopt);
  };
  return [work = std::function(work)](Call& call) { call.thread.with_warp(call, work); };
}

}  // namespace

Action matrix_action(std::string_view opcode) {
  const std::vector<std::string_view> parts = split(opcode, '.');
  if ((parts[0] == "ldmatrix" || parts[0] == "stmatrix") && contains(opcode, ".x4."))
    return move_matrices(parts[0] == "ldmatrix", contains(opcode, ".trans."));
  if (parts[0] == "mma") return mma(parts);
  if (parts[0] == "wgmma") return parts.at(1) == "mma_async" ? wgmma(parts) : [](Call&) {};
  return {};
}

}  // namespace warpsmith::emulator
