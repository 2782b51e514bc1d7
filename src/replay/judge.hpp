// Compares what is in one span with what the program computed.
#pragma once

#include <string>
#include <vector>

#include "replay/spread.hpp"

namespace warpsmith {

/// One flag for each byte of a span.
using ByteMask = std::vector<bool>;

/// How the original uses a span.
struct Usage {
  enum class Kind {
    input,       ///< It writes none of it.
    write_only,  ///< It writes the bytes of `written` without reading them, so they can be poisoned.
    read_write,  ///< It reads what it writes.
    unknown,     ///< It could not be probed; `written` has only the bytes that changed.
  };
  Kind kind = Kind::unknown;
  ByteMask written;  ///< Empty if no byte is.
};

/// The bits of each byte in which poison differs from the right answer.
char poisoned_bits(const MemorySpan& span);

struct Judgement {
  bool identical = true;
  std::string fault;     ///< Empty if it passes.
  std::string remark;    ///< How a span that is not identical came to pass.
  std::string doubt;     ///< Why its passing proves little.
  double max_error = 0;  ///< The largest absolute difference; infinite if it cannot be told.
};

/// For the original: bit for bit, or within its own spread if that is not null.
Judgement judge_original(const Stage& stage, const StagedKernel& kernel, const MemorySpan& span,
                         const Spread* spread);

/// For a variant that ran with write-only bytes poisoned. What the original writes may differ within the
/// tolerance, but must have been written; everything else must be untouched. This tolerance is one for the
/// whole buffer. It admits `accepted_error`, which has passed the oracle's tolerance for its own element.
Judgement judge_variant(const Stage& stage, const StagedKernel& kernel, const MemorySpan& span,
                        const Spread* spread, const Usage& usage, double accepted_error);

/// Describes each guard that the last run left otherwise than `allowed`, which `read_guards` gave.
std::vector<std::string> overruns(const Stage& stage, const std::vector<MemorySpan>& spans,
                                  const std::vector<std::string>& allowed);

}  // namespace warpsmith
