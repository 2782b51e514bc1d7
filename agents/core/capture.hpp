// What capturing and swapping share under every runtime: choosing launches, and logging them.
// Everything here is safe to call from several threads.
#pragma once

#include <optional>
#include <string>

#include "reproducer/capture_protocol.hpp"

namespace warpsmith::agent {

const CaptureSettings& capture_settings();

struct Claim {
  Path folder;  ///< For the reproducer. It exists, and no other thread or process has it.
  std::int64_t dispatch;
};

/// Whether launches of `symbol` matter to the capture at all. Cheap after the first call for a symbol.
bool is_wanted(const std::string& symbol);

/// Call for each launch of a wanted kernel. Returns a claim if this is the one to capture. A launch that is
/// only being recorded `in_graph` never is, and a collective is refused here.
std::optional<Claim> claim_launch(const std::string& symbol, bool in_graph = false);

/// Leaves the reason why a claimed launch could not be captured. It is shown only if that claim was the
/// one that the user meant.
void refuse_claim(const Claim& claim, const std::exception& error) noexcept;

/// Writes at once, so that the log is whole however the program ends. The first call opens `file`, as one of
/// this process's own. The caller keeps other threads away from it.
void append_to_log(Descriptor& file, std::string_view extension, std::string_view text);

}  // namespace warpsmith::agent
