// A Trace on disk: a SQLite file whose tables are packed, so that ten million launches load in a moment.
#pragma once

#include <string>

#include "base/files/files.hpp"
#include "base/files/sqlite.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

/// Replaces `path` atomically, or leaves it as it was.
void write_trace(const Trace& trace, const Path& path);

/// Throws `bad_input`, naming `source_name`, for anything but an intact trace of ours.
Trace read_trace(Database database, const std::string& source_name);

}  // namespace warpsmith
