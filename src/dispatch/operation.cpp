#include "dispatch/operation.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"

namespace warpsmith {
namespace {

std::uintptr_t number(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

}  // namespace

int alignment_of(Handles handles, const Signature& signature) {
  std::uintptr_t bits = full_alignment_bytes;
  for (std::size_t place = 0; place < std::min(handles.size(), signature.tensors.size()); ++place) {
    if (signature.tensors[place].is_used()) bits |= number(handles[place]);
  }
  return 1 << std::countr_zero(bits);
}

Operation::State::State(std::shared_ptr<CallerContext> owner, const Problem& problem, Selection selection)
    : context(std::move(owner)),
      loaded(context->load(selection.plan)),
      line(problem.line()),
      config(std::move(selection.plan.config)),
      note(std::move(selection.note)),
      is_tuned(selection.is_tuned),
      workspace_bytes(selection.plan.workspace_bytes),
      alignment_bytes(selection.plan.alignment_bytes),
      better_alignment_bytes(selection.better_alignment_bytes),
      signature(problem.signature()),
      conflicts(conflicts_of(signature)) {}

void Operation::State::run(Handles handles, const Workspace& workspace, void* stream) const {
  if (handles.size() != signature.tensors.size())
    fail(ErrorKind::bad_input, "the problem has {} tensors, not {}", signature.tensors.size(),
         handles.size());
  const bool has_addresses = context->has_addresses();
  CallMemory memory{.workspace = workspace_bytes > 0 ? workspace.memory : nullptr};
  for (std::size_t place = 0; place < handles.size(); ++place) {
    const TensorSpec& tensor = signature.tensors[place];
    if (!tensor.is_used()) continue;
    if (handles[place] == nullptr) fail(ErrorKind::bad_input, "{} is null", tensor.name);
    memory.tensors.at(place) = handles[place];
    if (!has_addresses) continue;
    if (number(handles[place]) % size_bytes(tensor.type) != 0)
      fail(ErrorKind::bad_input, "{} does not start on a multiple of its element's size", tensor.name);
    if (number(handles[place]) % alignment_bytes != 0) {
      fail(ErrorKind::bad_input,
           "{} needs {} on a multiple of {} bytes; give the operands to prepare, which then chooses another "
           "kernel",
           config, tensor.name, alignment_bytes);
    }
  }
  for (const auto [output, other] : conflicts) {
    if (handles[output] != handles[other]) continue;
    const TensorSpec &written = signature.tensors[output], &shared = signature.tensors[other];
    if (shared.in_place_output == output) {
      fail(ErrorKind::bad_input, "{} and {} can be the same memory only with the same pitch and batch stride",
           shared.name, written.name);
    }
    fail(ErrorKind::bad_input, "{} is the same memory as {}; give it its own", written.name, shared.name);
  }
  if (workspace_bytes > 0) {
    if (workspace.memory == nullptr || workspace.bytes < workspace_bytes) {
      fail(ErrorKind::bad_input, "{} needs a workspace of {} bytes, but was given {}", config,
           workspace_bytes, workspace.memory == nullptr ? 0 : workspace.bytes);
    }
    if (has_addresses && number(workspace.memory) % full_alignment_bytes != 0)
      fail(ErrorKind::bad_input, "the workspace must start on a multiple of {} bytes", full_alignment_bytes);
  }
  loaded->launch(memory, stream);
}

void Operation::run(const Operands& operands, const Workspace& workspace, void* stream) const {
  state_->run(handles_of(operands), workspace, stream);
}

void Operation::run_tensors(const Tensors& tensors, const Workspace& workspace, void* stream) const {
  state_->run(tensors, workspace, stream);
}

std::int64_t Operation::workspace_bytes() const { return state_->workspace_bytes; }
int Operation::alignment_bytes() const { return state_->alignment_bytes; }
const std::string& Operation::problem() const { return state_->line; }
const std::string& Operation::config() const { return state_->config; }
bool Operation::is_tuned() const { return state_->is_tuned; }
const std::string& Operation::note() const { return state_->note; }

}  // namespace warpsmith
