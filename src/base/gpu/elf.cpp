#include "base/gpu/elf.hpp"

#include <elf.h>

namespace warpsmith::elf {
namespace {

struct Section {
  std::string_view name;
  std::string_view content;
};

std::vector<Section> numbered_sections(std::string_view image) {
  std::vector<Section> sections;
  if (!image.starts_with(ELFMAG)) return sections;
  const auto header = Cursor{image}.take<Elf64_Ehdr>();
  const auto section = [&](std::size_t index) {
    return Cursor{part(part(image, header.e_shoff), index * sizeof(Elf64_Shdr))}.take<Elf64_Shdr>();
  };
  const auto content = [&](const Elf64_Shdr& one) { return part(image, one.sh_offset, one.sh_size); };
  const std::string_view names = content(section(header.e_shstrndx));
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    sections.push_back({Cursor{part(names, section(index).sh_name)}.text(), content(section(index))});
  }
  return sections;
}

std::vector<Symbol> symbols_in(std::string_view image, std::string_view entries, std::string_view names) {
  const std::vector<Section> sections = numbered_sections(image);
  auto by_name = sections_of(image);
  std::vector<Symbol> symbols;
  for (Cursor table{by_name[entries]}; !table.rest.empty();) {
    const auto entry = table.take<Elf64_Sym>();
    const std::string_view name = Cursor{part(by_name[names], entry.st_name)}.text();
    if (name.empty() || ELF64_ST_TYPE(entry.st_info) == STT_SECTION || entry.st_shndx >= sections.size())
      continue;
    symbols.push_back(
        {name, sections[entry.st_shndx].name, entry.st_size, ELF64_ST_TYPE(entry.st_info) == STT_FUNC});
  }
  return symbols;
}

}  // namespace

std::string_view Cursor::text() {
  const std::string_view found = rest.substr(0, rest.find('\0'));
  rest = part(rest, found.size() + 1);
  return found;
}

std::uint64_t Cursor::leb128() {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = take<std::uint8_t>();
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

std::map<std::string_view, std::string_view> sections_of(std::string_view image) {
  std::map<std::string_view, std::string_view> by_name;
  for (const auto& [name, content] : numbered_sections(image)) by_name[name] = content;
  return by_name;
}

std::vector<Symbol> symbols_of(std::string_view image) { return symbols_in(image, ".symtab", ".strtab"); }

std::vector<Symbol> exported_symbols_of(std::string_view image) {
  return symbols_in(image, ".dynsym", ".dynstr");
}

}  // namespace warpsmith::elf
