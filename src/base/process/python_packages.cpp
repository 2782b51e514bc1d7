#include "base/process/python_packages.hpp"

#include <glob.h>

#include <algorithm>
#include <iterator>

#include "base/files/installation.hpp"
#include "base/process/programs.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {

std::vector<Path> matches_below(const std::string& root, const std::string& pattern) {
  if (root.empty()) return {};
  std::string escaped;
  for (const char c : root) escaped += contains("*?[\\", {&c, 1}) ? std::string{'\\', c} : std::string{c};
  std::vector<Path> found;
  glob_t matches{};
  if (glob((escaped + "/" + pattern).c_str(), 0, nullptr, &matches) == 0)
    found.assign(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
  return found;
}

std::vector<Path> in_python_environment(const std::string& prefix, const std::string& pattern) {
  return matches_below(prefix, "lib/python3*/*-packages/" + pattern);
}

std::vector<Path> in_python_environments(const std::string& pattern) {
  std::vector<Path> found;
  // Installed by pip, we lie beside the other packages, whether or not the environment has been activated.
  if (std::error_code ignored; exists(installation_folder() / "__init__.py", ignored))
    found = matches_below(installation_folder().parent_path(), pattern);
  std::vector<std::string> prefixes{environment("VIRTUAL_ENV"), environment("CONDA_PREFIX"),
                                    environment("HOME") + "/.local", "/usr/local"};
  // Containers often put an environment on the PATH without activating it.
  for (const Path& folder : folders_on_path()) {
    if (folder.is_absolute()) prefixes.push_back(folder / "..");
  }
  for (const std::string& prefix : prefixes)
    std::ranges::move(in_python_environment(prefix, pattern), std::back_inserter(found));
  return found;
}

}  // namespace warpsmith
