// Finds ROCm's programs, installed or in a build folder.
#pragma once

#include <string>
#include <vector>

#include "base/files/files.hpp"

namespace warpsmith {

/// Looks in `$ROCM_PATH/bin` and then on the PATH; without that variable, on the PATH and then in
/// /opt/rocm/bin. ROCm from pip comes last. Empty if it is in none.
Path find_rocm_program(const std::string& name);

/// Looks only in the ROCm that pip has installed into the environment of `program`, such as its Python.
Path find_rocm_program_beside(const Path& program, const std::string& name);

/// As `find_rocm_program`, but throws `missing`, which names the `package` to install.
Path require_rocm_program(const std::string& name, const std::string& package);

/// The folders that have `bin/PROGRAM`, looked for as rocMLIR's perfRunner does: the current one if it has;
/// else those in the current git checkout or, outside any, in `$WORKSPACE` or the home folder. The search
/// goes three levels deep, and enters no hidden folder.
std::vector<Path> search_build_folders(const std::string& program);

}  // namespace warpsmith
