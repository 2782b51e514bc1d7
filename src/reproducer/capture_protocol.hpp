// What the agents are told to capture, and the logs in which they answer. Both sides come from one
// build, so nothing here is a stored format.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/process/ranks.hpp"
#include "reproducer/kernel_pattern.hpp"
#include "reproducer/reproducer.hpp"

namespace warpsmith {

struct CaptureSettings {
  std::string kernel;
  std::int64_t dispatch = 0;  ///< Counts the kernel's launches inside the window, in each process.
  bool all_memory = false;
  std::int64_t max_bytes = std::numeric_limits<std::int64_t>::max();
  std::int64_t rank = -1;  ///< Of the processes that may capture; negative for any.
};

/// Leaves word that a process of this rank has launched a kernel.
void note_rank(const Path& agent_folder, const JobRank& rank);
std::set<JobRank> noted_ranks(const Path& agent_folder);

/// A better match may start later than a worse one, so each kind has its own folder to be captured into.
Path capture_slot(const Path& agent_folder, Match match);

/// Why the launch that claimed `slot` was not captured.
void write_refusal(const Path& slot, const Error& error);
bool has_refusal(const Path& slot);
/// Throws that error, if there is one.
void throw_refusal(const Path& slot);

/// A kernel that stands in for a reproducer's: a binary, or text for the device's own compiler.
struct Variant {
  std::string binary;
  std::string source;
  std::string build_options;
};

/// What `binary` calls the variable `symbol`. A name in an anonymous namespace holds a hash of its file, and
/// so differs from the program's.
std::string symbol_in(std::string_view binary, const std::string& symbol);

/// Tells apart OpenCL programs, whose kernels may share a name: a library builds one text for each precision.
/// Empty if there is no source.
std::string program_identity(const std::string& source, const std::string& build_options);
/// The same for a kernel in a cubin or in AMD's code object: Triton gives all of a kernel's specialisations
/// one name.
std::string code_identity(std::string_view binary, const std::string& symbol);

void to_json(Json& json, const CaptureSettings& value);
void from_json(const Json& json, CaptureSettings& value);

/// A launch log has a line for each event: one of these letters, then the kernel's symbol.
enum class LaunchEvent : char {
  seen = 's',      ///< A kernel's first launch in the process.
  counted = 'c',   ///< A launch of a matching kernel, inside the window.
  in_graph = 'g',  ///< A matching kernel was put into a graph, where it does not run yet.
};

inline constexpr const char* launch_log_extension = ".launches";

struct KernelEvents {
  std::string symbol;
  std::int64_t counted = 0;  ///< The most in any one process.
  std::int64_t in_graph = 0;
};

/// Every kernel that the logs in `agent_folder` name.
std::vector<KernelEvents> read_launch_logs(const Path& agent_folder);

}  // namespace warpsmith
