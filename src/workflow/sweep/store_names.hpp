// Names the stores that are kept in the data folder, and finds them again.
#pragma once

#include <string_view>

#include "base/files/files.hpp"

namespace warpsmith {

/// A new file name for a run's store, in the data folder, which it creates. `subject` is any text that tells
/// what the run is of.
Path new_store_path(std::string_view subject = {});

/// The store with that subject that was last written to, itself or its shards; empty if there is none.
Path newest_store_path(std::string_view subject);

/// Where the shards of a store are kept while Slurm runs them.
Path shards_folder(const Path& store);

}  // namespace warpsmith
