// Reads the traces of any supported profiler, recognised by their content.
#pragma once

#include <string>
#include <vector>

#include "base/files/input_stream.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

/// Files and folders as one run. Files may be gzipped, and "-" is standard input. Throws `bad_input` for a
/// damaged trace, and for what is not a trace unless it is merely in a folder.
Trace read_traces(const std::vector<std::string>& paths);

/// The same for one file that is open at `path`, and of which only the head has been looked at.
Trace read_traces(InputStream& input, const std::string& path);

/// The same for a file's decoded text. If it is no trace, the message says that the file is `otherwise`.
Trace read_trace_text(std::string text, const std::string& path, const std::string& otherwise);

/// Whether a file is a database, a profiler's binary file or JSON with events, and so is no list or log.
bool starts_as_trace(std::string_view head);

/// Whether one of its files was cut short. It goes by the warning, which is all that a stored trace keeps of
/// that.
bool is_truncated(const Trace& trace);

/// Whether more than a hundredth of its launch calls have no kernel.
bool has_lost_kernels(const Trace& trace);

/// The end of the warning about a process that did not run its exit handlers.
inline constexpr std::string_view abrupt_exit_warning =
    "did not exit in good order, so the work of its last moments may be missing";
/// Whether it has that warning.
bool has_abrupt_exit(const Trace& trace);

}  // namespace warpsmith
