// The cache of compiled kernels. An entry is "<hash of the rest> <log size>\n<log><image>".
#include <fmt/core.h>

#include <optional>

#include "base/files/cache.hpp"
#include "base/hash.hpp"
#include "base/text/strings.hpp"
#include "device/kernel_source.hpp"

namespace warpsmith {
namespace {

std::string encode(const KernelBinary& binary) {
  const std::string body = fmt::format("{}\n", binary.log.size()) + binary.log + binary.image;
  return content_hash(body) + " " + body;
}

std::optional<KernelBinary> decode(std::string_view entry) {
  const std::size_t space = entry.find(' ');
  std::string_view body = entry.substr(space + 1);
  if (space == std::string_view::npos || entry.substr(0, space) != content_hash(body)) return std::nullopt;
  const std::size_t newline = body.find('\n');
  const auto log_size = static_cast<std::size_t>(parse_integer(body.substr(0, newline)).value_or(-1));
  body.remove_prefix(newline + 1);
  if (log_size > body.size()) return std::nullopt;
  return KernelBinary{.image = std::string(body.substr(log_size)),
                      .log = std::string(body.substr(0, log_size))};
}

}  // namespace

KernelBinary compile_cached(const Compiler& compiler, const KernelSource& source) {
  const std::string_view separator("\0", 1);
  const std::string key = join(
      {compiler.identity(), source.embedded ? "embedded" : "", join(source.options, separator), source.text},
      separator);
  const Path path = cache_entry("kernels", key);
  if (auto cached = decode(read_cached(path).value_or(""))) return std::move(*cached);
  KernelBinary binary = compiler.compile(source);
  write_cached(path, encode(binary));
  return binary;
}

}  // namespace warpsmith
