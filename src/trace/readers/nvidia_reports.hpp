// The reports of Nsight Systems and Nsight Compute, whose formats are closed: their own tools export them.
#pragma once

#include <optional>
#include <string>

#include "base/files/input_stream.hpp"

namespace warpsmith {

enum class NvidiaTool { systems, compute };

/// The tool that wrote a file which starts so, or is named so.
std::optional<NvidiaTool> tool_of_report(std::string_view head, const Path& name = {});

struct ExportedReport {
  Path file;            ///< A database of Nsight Systems, or Nsight Compute's raw page as CSV.
  std::string why_not;  ///< If there is no file: what the report is, and the command that exports it.
};

/// Runs the tool, if it is installed, on `input`, which is still unread and was opened at `path`. It writes
/// only into `scratch`.
ExportedReport export_report(NvidiaTool tool, InputStream& input, const std::string& path,
                             const Path& scratch);

}  // namespace warpsmith
