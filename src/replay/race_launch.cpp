#include "replay/race_launch.hpp"

#include <algorithm>
#include <map>

#include "base/gpu/elf.hpp"
#include "base/stopwatch.hpp"
#include "replay/signature.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t sanitized_blocks = 32;
constexpr double simulation_budget_s = 1;
/// Oclgrind keeps about 50 bytes of history for each byte of a buffer.
constexpr std::int64_t most_simulated_bytes = 12 * mebibyte;

std::int64_t volume(const Dim3& extents) { return extents[0] * extents[1] * extents[2]; }

/// A grid of about `most` blocks within `grid`, which grows evenly in each dimension from `least`.
Dim3 part_of(const Dim3& grid, std::int64_t most, const Dim3& least = {1, 1, 1}) {
  Dim3 part = least;
  for (std::size_t axis = 0; volume(part) < most && part != grid; axis = (axis + 1) % part.size())
    part[axis] = std::min(grid[axis], 2 * part[axis]);
  return part;
}

/// Source that makes the work-item functions answer as in the whole grid.
std::string whole_grid_prelude(const Dim3& grid, bool includes_last) {
  return fmt::format(R"(
size_t warpsmith_num_groups(uint d) {{ return d == 0 ? {}UL : d == 1 ? {}UL : d == 2 ? {}UL : 1; }}
size_t warpsmith_group_id(uint d) {{
  return {:d} && get_group_id(d) + 1 == get_num_groups(d) ? warpsmith_num_groups(d) - 1 : get_group_id(d);
}}
size_t warpsmith_global_size(uint d) {{ return warpsmith_num_groups(d) * get_local_size(d); }}
size_t warpsmith_global_id(uint d) {{
  return warpsmith_group_id(d) * get_local_size(d) + get_local_id(d) + get_global_offset(d);
}}
#define get_num_groups warpsmith_num_groups
#define get_group_id warpsmith_group_id
#define get_global_size warpsmith_global_size
#define get_global_id warpsmith_global_id
#line 1
)",
                     grid[0], grid[1], grid[2], includes_last);
}

/// The launch's arguments, with each buffer cut to what the simulator has room for.
class SimulatedArguments {
 public:
  SimulatedArguments(Device& device, const Path& folder, const Reproducer& launch)
      : device_(device), before_(before_path(folder), launch.regions) {
    std::map<int, ChunkId> starts;
    std::map<ChunkId, std::int64_t> sizes;
    for (const CapturedPointer& pointer : launch.pointers) {
      const ChunkId start = starts[pointer.argument] = {pointer.region, pointer.offset};
      sizes[start] =
          std::max(sizes[start], launch.arguments[static_cast<std::size_t>(pointer.argument)].bytes);
    }
    std::int64_t total = 0;
    for (const auto& [start, bytes] : sizes) total += bytes;
    is_cut_ = total > most_simulated_bytes;
    for (const auto& [start, bytes] : sizes)
      buffers_[start] =
          device.allocate(is_cut_ ? std::min(bytes, most_simulated_bytes / std::ssize(sizes)) : bytes);

    for (int index = 0; const CapturedArgument& argument : launch.arguments) {
      using enum CapturedArgument::Kind;
      const auto start = starts.find(index++);
      list_.push_back(argument.kind == local ? KernelArgument::local(argument.bytes)
                      : argument.kind == value
                          ? KernelArgument::from_bytes(argument.value)
                          : KernelArgument(start != starts.end() ? buffers_[start->second].get() : nullptr));
    }
  }

  bool is_cut() const { return is_cut_; }
  const std::vector<KernelArgument>& list() const { return list_; }

  void restore() const {
    for (const auto& [start, buffer] : buffers_) {
      const std::int64_t end = start.offset + buffer->size_bytes();
      for (const Piece& piece : pieces_of({.region = start.region, .kept = {{start.offset, end}}})) {
        // A trimmed reproducer lacks the chunks that the launch does not need.
        const std::string bytes = before_.chunks().contains(piece.chunk)
                                      ? piece.cut(before_.read(piece.chunk))
                                      : std::string(piece.bytes, '\0');
        device_.write(*buffer, piece.position() - start.offset, bytes.data(), std::ssize(bytes));
      }
    }
  }

 private:
  Device& device_;
  Snapshot before_;
  std::map<ChunkId, std::shared_ptr<Buffer>> buffers_;  ///< By where they start, so that aliases share one.
  std::vector<KernelArgument> list_;
  bool is_cut_ = false;
};

}  // namespace

bool uses_shared_memory(std::string_view binary, const StagedKernel& kernel) {
  const auto sections = elf::sections_of(binary);
  return kernel.shape.shared_bytes > 0 || !sections.contains(".text." + kernel.symbol) ||
         sections.contains(".nv.shared." + kernel.symbol);
}

RaceLaunch launch_first_blocks(Stage& stage, StagedKernel& kernel) {
  kernel.shape.grid = part_of(kernel.shape.grid, sanitized_blocks, kernel.shape.cluster);
  stage.restore(kernel);
  stage.run_watching(kernel, {});
  return {stage.device().info().name};
}

RaceLaunch simulate_some_groups(Device& device, const Path& folder, const Reproducer& launch) {
  if (launch.source.empty()) fail(ErrorKind::unsupported, "a kernel must be given as source");
  const SimulatedArguments arguments(device, folder, launch);
  const Dim3& grid = launch.shape.grid;
  const std::shared_ptr<Module> module = device.build(
      {"the kernel", whole_grid_prelude(grid, !arguments.is_cut()) + launch.source, {launch.build_options}});
  const std::shared_ptr<Kernel> kernel =
      module->kernel(find_counterpart(launch.symbol, module->kernel_names()));

  LaunchShape shape = launch.shape;
  const Stopwatch total;
  for (std::int64_t groups = 2;; groups = 4 * volume(shape.grid)) {
    shape.grid = part_of(grid, groups);
    arguments.restore();
    const Stopwatch watch;
    device.launch(*kernel, shape, arguments.list());
    device.synchronize();
    if (shape.grid == grid || total.seconds() + 4 * watch.seconds() > simulation_budget_s) break;
  }
  return {device.info().name, arguments.is_cut()};
}

}  // namespace warpsmith
