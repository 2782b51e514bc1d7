// What the runner and the agents in a traced program agree on: where settings are, and the raw records.
// Both sides come from one build, so nothing here is a stored format.
#pragma once

#include <array>
#include <cstdint>
#include <ctime>

#include "base/gpu/memory_kind.hpp"

namespace warpsmith {

/// Names the file that holds the agents' settings, as JSON.
inline constexpr const char* agent_settings_variable = "WARPSMITH_AGENT_SETTINGS";
/// That file's name in the agents' folder.
inline constexpr const char* agent_settings_file = "agent-settings.json";
/// Files in the agents' folder with this extension hold one message a line, as JSON.
inline constexpr const char* agent_messages_extension = ".messages";

/// How the name starts of the NVTX range that `profile --operators` puts around the capture of a graph.
inline constexpr const char* graph_capture_range = "warpsmith: graph capture";

/// The clock of the window and of every raw record. It is the same in all processes of a host.
inline std::int64_t monotonic_ns() noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000LL + now.tv_nsec;
}

/// A record file is a series of chunks. In each, records follow one another until a zero header or the
/// end. A record is a header, one of the structs below and its text, padded to 8 bytes. The header is
/// stored last, so a record that was being written when the process died is never seen.
namespace raw {

inline constexpr const char* extension = ".records";
inline constexpr std::size_t chunk_bytes = 1 << 20;

/// Not a `bool`: the file is in the program's memory, where a stray write can leave any value.
using Flag = std::uint8_t;

enum class Type : std::uint32_t {
  none,
  process,
  name,
  device,
  kernel,
  transfer,
  call,
  allocation,
  range,
  gate,
  overhead,
  backlog,
  graph_node
};

struct Header {
  Type type;
  std::uint32_t bytes;  ///< Of the struct and the text, without padding.
};

/// The first record of a file. Its text is the program's name.
struct Process {
  static constexpr Type type = Type::process;
  std::int64_t pid;
};

/// Gives its text a number, from 1, by which later records of the file refer to it.
struct Name {
  static constexpr Type type = Type::name;
  std::uint32_t id;
};

/// Properties that are unknown are 0.
struct Device {
  static constexpr Type type = Type::device;
  std::uint32_t id;
  std::uint32_t name;
  std::uint32_t arch;
  std::uint32_t vendor;
  std::uint32_t identity;  ///< A name that is the same in every process which uses this device.
  std::uint32_t compute_units;
  std::uint32_t warp_threads;
  std::uint32_t max_warps_per_unit;
  std::uint32_t max_blocks_per_unit;
  std::uint32_t registers_per_unit;
  std::uint32_t shared_bytes_per_unit;
  std::uint32_t clock_mhz;
  std::uint64_t memory_bytes;
  std::uint64_t cache_bytes;
  std::uint64_t bandwidth_bytes_per_s;
};

/// What kernels and transfers share.
struct Work {
  std::int64_t start_ns;  ///< Both are 0 for work that had not ended.
  std::int64_t end_ns;
  std::uint32_t device;
  std::uint32_t stream;
  std::uint32_t correlation;  ///< That of the call which asked for it.
  std::uint32_t graph;        ///< 0 outside a graph.
  std::uint64_t node;         ///< That of a `GraphNode`, or 0.
};

struct Kernel {
  static constexpr Type type = Type::kernel;
  Work work;
  std::uint32_t name;                 ///< As the runtime spells it.
  std::array<std::uint32_t, 3> grid;  ///< In blocks, or in threads if `block` is zero.
  std::array<std::uint32_t, 3> block;
  std::array<std::uint32_t, 3> cluster;
  std::int32_t registers;  ///< These three are -1 if unknown.
  std::int32_t shared_bytes;
  std::int32_t local_bytes;
};

struct Transfer {
  static constexpr Type type = Type::transfer;
  Work work;
  std::int64_t bytes;
  TransferKind kind;
  MemoryKind source;
  MemoryKind destination;
};

struct Call {
  static constexpr Type type = Type::call;
  std::int64_t start_ns;
  std::int64_t end_ns;
  std::uint32_t name;
  std::uint32_t thread;
  std::uint32_t correlation;
  Flag blocking;  ///< An argument made it wait for the device.
};

struct Allocation {
  static constexpr Type type = Type::allocation;
  std::int64_t time_ns;
  std::uint64_t address;
  std::int64_t bytes;
  std::uint32_t device;
  std::uint32_t correlation;
  MemoryKind memory;
  Flag is_release;
};

/// One end of an NVTX range, or a mark. A beginning and a mark have their name as text.
struct Range {
  static constexpr Type type = Type::range;
  enum class Edge : std::uint32_t { begin, end, mark };
  std::int64_t time_ns;
  std::uint64_t id;
  std::uint32_t thread;
  Edge edge;
};

/// The conditions that the program controls (`--nvtx`, `--profiler-api`) came to hold, or ceased to.
struct Gate {
  static constexpr Type type = Type::gate;
  std::int64_t time_ns;
  Flag open;
};

struct Overhead {
  static constexpr Type type = Type::overhead;
  std::int64_t start_ns;
  std::int64_t end_ns;
  std::uint32_t name;
  std::uint32_t thread;
};

/// A node was added to a graph, as when a launch is captured, or was copied, as when its graph is
/// instantiated.
struct GraphNode {
  static constexpr Type type = Type::graph_node;
  std::int64_t time_ns;
  std::uint64_t id;
  std::uint64_t original;  ///< The node that it is a copy of, or 0.
  std::uint32_t thread;
};

/// Whether the agent may now know of work that it has not written. If the last one says so, some was lost.
struct Backlog {
  static constexpr Type type = Type::backlog;
  Flag exists;
};

}  // namespace raw
}  // namespace warpsmith
