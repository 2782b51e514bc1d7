// Opens a user's SQLite file so that it, and the folder that it is in, stay exactly as they were.
#pragma once

#include <functional>
#include <string>

#include "base/files/input_stream.hpp"
#include "base/files/sqlite.hpp"

namespace warpsmith {

/// Writes the rest of `input`, decompressed, to a new file in a temporary folder.
void copy_out(InputStream& input, const Path& target);

/// Calls `read` with the database that `input`, still unread, was opened on at `path`. It works on a
/// temporary copy if the file is compressed, is a pipe, or has a journal. Throws `bad_input` if it is
/// truncated.
void with_database(InputStream& input, const std::string& path, const std::function<void(Database)>& read);

}  // namespace warpsmith
