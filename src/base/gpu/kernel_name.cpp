#include "base/gpu/kernel_name.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>

#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view anonymous = "(anonymous namespace)::";
constexpr std::size_t short_name_width = 96;

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Where the bracket opens that the last character of `text` closes.
std::size_t opening_of_last(std::string_view text, char open, char close) {
  int depth = 0;
  for (std::size_t i = text.size(); i-- > 0;) {
    if (text[i] == close) ++depth;
    if (text[i] == open && --depth == 0) return i;
  }
  return std::string_view::npos;
}

std::string without_namespaces(std::string_view name) {
  std::string result;
  while (!name.empty()) {
    if (name.starts_with(anonymous)) {
      name.remove_prefix(anonymous.size());
    } else if (name.starts_with("::") && !result.empty() && is_word(result.back())) {
      while (!result.empty() && is_word(result.back())) result.pop_back();
      name.remove_prefix(2);
    } else {
      result += name.front();
      name.remove_prefix(1);
    }
  }
  return result;
}

}  // namespace

std::string demangle(std::string_view symbol) {
  for (const std::string_view ending : {" [clone .kd]", ".kd"}) {
    if (symbol.ends_with(ending)) symbol.remove_suffix(ending.size());
  }
  std::string name(symbol);
  // Without this test, a kernel called "f" would come back as "float".
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> readable(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free);
  return readable ? readable.get() : name;
}

std::string qualified_kernel_name(std::string_view demangled) {
  std::string_view name = demangled;
  if (name.ends_with(')')) {
    const std::size_t open = opening_of_last(name, '(', ')');
    // A blank before the bracket makes it prose: "Memcpy HtoD (Pageable)".
    if (open == std::string_view::npos || open == 0 || name[open - 1] == ' ') return std::string(name);
    name = name.substr(0, open);
  }
  if (name.starts_with("void ")) return std::string(name.substr(5));
  if (name.starts_with("std::enable_if<")) {
    constexpr std::string_view type = ">::type ";
    for (std::size_t at = name.find(type); at != std::string_view::npos; at = name.find(type, at + 1)) {
      if (opening_of_last(name.substr(0, at + 1), '<', '>') == name.find('<')) {
        return std::string(name.substr(at + type.size()));
      }
    }
  }
  return std::string(name);
}

std::string short_kernel_name(std::string_view demangled) {
  std::string name = without_namespaces(qualified_kernel_name(demangled));
  if (display_width(name) <= short_name_width || name.find('<') >= short_name_width) return name;
  return std::string(first_characters(name, short_name_width)) + "...>";
}

bool is_name_of_kernel(std::string_view text, std::string_view symbol) {
  const std::string full = demangle(symbol);
  return text == symbol || text == full || text == qualified_kernel_name(full) ||
         text == short_kernel_name(full);
}

bool is_collective(std::string_view symbol, bool among_ranks) {
  const std::string qualified = qualified_kernel_name(demangle(symbol));
  const std::string name = to_lower(qualified.substr(0, qualified.find('<')));
  const auto starts_a_word = [&](std::string_view part) {
    for (std::size_t at = name.find(part); at != std::string::npos; at = name.find(part, at + 1)) {
      if (at == 0 || std::isalpha(static_cast<unsigned char>(name[at - 1])) == 0) return true;
    }
    return false;
  };
  const auto libraries = {"nccl", "rccl", "msccl", "nvshmem", "rocshmem", "cross_device_reduce"};
  const auto operations = {"allreduce",     "all_reduce",     "allgather", "all_gather",
                           "reducescatter", "reduce_scatter", "alltoall",  "all_to_all"};
  return std::ranges::any_of(libraries, starts_a_word) ||
         (among_ranks &&
          std::ranges::any_of(operations, [&](const char* part) { return contains(name, part); }));
}

}  // namespace warpsmith
