// Cuts a reproducer's memory into the buffers that a person thinks in. An allocation can hold many tensors,
// so it is cut wherever an argument points.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replay/value_type.hpp"
#include "reproducer/reproducer.hpp"

namespace warpsmith {

/// The user's `--dtype`, `--tolerance` and `--rtol` values, each "VALUE" or "BUFFER=VALUE", and the buffers
/// of
/// `--keep-data`. A buffer is an argument's number or name, a variable's name, or "N+B" for the pointer at
/// byte B of argument N.
struct BufferRules {
  std::vector<std::string> types;
  std::vector<std::string> tolerances;
  std::vector<std::string> rtols;
  std::vector<std::string> kept;
};

struct MemorySpan {
  int region = 0;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t origin = 0;        ///< Where its element 0 is.
  std::string label;              ///< "argument 2 (out)".
  std::vector<std::string> keys;  ///< What the rules may call it; none if nothing points to it.
  bool declared_const = false;
  const ValueType* type = nullptr;  ///< Null if unknown.
  std::optional<double> tolerance;
  std::optional<double> rtol;
  bool keeps_data = false;      ///< It gets no fresh data and no nudges.
  std::vector<ByteRange> kept;  ///< All of it but for dropped pages.

  /// Of `kept`.
  std::int64_t bytes() const;
};

/// For a message about a span of unknown type: "; its type is unknown, so ...".
std::string type_advice(const MemorySpan& span);

/// Covers every region, in order. Throws `bad_input` for a rule that is malformed or names no buffer.
std::vector<MemorySpan> cut_into_spans(const Reproducer& reproducer, const BufferRules& rules = {});

}  // namespace warpsmith
