// Reads 64-bit ELF images in memory, such as cubins. A damaged one reads as having less in it.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace warpsmith::elf {

inline std::string_view part(std::string_view bytes, std::uint64_t start,
                             std::uint64_t size = std::string_view::npos) {
  return start <= bytes.size() ? bytes.substr(start, size) : std::string_view();
}

/// Reads from the front. Past the end it gives zeros and empty strings, which end every list.
struct Cursor {
  std::string_view rest;

  template <typename Value>
  Value take() {
    Value value{};
    if (rest.size() >= sizeof value) rest.copy(reinterpret_cast<char*>(&value), sizeof value);
    rest = part(rest, sizeof value);
    return value;
  }

  std::string_view text();
  std::uint64_t leb128();
};

/// Each section's content, by name.
std::map<std::string_view, std::string_view> sections_of(std::string_view image);

struct Symbol {
  std::string_view name;
  std::string_view section;  ///< Empty for one that the image uses and does not define.
  std::uint64_t bytes;
  bool is_function;
};

std::vector<Symbol> symbols_of(std::string_view image);
/// Those of a shared object that a loader sees.
std::vector<Symbol> exported_symbols_of(std::string_view image);

}  // namespace warpsmith::elf
