// Asks what is at a path, and guards what a command is about to write.
#pragma once

#include <string>
#include <vector>

#include "base/files/files.hpp"

namespace warpsmith {

struct DatabaseFormat;

/// These follow links, and are false for what cannot be looked at.
bool is_there(const Path& path);
bool is_file(const Path& path);
bool is_folder(const Path& path);

/// By their spelling alone.
bool is_inside(const Path& path, const Path& folder);

/// Creates it if need be. Throws `bad_input` unless files can then be made in it.
void make_writable_folder(const Path& folder);

/// As `require_writable`. Also throws `bad_input` if `path` is one of `inputs`, or is a database of any
/// format but `replaceable`.
void require_replaceable(const Path& path, const std::vector<std::string>& inputs,
                         const DatabaseFormat* replaceable = nullptr);

}  // namespace warpsmith
