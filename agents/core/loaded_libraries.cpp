#include "core/loaded_libraries.hpp"

#include <link.h>

#include "base/files/files.hpp"

namespace warpsmith::agent {

std::vector<std::string> loaded_libraries(std::string_view prefix) {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
        static_cast<std::vector<std::string>*>(found)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  std::erase_if(paths, [&](const Path& path) { return !path.filename().string().starts_with(prefix); });
  return paths;
}

}  // namespace warpsmith::agent
