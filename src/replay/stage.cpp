#include "replay/stage.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/hash.hpp"
#include "replay/signature.hpp"
#include "reproducer/pages.hpp"

namespace warpsmith {
namespace {

template <typename Items>
auto& of_region(Items& items, int region) {
  return items[static_cast<std::size_t>(region)];
}

std::uint64_t address_of(const Buffer& buffer) { return std::bit_cast<std::uint64_t>(buffer.address()); }

std::shared_ptr<Module> compile(Device& device, const std::string& name, const std::string& text,
                                const std::string& options) {
  return device.build({name, text, {options}});
}

}  // namespace

std::vector<Piece> pieces_of(const MemorySpan& span) {
  std::vector<Piece> pieces;
  std::int64_t offset = 0;
  for (const ByteRange& range : span.kept) {
    for (std::int64_t at = range.begin; at < range.end;) {
      const std::int64_t skip = at % chunk_bytes;
      const std::int64_t bytes = std::min(chunk_bytes - skip, range.end - at);
      pieces.push_back({{span.region, at - skip},
                        static_cast<std::size_t>(skip),
                        static_cast<std::size_t>(bytes),
                        static_cast<std::size_t>(offset)});
      at += bytes;
      offset += bytes;
    }
  }
  return pieces;
}

Stage::Stage(Device& device, const Path& folder, Reproducer reproducer, PlacedMemory placement)
    : device_(device),
      reproducer_(std::move(reproducer)),
      before_(before_path(folder), reproducer_.regions),
      after_(after_path(folder), reproducer_.regions),
      allocations_(std::move(placement.regions)),
      guards_(std::move(placement.guards)),
      filler_(device) {
  fill_dropped(Filler::ones);
}

std::unique_ptr<Stage> Stage::create(Device& device, const Path& folder, Reproducer reproducer) {
  std::optional<PlacedMemory> placement = place_regions(device, reproducer.regions);
  if (!placement) return nullptr;
  return std::unique_ptr<Stage>(new Stage(device, folder, std::move(reproducer), std::move(*placement)));
}

StagedKernel Stage::load_original() {
  const bool has_source = !reproducer_.source.empty();
  try {
    if (!has_source || reproducer_.device_name == device_.info().name) {
      return bind(device_.load({reproducer_.binary}), reproducer_.binary, reproducer_.symbol,
                  reproducer_.shape);
    }
  } catch (const Error&) {
    // Another version of the driver refuses the binary, but can build the text.
    if (!has_source) throw;
  }
  return bind(compile(device_, "the captured program", reproducer_.source, reproducer_.build_options), {},
              reproducer_.symbol, reproducer_.shape);
}

StagedKernel Stage::load_variant(const Variant& variant, const LaunchShape& shape) {
  std::shared_ptr<Module> module;
  try {
    module = variant.source.empty() ? device_.load({variant.binary})
                                    : compile(device_, "the variant", variant.source, variant.build_options);
  } catch (const Error& error) {
    if (!variant.source.empty()) throw Error(ErrorKind::bad_input, error.what());
    fail(ErrorKind::bad_input,
         "the variant cannot run on {} ({}): {}; give source, or what 'warpsmith recompile' built",
         device_.info().name, device_.info().arch, error.what());
  }
  const std::string symbol = find_counterpart(reproducer_.symbol, module->kernel_names());
  require_same_parameters(reproducer_, load_original().kernel->parameters(),
                          module->kernel(symbol)->parameters());
  return bind(module, variant.binary, symbol, shape);
}

StagedKernel Stage::bind(const std::shared_ptr<Module>& module, std::string_view binary,
                         const std::string& symbol, const LaunchShape& shape) const {
  StagedKernel staged;
  staged.device = &device_;
  staged.symbol = symbol;
  staged.kernel = module->kernel(symbol);
  staged.shape = shape;
  // Timed alone, it has nothing to overlap with.
  staged.shape.overlaps_previous = false;
  staged.memory = allocations_;
  for (std::size_t i = 0; i < allocations_.size(); ++i) {
    const MemoryRegion& region = reproducer_.regions[i];
    if (region.symbol.empty()) continue;
    staged.memory[i] = module->variable(symbol_in(binary, region.symbol));
    if (staged.memory[i] && staged.memory[i]->size_bytes() != region.bytes) {
      fail(ErrorKind::bad_input,
           "the variable {} has {} bytes in the variant and {} in the program; rename it, or keep its size",
           region.symbol, staged.memory[i]->size_bytes(), region.bytes);
    }
  }

  std::vector<CapturedArgument> arguments = reproducer_.arguments;
  staged.slices.resize(arguments.size());
  for (const CapturedPointer& pointer : reproducer_.pointers) {
    const auto index = static_cast<std::size_t>(pointer.argument);
    const std::shared_ptr<Buffer>& memory = of_region(staged.memory, pointer.region);
    if (!memory)
      fail(ErrorKind::bad_input, "argument {} points to the variable {}, which this kernel's file lacks",
           index, of_region(reproducer_.regions, pointer.region).symbol);
    if (arguments[index].kind == CapturedArgument::Kind::buffer) {
      const bool whole = arguments[index].bytes == memory->size_bytes();
      staged.slices[index] = whole ? memory : memory->slice(pointer.offset, arguments[index].bytes);
    } else if (arguments[index].kind == CapturedArgument::Kind::value) {
      const std::uint64_t address = address_of(*memory) + static_cast<std::uint64_t>(pointer.offset);
      std::memcpy(arguments[index].value.data() + pointer.at, &address, sizeof address);
    }
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    using enum CapturedArgument::Kind;
    staged.arguments.push_back(arguments[i].kind == buffer  ? KernelArgument(staged.slices[i])
                               : arguments[i].kind == local ? KernelArgument::local(arguments[i].bytes)
                                                            : KernelArgument::from_bytes(arguments[i].value));
  }
  return staged;
}

/// Variables lie elsewhere in each process, so one that points to another is translated on the way in and
/// out.
std::string Stage::move_addresses(const StagedKernel& kernel, ChunkId id, std::string chunk,
                                  bool to_replay) const {
  if (!is_variable(id.region)) return chunk;
  for (std::size_t at = 0; at + sizeof(std::uint64_t) <= chunk.size(); at += sizeof(std::uint64_t)) {
    std::uint64_t word = 0;
    std::memcpy(&word, &chunk[at], sizeof word);
    for (std::size_t i = 0; i < allocations_.size() && word >> 48U == 0 && word != 0; ++i) {
      const MemoryRegion& region = reproducer_.regions[i];
      if (region.symbol.empty() || !kernel.memory[i]) continue;
      const std::uint64_t offset = word - (to_replay ? region.address : address_of(*kernel.memory[i]));
      if (offset >= static_cast<std::uint64_t>(region.bytes)) continue;
      word = offset + (to_replay ? address_of(*kernel.memory[i]) : region.address);
      std::memcpy(&chunk[at], &word, sizeof word);
      break;
    }
  }
  return chunk;
}

void Stage::restore(const StagedKernel& kernel, Scope scope) {
  const auto kept_of = [&](ChunkId id) {
    return without({id.offset, id.offset + before_.chunks().at(id).bytes},
                   of_region(reproducer_.regions, id.region).dropped);
  };
  std::vector<ChunkId> stale;
  for (const auto& [id, chunk] : before_.chunks()) {
    if (scope == Scope::variables && !is_variable(id.region)) continue;
    if (of_region(kernel.memory, id.region) && !pristine_.contains(id) && !kept_of(id).empty())
      stale.push_back(id);
  }
  before_.read_each(stale, [&](ChunkId id, std::string stored) {
    const std::string content = move_addresses(kernel, id, std::move(stored), true);
    for (const ByteRange& range : kept_of(id)) {
      device_.write(*of_region(kernel.memory, id.region), range.begin,
                    content.data() + (range.begin - id.offset), range.bytes());
    }
    if (of_region(allocations_, id.region)) pristine_.insert(id);
  });
}

void Stage::write(const StagedKernel& kernel, const Piece& piece, std::string_view bytes) {
  pristine_.erase(piece.chunk);
  if (const std::shared_ptr<Buffer>& memory = of_region(kernel.memory, piece.chunk.region)) {
    device_.write(*memory, piece.position(), bytes.data(), std::ssize(bytes));
  }
}

std::string Stage::read(const StagedKernel& kernel, ChunkId id) const {
  const std::shared_ptr<Buffer>& memory = of_region(kernel.memory, id.region);
  // A variant that lacks a variable leaves it as it was.
  if (!memory) return before_.read(id);
  std::string chunk(static_cast<std::size_t>(before_.chunks().at(id).bytes), '\0');
  device_.read(chunk.data(), *memory, id.offset, std::ssize(chunk));
  blank_dropped(chunk, of_region(reproducer_.regions, id.region), id.offset);
  return move_addresses(kernel, id, std::move(chunk), false);
}

void Stage::distrust(const std::set<ChunkId>& chunks) {
  for (const ChunkId id : chunks) pristine_.erase(id);
}

void Stage::fill_dropped(Filler filler) {
  for (std::size_t i = 0; i < allocations_.size(); ++i) {
    for (const ByteRange& range : reproducer_.regions[i].dropped)
      filler_.fill(*allocations_[i], range, filler);
  }
}

std::uint64_t Stage::inspect(const StagedKernel& kernel, ChunkId id) {
  const std::uint64_t hash = quick_hash(read(kernel, id));
  if (hash == before_.chunks().at(id).hash && of_region(allocations_, id.region)) pristine_.insert(id);
  if (hash != snapshot_after(id).chunks().at(id).hash) unexpected_.insert(id);
  return hash;
}

std::uint64_t Stage::run(StagedKernel& kernel) {
  pristine_.clear();
  run_watching(kernel, {});
  std::uint64_t outcome = 0;
  for (const auto& [id, chunk] : before_.chunks()) outcome = 31 * outcome + inspect(kernel, id);
  return outcome;
}

bool Stage::run_watching(StagedKernel& kernel, const std::set<ChunkId>& watched) {
  kernel.enqueue({});
  return inspect_watched(kernel, watched);
}

bool Stage::inspect_watched(const StagedKernel& kernel, const std::set<ChunkId>& watched) {
  distrust(watched);
  unexpected_.clear();
  device_.synchronize();
  for (const ChunkId id : watched) inspect(kernel, id);
  return unexpected_.empty();
}

bool Stage::changes(const MemorySpan& span) const {
  return std::ranges::any_of(pieces_of(span), [&](const Piece& piece) {
    return after_.chunks().contains(piece.chunk) && before(piece) != expected(piece);
  });
}

std::function<void()> Stage::back_up(const StagedKernel& kernel, const std::set<ChunkId>& chunks) {
  std::vector<std::pair<ChunkId, std::int64_t>> runs;
  for (const ChunkId id : chunks) {
    if (!of_region(kernel.memory, id.region)) continue;
    if (runs.empty() ||
        id != ChunkId{runs.back().first.region, runs.back().first.offset + runs.back().second})
      runs.emplace_back(id, 0);
    runs.back().second += before_.chunks().at(id).bytes;
  }
  std::vector<std::pair<std::shared_ptr<Buffer>, std::shared_ptr<Buffer>>> backups;
  for (const auto& [start, bytes] : runs) {
    const auto& [live, backup] = backups.emplace_back(
        of_region(kernel.memory, start.region)->slice(start.offset, bytes), device_.allocate(bytes));
    device_.copy(*backup, *live);
  }
  return [&device = device_, backups] {
    for (const auto& [live, backup] : backups) device.copy(*live, *backup);
  };
}

std::vector<std::function<void()>> Stage::make_resets(const std::vector<StagedKernel>& kernels) {
  std::set<ChunkId> in_allocations;
  std::set<ChunkId> in_variables;
  for (const auto& [id, chunk] : after_.chunks())
    (of_region(allocations_, id.region) ? in_allocations : in_variables).insert(id);
  for (const StagedKernel& kernel : kernels) restore(kernel);
  pristine_.clear();
  const std::function<void()> shared = back_up(kernels.front(), in_allocations);
  std::vector<std::function<void()>> resets;
  resets.reserve(kernels.size());
  for (const StagedKernel& kernel : kernels) {
    resets.emplace_back([shared, own = back_up(kernel, in_variables)] {
      shared();
      own();
    });
  }
  return resets;
}

}  // namespace warpsmith
