#include "base/files/cache.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"

namespace warpsmith {

Path cache_entry(std::string_view section, std::string_view key) {
  return cache_folder() / section / content_hash(key);
}

std::optional<std::string> read_cached(const Path& entry) {
  try {
    return read_file(entry);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_cached(const Path& entry, std::string_view bytes) {
  try {
    std::filesystem::create_directories(entry.parent_path());
    write_file_atomically(entry, bytes);
  } catch (const std::runtime_error&) {
    return;
  }
}

}  // namespace warpsmith
