// The writer for an epilogue program whose tensors have aligned rows. It moves them through shared memory in
// whole lines, where portable/epilogue_program.h would move single elements.
//
// A warp works through its part of a tile in units, each a box of one fragment. It asks for the first units'
// inputs before it multiplies, and for each later one as soon as a buffer is free. The lanes store every
// output themselves, which is as fast as TMA and needs only one buffer.
#pragma once

#include "cuda/async_copy.cuh"
#include "cuda/program_reductions.cuh"
#include "cuda/wgmma_writer.cuh"

template <typename Out, bool interleaved, typename Destination>
struct ProgramWriter : TileWriter<Out, interleaved, Destination> {
  using Base = TileWriter<Out, interleaved, Destination>;
  using Base::lane;
  using Base::memory;
  using Base::output;
  static constexpr int box_columns = Base::box_columns;
  static constexpr int units = Config::tile_n / box_columns * fragments, groups = box_columns / 16;
  /// The bits of a lane's four pairs of each input, in 16 columns and in a unit.
  using GroupInputs = u32[EPILOGUE_TENSORS + 1][4][2];
  using Inputs = GroupInputs[groups];
  /// A lane's share of a box on its way to global memory, whose elements have up to 4 bytes.
  using Chunks = u32[box_columns / 8][4];

  u32 own = Shared{shared_base()}.program(threadIdx.x / 32);
  /// For each of the lane's rows: a scalar or a row's input.
  float of_rows[2 * fragments][EPILOGUE_TENSORS + 1] = {};

  /// `at` is the warp's first element.
  __device__ void start_tile(Tile at) {
    wait_for_previous_kernel();
    start_tensors(at);
#pragma unroll
    for (int unit = 0; unit < Config::load_buffers; ++unit) fetch_unit(at, unit);
  }

  __device__ void write_tile(const Shared::Sums& sums, Tile at) {
    Reductions reductions{own};
    reductions.start();
    Inputs inputs;
    read_unit(inputs, at, 0);
#pragma unroll
    for (int unit = 0; unit < units; ++unit) {
      if (corner_of(at, unit).column >= output.n) break;
      write_unit(sums[unit % fragments] + unit / fragments * box_columns / 2, at, unit, inputs, reductions);
    }
    reductions.finish(at, {this->row_of(0), this->row_of(1)}, output, memory);
  }

 private:
  static __device__ Tile corner_of(Tile at, int unit) {
    return {at.row + unit % fragments * 64, at.column + unit / fragments * box_columns, at.batch};
  }

  struct Row {
    s64 offset;
    bool is_inside;
  };

  /// The rows are evenly spaced where TMA could store them, and otherwise are the pixels in one phase of a
  /// stride.
  __device__ Row row_at(Tile corner, int down) const {
    if constexpr (Config::tma_stores) {
      return {
          corner.batch * memory.grid.batch_stride + (s64)(corner.row + down) * (int)memory.grid.row_stride,
          corner.row + down < output.m};
    } else {
      const s64 offset = this->destination.row_offset(corner.row + down, corner.batch);
      return {offset >= 0 ? offset : 0, offset >= 0};
    }
  }

  /// Takes a unit's inputs into registers, and gives their buffer to a later unit.
  __device__ void read_unit(Inputs& inputs, Tile at, int unit) const {
    if constexpr (ProgramMemory::buffer_bytes() > 0) {
      wait_for_copies<Config::load_buffers - 1>();
      __syncwarp();
#pragma unroll
      for (int group = 0; group < groups; ++group) read_inputs(inputs[group], unit, 16 * group);
      __syncwarp();
      fetch_unit(at, unit + Config::load_buffers);
    }
  }

  /// Leaves the next unit's `inputs`.
  __device__ void write_unit(const float* sums, Tile at, int unit, Inputs& inputs, Reductions& reductions) {
    const Tile corner = corner_of(at, unit);
    auto from = this->cursor(this->c, output.ldc, output.stride_c, corner);
    ProgramValues values[groups];
    Finished elements[groups][8];
#pragma unroll
    for (int group = 0; group < groups; ++group) {
      u32 added[8] = {};
      if constexpr (Config::reads_c)
        from.take_sixteen([&](int i, const Config::OutBits* in) { added[i] = *in; });
      decode_inputs(values[group], inputs[group], unit);
#pragma unroll
      for (int i = 0; i < 8; ++i)
        elements[group][i] =
            apply_to_values(Out::terms(output), sums[8 * group + i], added[i], values[group][i]);
    }
    reductions.add(values, unit, output.n - corner.column,
                   {row_at(corner, this->row_of(0)).is_inside, row_at(corner, this->row_of(1)).is_inside});
    // Every lane has now read the last unit's outputs.
    __syncwarp();
    const u32 buffer = this->staging;
#pragma unroll
    for (int group = 0; group < groups; ++group) {
      this->stage(buffer, 16 * group, elements[group]);
      stage_outputs(values[group], 16 * group);
    }
    reductions.stage(unit);
    // A load from shared memory waits for the global stores before it, and a scheduler often has only this
    // warp. So the next unit is read first, and its arithmetic runs while these stores drain.
    if (unit + 1 < units) read_unit(inputs, at, unit + 1);
    __syncwarp();
    Chunks words[EPILOGUE_TENSORS + 1];
    load_chunks<sizeof(Config::OutBits)>(words[EPILOGUE_TENSORS], [&](int row, int byte) {
      return buffer + swizzled<Config::store_span>(row * Config::store_span + byte);
    });
    load_outputs(words);
    store_chunks<sizeof(Config::OutBits)>((u8*)this->d, corner, words[EPILOGUE_TENSORS]);
    store_tensors(corner, words);
  }

  /// Calls `use` for each of the lane's 16 bytes of a box of a whole tensor: with its row and its byte in the
  /// box, its address, and whether it is inside the output.
  template <int bytes, typename Use>
  __device__ void for_chunks(u8* tensor, Tile corner, Use use) const {
    constexpr int across = box_columns * bytes / 16;
    const int first_row = lane / across, column = corner.column + lane % across * (16 / bytes);
    if (across == 1 && lane >= 16) return;
#pragma unroll
    for (int i = 0; i < 16; i += 32 / across) {
      const Row row = row_at(corner, first_row + i);
      use(first_row + i, lane % across * 16, tensor + (row.offset + column) * bytes,
          row.is_inside && column < output.n);
    }
  }

  /// `staged` gives the address in shared memory of a row's byte.
  template <int bytes, typename Staged>
  __device__ void load_chunks(Chunks& words, Staged staged) const {
    int count = 0;
    for_chunks<bytes>(nullptr, {}, [&](int row, int byte, u8*, bool) {
      load_shared<16>(words[count++], staged(row, byte));
    });
  }

  template <int bytes>
  __device__ void store_chunks(u8* tensor, Tile corner, const Chunks& words) const {
    int count = 0;
    for_chunks<bytes>(tensor, corner, [&](int, int, u8* to, bool is_inside) {
      if (is_inside) store_global<16>(to, words[count]);
      ++count;
    });
  }

  /// Reads what stays in registers, and may bring the units that have no buffer yet into the L2.
  template <int tensor = 0>
  __device__ void start_tensors(Tile at) {
    if constexpr (tensor < EPILOGUE_TENSORS) {
      constexpr int kind = kind_of(tensor), bytes = ProgramMemory::bytes(tensor);
      const EpilogueGrid& grid = memory.grid;
      if constexpr (kind == KIND_scalar || kind == KIND_per_row) {
#pragma unroll
        for (int i = 0; i < 2 * fragments; ++i) {
          const Coordinates row{at.batch, kind == KIND_scalar ? 0 : at.row + i / 2 * 64 + this->row_of(i % 2),
                                0};
          move_element(&of_rows[i][tensor], memory.tensors[tensor], kind, type_of(tensor), &grid, row);
        }
      } else if constexpr (kind == KIND_tensor && Config::prefetches_inputs) {
#pragma unroll
        for (int unit = Config::load_buffers; unit < units; ++unit) {
          const Tile corner = corner_of(at, unit);
          const Row row = row_at(corner, lane % 16);
          const int column = corner.column + lane / 16 * (128 / bytes);
          if (row.is_inside && column < min(output.n, corner.column + box_columns))
            prefetch_line(memory.tensors[tensor] + (row.offset + column) * bytes);
        }
      }
      start_tensors<tensor + 1>(at);
    }
  }

  /// Always makes a group of copies, so that a count of groups is a count of units. A unit that will not be
  /// written must not be copied, since nothing would wait for it.
  __device__ void fetch_unit(Tile at, int unit) const {
    if constexpr (ProgramMemory::buffer_bytes() > 0) {
      const Tile corner = corner_of(at, unit);
      if (unit < units && corner.column < output.n) fetch_tensors(corner, buffer_of(unit));
      commit_copies();
    }
  }

  __device__ u32 buffer_of(int unit) const {
    constexpr int bytes = ProgramMemory::buffer_bytes();
    return own + unit % Config::load_buffers * bytes;
  }

  template <int tensor = 0>
  __device__ void fetch_tensors(Tile corner, u32 buffer) const {
    if constexpr (tensor < EPILOGUE_TENSORS) {
      constexpr int offset = ProgramMemory::offset(tensor), bytes = ProgramMemory::bytes(tensor);
      if constexpr (kind_of(tensor) == KIND_tensor) {
        constexpr int pitch = ProgramMemory::pitch(tensor);
        for_chunks<bytes>(memory.tensors[tensor], corner,
                          [&](int row, int byte, const u8* from, bool is_inside) {
                            copy_or_zero<16>(!is_inside, buffer + offset + row * pitch + byte, from);
                          });
      } else if constexpr (kind_of(tensor) == KIND_per_column) {
        const int column = corner.column + lane * (16 / bytes);
        if (lane < box_columns * bytes / 16) {
          copy_or_zero<16>(column >= output.n, buffer + offset + 16 * lane,
                           memory.tensors[tensor] + (s64)column * bytes);
        }
      }
      fetch_tensors<tensor + 1>(corner, buffer);
    }
  }

  /// Where the lane's `pair`th two neighbours are, of its 8 elements in the 16 columns from `column` of a
  /// box.
  template <int tensor>
  __device__ u32 pair_offset(int column, int pair) const {
    constexpr int offset = ProgramMemory::offset(tensor), bytes = ProgramMemory::bytes(tensor);
    constexpr int pitch = kind_of(tensor) == KIND_per_column ? 0 : ProgramMemory::pitch(tensor);
    return offset + this->row_of(pair % 2) * pitch + (column + sum_column(2 * pair)) * bytes;
  }

  /// What the lane gives to an instruction that moves all those four pairs of a 16-bit tensor at once.
  template <int tensor>
  __device__ u32 matrix_offset(int column) const {
    constexpr int offset = ProgramMemory::offset(tensor), pitch = ProgramMemory::pitch(tensor);
    return offset + position_of<interleaved>(lane % 16) * pitch + lane / 16 * 16 + 2 * column;
  }

  template <int tensor = 0>
  __device__ void read_inputs(GroupInputs& inputs, int unit, int column) const {
    if constexpr (tensor < EPILOGUE_TENSORS) {
      constexpr int kind = kind_of(tensor), bytes = ProgramMemory::bytes(tensor);
      u32(&pairs)[4][2] = inputs[tensor];
      if constexpr (kind == KIND_tensor && bytes == 2) {
        load_matrices<false>(pairs[0][0], pairs[1][0], pairs[2][0], pairs[3][0],
                             buffer_of(unit) + matrix_offset<tensor>(column));
      } else if constexpr (kind == KIND_tensor || kind == KIND_per_column) {
#pragma unroll
        for (int pair = 0; pair < 4; pair += kind == KIND_tensor ? 1 : 2)
          load_shared<2 * bytes>(pairs[pair], buffer_of(unit) + pair_offset<tensor>(column, pair));
      }
      read_inputs<tensor + 1>(inputs, unit, column);
    }
  }

  template <int tensor = 0>
  __device__ void decode_inputs(ProgramValues& values, const GroupInputs& inputs, int unit) const {
    if constexpr (tensor < EPILOGUE_TENSORS) {
      constexpr int kind = kind_of(tensor), type = type_of(tensor), bytes = ProgramMemory::bytes(tensor);
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        if constexpr (kind == KIND_scalar || kind == KIND_per_row) {
          values[i][tensor] = of_rows[unit % fragments * 2 + i / 2 % 2][tensor];
        } else if constexpr (kind < KIND_store) {
          const u32* pair = inputs[tensor][kind == KIND_tensor ? i / 2 : i / 4 * 2];
          values[i][tensor] = decode(
              type, bytes == 4 ? pair[i % 2] : pair[0] >> i % 2 * 8 * bytes & (bytes == 2 ? 0xffff : 0xff));
        }
      }
      decode_inputs<tensor + 1>(values, inputs, unit);
    }
  }

  template <int tensor = 0>
  __device__ void stage_outputs(const ProgramValues& values, int column) const {
    if constexpr (tensor < EPILOGUE_TENSORS) {
      if constexpr (kind_of(tensor) == KIND_store) stage_store<tensor>(values, column);
      stage_outputs<tensor + 1>(values, column);
    }
  }

  template <int tensor>
  __device__ void stage_store(const ProgramValues& values, int column) const {
    float eight[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) eight[i] = values[i][tensor];
    constexpr int type = type_of(tensor), bytes = ProgramMemory::bytes(tensor);
    if constexpr (bytes == 2) {
      store_matrices(own + matrix_offset<tensor>(column), pack_pair<type>(eight[0], eight[1]),
                     pack_pair<type>(eight[2], eight[3]), pack_pair<type>(eight[4], eight[5]),
                     pack_pair<type>(eight[6], eight[7]));
    } else {
#pragma unroll
      for (int i = 0; i < 8; i += 2) {
        const u32 to = own + pair_offset<tensor>(column, i / 2);
        if constexpr (bytes == 4) {
          store_shared(to, bits_of(eight[i]), bits_of(eight[i + 1]));
        } else {
          store_shared<2>(to, pack_pair<type>(eight[i], eight[i + 1]));
        }
      }
    }
  }

  template <int tensor = 0>
  __device__ void load_outputs(Chunks* words) const {
    if constexpr (tensor < EPILOGUE_TENSORS) {
      if constexpr (kind_of(tensor) == KIND_store) {
        constexpr int offset = ProgramMemory::offset(tensor), pitch = ProgramMemory::pitch(tensor);
        load_chunks<ProgramMemory::bytes(tensor)>(
            words[tensor], [&](int row, int byte) { return own + offset + row * pitch + byte; });
      }
      load_outputs<tensor + 1>(words);
    }
  }

  template <int tensor = 0>
  __device__ void store_tensors(Tile corner, const Chunks* words) const {
    if constexpr (tensor < EPILOGUE_TENSORS) {
      if constexpr (kind_of(tensor) == KIND_store)
        store_chunks<ProgramMemory::bytes(tensor)>(memory.tensors[tensor], corner, words[tensor]);
      store_tensors<tensor + 1>(corner, words);
    }
  }
};
