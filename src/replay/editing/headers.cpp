#include "replay/editing/headers.hpp"

#include <algorithm>

#include "base/text/strings.hpp"
#include "replay/editing/flags.hpp"

namespace warpsmith {

bool is_installed(const Path& path) {
  const std::string& text = path.native();
  for (const char* start :
       {"/usr/include", "/usr/lib", "/usr/local/include", "/usr/local/cuda", "/opt/rocm"}) {
    if (text.starts_with(start)) return true;
  }
  if (contains(text, "/site-packages/") || contains(text, "/dist-packages/")) return true;
  std::error_code ignored;
  for (Path folder = path; folder.has_relative_path(); folder = folder.parent_path()) {
    if (exists(folder / "cuda_runtime_api.h", ignored)) return true;
  }
  return false;
}

LocalHeaders local_headers(const SourceFile& unit, const std::vector<std::string>& flags) {
  LocalHeaders headers;
  std::vector<Path> folders;
  std::vector<SourceFile> pending{unit};
  const auto add = [&](const Path& path, const Path& through) {
    if (is_installed(path) || !is_regular_file(path)) return;
    headers.reached_through.insert(through);
    if (path == unit.path) return;
    if (headers.files.insert(path).second) pending.push_back({path, read_file(path)});
  };
  for (const std::string& flag : flags) {
    const auto path = as_path_flag(flag);
    if (path && path->option == "-I") folders.push_back(path->path);
    if (path && path->option == "-include=") add(path->path, path->path);
  }
  while (!pending.empty()) {
    const SourceFile file = std::move(pending.back());
    pending.pop_back();
    for (const Include& include : find_includes(file.text)) {
      if (Path(include.name).is_absolute()) continue;  // A copy of it would never be read.
      const Path header = find_header(include, file.path, folders);
      const auto through = std::ranges::find(
          folders, header, [&](const Path& folder) { return (folder / include.name).lexically_normal(); });
      if (!header.empty()) add(header, through != folders.end() ? *through : Path());
      if (header.empty() && include.quoted) headers.missing.insert(include.name);
    }
  }
  return headers;
}

}  // namespace warpsmith
