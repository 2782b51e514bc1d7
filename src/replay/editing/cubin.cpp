#include "replay/editing/cubin.hpp"

#include <elf.h>

#include <algorithm>

#include "base/gpu/elf.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

using elf::Cursor;
using elf::part;
using elf::sections_of;

using LineFiles = std::vector<std::pair<std::string_view, std::uint64_t>>;

/// One of DWARF 5's two tables: each entry's path, and its folder's number. It ends at a form that clang does
/// not use for them.
LineFiles described_entries(Cursor& unit, std::string_view strings) {
  enum : std::uint8_t { path = 1, folder = 2 };
  enum : std::uint8_t { text = 0x08, number = 0x0f, digest = 0x1e, text_offset = 0x1f };
  std::vector<std::pair<std::uint64_t, std::uint64_t>> fields(unit.take<std::uint8_t>());
  for (auto& [meaning, form] : fields) {
    meaning = unit.leb128();
    form = unit.leb128();
  }
  LineFiles entries;
  for (std::uint64_t left = unit.leb128(); left > 0 && !fields.empty() && !unit.rest.empty(); --left) {
    auto& entry = entries.emplace_back();
    for (const auto& [meaning, form] : fields) {
      if (form == text || form == text_offset) {
        const std::string_view value =
            form == text ? unit.text() : Cursor{part(strings, unit.take<std::uint32_t>())}.text();
        if (meaning == path) entry.first = value;
      } else if (form == number) {
        if (const std::uint64_t value = unit.leb128(); meaning == folder) entry.second = value;
      } else {
        unit.rest = form == digest ? part(unit.rest, 16) : std::string_view();
      }
    }
  }
  return entries;
}

/// Reads the file table of one unit of DWARF 2 to 5.
void add_files(Cursor unit, std::string_view strings, std::vector<Path>& files) {
  const auto version = unit.take<std::uint16_t>();
  if (version < 2 || version > 5) return;
  unit.rest = part(unit.rest, version == 5 ? 11 : version == 4 ? 9 : 8);
  const auto opcode_base = unit.take<std::uint8_t>();
  unit.rest = part(unit.rest, opcode_base - 1U);
  std::vector<Path> folders;
  LineFiles names;
  if (version == 5) {
    // The first is the compiler's working folder, from which the others start.
    for (const auto& entry : described_entries(unit, strings))
      folders.push_back(folders.empty() ? Path(entry.first) : folders.front() / entry.first);
    names = described_entries(unit, strings);
  } else {
    folders.emplace_back();
    for (auto name = unit.text(); !name.empty(); name = unit.text()) folders.emplace_back(name);
    for (auto name = unit.text(); !name.empty(); name = unit.text()) {
      names.emplace_back(name, unit.leb128());
      unit.leb128();  // The file's time.
      unit.leb128();  // Its size.
    }
  }
  for (const auto& [name, folder] : names) {
    const Path path = ((folder < folders.size() ? folders[folder] : Path()) / name).lexically_normal();
    if (std::ranges::find(files, path) == files.end()) files.push_back(path);
  }
}

}  // namespace

std::vector<Path> cubin_source_files(std::string_view cubin) {
  std::vector<Path> files;
  auto sections = sections_of(cubin);
  for (Cursor lines{sections[".debug_line"]}; !lines.rest.empty();) {
    const auto bytes = lines.take<std::uint32_t>();
    add_files(Cursor{part(lines.rest, 0, bytes)}, sections[".debug_line_str"], files);
    lines.rest = part(lines.rest, bytes);
  }
  return files;
}

std::string cubin_target(std::string_view cubin, const std::string& device_arch) {
  const std::string_view note = sections_of(cubin)[".note.nv.tkinfo"];
  if (contains(note, "-arch " + device_arch + "a")) return device_arch + "a";
  // A family's code also runs on its later members, as that of sm_100f does on sm_103.
  for (std::string member = device_arch; !member.empty() && member.back() >= '0'; --member.back()) {
    if (contains(note, "-arch " + member + "f")) return member + "f";
  }
  // Toolkits that write no such note set a flag, in the first layout of the header's flags.
  constexpr unsigned accelerated = 0x800;
  const auto header = Cursor{cubin}.take<Elf64_Ehdr>();
  const bool flagged =
      cubin.starts_with(ELFMAG) && header.e_ident[EI_ABIVERSION] == 7 && (header.e_flags & accelerated) != 0;
  return flagged ? device_arch + "a" : device_arch;
}

std::vector<std::string> cubin_functions(std::string_view cubin) {
  constexpr std::string_view prefix = ".text.";
  std::vector<std::string> symbols;
  for (const auto& [name, content] : sections_of(cubin)) {
    if (name.starts_with(prefix)) symbols.emplace_back(name.substr(prefix.size()));
  }
  return symbols;
}

bool is_same_code(std::string_view one, std::string_view other) {
  const auto code_in = [](std::string_view image) {
    auto sections = sections_of(image);
    std::erase_if(sections, [](const auto& section) {
      const std::string_view name = section.first;
      return contains(name, "debug") || name.ends_with("hash") || name == ".strtab" || name == ".dynstr";
    });
    return sections;
  };
  const auto code = code_in(one);
  return code.empty() ? one == other : code == code_in(other);
}

}  // namespace warpsmith
