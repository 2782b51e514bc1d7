// Files in the cache folder. A cache that cannot be read or written is done without.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/files/files.hpp"

namespace warpsmith {

/// The file for `key` in one section of the cache, such as "kernels".
Path cache_entry(std::string_view section, std::string_view key);

std::optional<std::string> read_cached(const Path& entry);
void write_cached(const Path& entry, std::string_view bytes);

}  // namespace warpsmith
