// Recognises files that people take for traces and that no reader takes.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/files/files.hpp"

namespace warpsmith {

/// What a file is, to follow "is", and how to get one that can be read. Empty if it is of no known kind.
std::string other_format(std::string_view head, const Path& name);

/// Whether `warpsmith export` wrote it. Its events are like PyTorch's, but have lost much.
bool is_perfetto_export(std::string_view head);

/// As `other_format`, for a database that has these tables.
std::string other_database(const std::set<std::string>& tables);

}  // namespace warpsmith
