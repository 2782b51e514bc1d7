#include "base/gpu/code_object.hpp"

#include <elf.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/files/files.hpp"
#include "base/gpu/elf.hpp"
#include "base/json.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith::amd {
namespace {

using elf::Cursor;
using elf::part;

constexpr std::string_view bundle_magic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view compressed_magic = "CCOB";
constexpr std::uint32_t metadata_note = 32;
constexpr std::uint64_t most_bundle_bytes = most_binary_bytes;
constexpr std::int64_t most_argument_bytes = mebibyte;

/// There is one for each object that was linked into this one, as Tensile links thousands.
std::vector<std::string_view> metadata_notes_of(std::string_view object) {
  std::vector<std::string_view> found;
  for (Cursor notes{elf::sections_of(object)[".note"]}; !notes.rest.empty();) {
    const auto note = notes.take<Elf64_Nhdr>();
    const std::string_view content = part(notes.rest, round_up(note.n_namesz, 4));
    if (note.n_type == metadata_note && notes.text() == "AMDGPU")
      found.push_back(part(content, 0, note.n_descsz));
    notes.rest = part(content, round_up(note.n_descsz, 4));
  }
  return found;
}

KernelMetadata read_kernel(const SortedJson& entry) {
  const auto number = [&](const char* key) { return entry.value(key, std::int64_t{0}); };
  KernelMetadata kernel{.symbol = entry.at(".name"),
                        .vector_registers = entry.at(".vgpr_count"),
                        .scalar_registers = entry.at(".sgpr_count"),
                        .vector_spills = number(".vgpr_spill_count"),
                        .scalar_spills = number(".sgpr_spill_count"),
                        .shared_bytes = entry.at(".group_segment_fixed_size"),
                        .private_bytes = entry.at(".private_segment_fixed_size"),
                        .most_threads = number(".max_flat_workgroup_size")};
  for (const SortedJson& argument : entry.value(".args", SortedJson::array())) {
    if (argument.at(".value_kind").get<std::string>().starts_with("hidden_")) continue;
    const ArgumentSlot slot{argument.at(".offset"), argument.at(".size")};
    if (std::min(slot.offset, slot.bytes) < 0 || std::max(slot.offset, slot.bytes) > most_argument_bytes)
      fail(ErrorKind::bad_input, "an argument has {} bytes at {}", slot.bytes, slot.offset);
    kernel.arguments.push_back(slot);
  }
  return kernel;
}

struct BundleEntry {
  std::uint64_t offset, bytes;
  std::string_view id;  ///< "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-".
};

std::vector<BundleEntry> entries_of(std::string_view bundle) {
  Cursor header{part(bundle, bundle_magic.size())};
  std::vector<BundleEntry> entries;
  for (auto left = header.take<std::uint64_t>(); left > 0 && !header.rest.empty(); --left) {
    BundleEntry& entry = entries.emplace_back();
    entry.offset = header.take<std::uint64_t>();
    entry.bytes = header.take<std::uint64_t>();
    const auto id_bytes = header.take<std::uint64_t>();
    entry.id = part(header.rest, 0, id_bytes);
    header.rest = part(header.rest, id_bytes);
  }
  return entries;
}

struct Compressed {
  bool is_zlib;
  std::uint64_t bytes;
  std::string_view data;
};

Compressed read_compressed(std::string_view image) {
  Cursor header{part(image, compressed_magic.size())};
  const auto version = header.take<std::uint16_t>();
  const auto method = header.take<std::uint16_t>();
  if (version < 2 || version > 3 || method > 1) {
    fail(ErrorKind::bad_input,
         "the bundle is compressed in a way that is not known here (version {}, method {}); build it "
         "without --offload-compress",
         version, method);
  }
  const auto size = [&] {
    return version == 2 ? header.take<std::uint32_t>() : header.take<std::uint64_t>();
  };
  const std::uint64_t stored_bytes = size();
  const std::uint64_t bytes = size();
  header.take<std::uint64_t>();  // A hash.
  return {method == 0, bytes, part(part(image, 0, stored_bytes), image.size() - header.rest.size())};
}

std::string decompress(std::string_view image) {
  const auto [is_zlib, bytes, data] = read_compressed(image);
  // zlib expands by at most this much, and zstd's frame repeats its size.
  const bool plausible =
      is_zlib ? bytes / 1032 <= data.size() : ZSTD_getFrameContentSize(data.data(), data.size()) == bytes;
  std::string bundle(plausible && bytes <= most_bundle_bytes ? bytes : 0, '\0');
  uLongf written = bundle.size();
  if (!is_zlib) {
    written = ZSTD_decompress(bundle.data(), bundle.size(), data.data(), data.size());
  } else if (uncompress(reinterpret_cast<Bytef*>(bundle.data()), &written,
                        reinterpret_cast<const Bytef*>(data.data()), data.size()) != Z_OK) {
    written = 0;
  }
  if (written != bytes || !bundle.starts_with(bundle_magic))
    fail(ErrorKind::bad_input, "the compressed bundle is damaged");
  return bundle;
}

/// The target whose code runs on all of a family, such as "gfx11-generic".
std::string_view family_of(std::string_view processor) {
  constexpr std::pair<std::string_view, std::string_view> families[] = {{"gfx908", ""},
                                                                        {"gfx90a", ""},
                                                                        {"gfx90", "gfx9-generic"},
                                                                        {"gfx94", "gfx9-4-generic"},
                                                                        {"gfx95", "gfx9-4-generic"},
                                                                        {"gfx101", "gfx10-1-generic"},
                                                                        {"gfx103", "gfx10-3-generic"},
                                                                        {"gfx110", "gfx11-generic"},
                                                                        {"gfx115", "gfx11-generic"},
                                                                        {"gfx120", "gfx12-generic"}};
  for (const auto& [start, family] : families) {
    if (processor.starts_with(start)) return family;
  }
  return {};
}

/// A feature that either leaves out may be on or off.
bool runs_on(std::string_view built_for, std::string_view target) {
  const std::vector<std::string_view> features = split(built_for, ':');
  const std::string processor = processor_of(target);
  return (features.front() == processor || features.front() == family_of(processor)) &&
         std::all_of(features.begin() + 1, features.end(), [&](std::string_view feature) {
           return contains(target, feature) || !contains(target, feature.substr(0, feature.size() - 1));
         });
}

/// "gfx90a:xnack-" from "amdgcn-amd-amdhsa--gfx90a:xnack-". Empty for the host's.
std::string_view target_in(std::string_view triple) {
  for (const char* start : {"-gfx", "-amdgcnspirv"}) {
    if (const std::size_t at = triple.find(start); at != std::string_view::npos) return triple.substr(at + 1);
  }
  return {};
}

/// Calls `read` on each of the object's metadata notes.
template <typename Reader>
void read_metadata(std::string_view object, const Reader& read) {
  constexpr const char* fault = "the code object's metadata is missing or damaged; is the file whole?";
  const std::vector<std::string_view> notes = metadata_notes_of(object);
  if (notes.empty()) fail(ErrorKind::bad_input, "{}", fault);
  try {
    for (const std::string_view note : notes) read(SortedJson::from_msgpack(note, false));
  } catch (const SortedJson::exception&) {
    fail(ErrorKind::bad_input, "{}", fault);
  }
}

/// Code objects before version 4 do not say what they are for.
void require_target(std::string_view object, std::string_view target) {
  read_metadata(object, [&](const SortedJson& metadata) {
    const std::string triple = metadata.value("amdhsa.target", "");
    if (!triple.empty() && !runs_on(target_in(triple), target))
      fail(ErrorKind::bad_input, "the code object is for {}, not {}", excerpt(target_in(triple)), target);
  });
}

}  // namespace

bool is_code_object(std::string_view image) {
  return image.starts_with(ELFMAG) && Cursor{image}.take<Elf64_Ehdr>().e_machine == EM_AMDGPU;
}

bool is_bundle(std::string_view image) {
  return image.starts_with(bundle_magic) || image.starts_with(compressed_magic);
}

std::vector<KernelMetadata> kernels_of(std::string_view object) {
  std::vector<KernelMetadata> kernels;
  read_metadata(object, [&](const SortedJson& metadata) {
    for (const SortedJson& entry : metadata.at("amdhsa.kernels")) kernels.push_back(read_kernel(entry));
  });
  return kernels;
}

KernelMetadata kernel_of(std::string_view object, std::string_view symbol) {
  for (KernelMetadata& kernel : kernels_of(object)) {
    if (kernel.symbol == symbol) return std::move(kernel);
  }
  fail(ErrorKind::bad_input, "the code object has no kernel {}", excerpt(symbol));
}

std::vector<std::string> variables_of(std::string_view object) {
  std::vector<std::string> names;
  for (const elf::Symbol& symbol : elf::exported_symbols_of(object)) {
    const bool is_data = symbol.section == ".bss" || symbol.section == ".data" || symbol.section == ".rodata";
    // A kernel's descriptor, the mark of a translation unit, or an empty object behind threadIdx.
    const bool is_compilers_own = symbol.name.ends_with(".kd") || contains(to_lower(symbol.name), "__hip_");
    if (is_data && symbol.bytes > 0 && !is_compilers_own) names.emplace_back(symbol.name);
  }
  return names;
}

std::string processor_of(std::string_view target) { return std::string(target.substr(0, target.find(':'))); }

std::string code_object_for(std::string_view image, std::string_view target) {
  if (is_code_object(image)) {
    require_target(image, target);
    return std::string(image);
  }
  if (image.starts_with(compressed_magic)) return code_object_for(decompress(image), target);
  if (!is_bundle(image)) fail(ErrorKind::bad_input, "it is not an AMD code object, or a bundle of them");
  std::vector<std::string> others;
  std::vector<BundleEntry> entries = entries_of(image);
  // HIP takes a family's code only if the GPU has none of its own.
  std::ranges::stable_partition(entries,
                                [](const BundleEntry& entry) { return !contains(entry.id, "-generic"); });
  for (const auto& [offset, bytes, id] : entries) {
    const std::string_view built_for = target_in(id);
    if (built_for.empty()) continue;
    if (!runs_on(built_for, target)) {
      others.push_back(excerpt(built_for));
      continue;
    }
    const std::string_view object = part(image, offset, bytes);
    if (object.size() != bytes || !is_code_object(object))
      fail(ErrorKind::bad_input, "the bundle is damaged");
    return std::string(object);
  }
  fail(ErrorKind::bad_input, "the bundle has no code for {}{}{}", target, others.empty() ? "" : ", only for ",
       join(others, ", "));
}

std::string_view image_at(const void* start) {
  const auto* bytes = static_cast<const char*>(start);
  const auto starts_with = [&](std::string_view magic) {
    return std::strncmp(bytes, magic.data(), magic.size()) == 0;
  };
  // Only what the headers lead to is read.
  const std::string_view all(bytes, most_bundle_bytes);
  std::uint64_t size = 0;
  if (starts_with(ELFMAG)) {
    const auto header = Cursor{all}.take<Elf64_Ehdr>();
    size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
    for (Cursor table{part(all.substr(0, size), header.e_shoff)}; !table.rest.empty();) {
      const auto section = table.take<Elf64_Shdr>();
      if (section.sh_type != SHT_NOBITS) size = std::max(size, section.sh_offset + section.sh_size);
    }
  } else if (starts_with(compressed_magic)) {
    size = read_compressed(all).data.end() - all.begin();
  } else if (starts_with(bundle_magic)) {
    for (const BundleEntry& entry : entries_of(all)) size = std::max(size, entry.offset + entry.bytes);
  }
  return all.substr(0, size);
}

}  // namespace warpsmith::amd
