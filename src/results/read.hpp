// Reads Warpsmith's own results back, from a store or from JSON.
#pragma once

#include <string>
#include <string_view>

#include "results/sweep_plan.hpp"

namespace warpsmith {

class Database;

/// Reads a store or a shard's JSON, as `read_results` does, with the records as they were written.
StoredSweep read_sweep(const std::string& path);
StoredSweep sweep_in_store(Database database, const std::string& source_name);

/// Reads a store, or the JSON that `bench` writes, gzipped or not. A newer format is refused by name.
Results read_results(const std::string& path);
/// The same from a file's content.
Results parse_results(std::string_view bytes, const std::string& source_name);

/// Whether a file that starts with `head` is a store.
bool is_result_store(std::string_view head);

}  // namespace warpsmith
