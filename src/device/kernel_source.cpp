#include "device/kernel_source.hpp"

#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr std::pair<std::string_view, const char*> embedded_files[] = {
#include "kernel_files.inc"
};

std::string_view embedded_file(std::string_view file) {
  for (const auto& [name, text] : embedded_files) {
    if (name == file) return text;
  }
  fail(ErrorKind::failed, "kernels/{} is not embedded in this build", file);
}

void append_expanded(std::string& out, std::string_view text, std::set<std::string_view>& seen) {
  constexpr std::string_view directive = "#include \"";
  for (std::string_view line : split(text, '\n')) {
    if (line.starts_with(directive)) {
      line.remove_prefix(directive.size());
      const std::string_view file = line.substr(0, line.find('"'));
      if (seen.insert(file).second) append_expanded(out, embedded_file(file), seen);
    } else if (line != "#pragma once") {
      out.append(line).push_back('\n');
    }
  }
}

}  // namespace

KernelSource embedded_source(std::string_view file, std::string_view preamble) {
  KernelSource source{.name = std::string(file.substr(file.rfind('/') + 1)), .embedded = true};
  std::set<std::string_view> seen;
  append_expanded(source.text, preamble, seen);
  append_expanded(source.text, embedded_file(file), seen);
  return source;
}

}  // namespace warpsmith
