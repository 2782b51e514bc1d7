// Traces an OpenCL program: what the parts of that mode share.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "base/gpu/agent_protocol.hpp"
#include "opencl/mode.hpp"
#include "opencl/next.hpp"

namespace warpsmith::agent::opencl {

InstallMode install_trace;

namespace trace {

/// Turns profiling on in every queue, and hides that from the program.
void hook_queues(cl_icd_dispatch& table);
void hook_commands(cl_icd_dispatch& table);
void hook_allocations(cl_icd_dispatch& table);

struct QueueIds {
  std::uint32_t device;
  std::uint32_t stream;
};

/// The numbers that records use. The device is described in the file when it is first met.
QueueIds ids_of(cl_command_queue queue);

/// Starts the record of a call that is about to be made.
raw::Call begin_call(const char* name, bool blocking = false) noexcept;
/// Completes it, and writes it.
void end_call(raw::Call& call) noexcept;

using Command = std::variant<raw::Kernel, raw::Transfer>;

/// Takes over one reference to `event`, and writes `command` with its times when it has ended.
void await_command(cl_command_queue queue, cl_event event, const raw::Call& call, Command command);
/// Writes the commands that have ended. A thread also does this from time to time.
void collect_commands() noexcept;

}  // namespace trace
}  // namespace warpsmith::agent::opencl
