// Finds Warpsmith's own files from whichever of its binaries is running, wherever they have been moved.
#pragma once

#include "base/files/files.hpp"

namespace warpsmith {

/// The folder that holds bin/ and lib/warpsmith: a build folder, a prefix or the Python package.
Path installation_folder();

/// The `warpsmith` command, which also serves as every worker.
Path command_path();

}  // namespace warpsmith
