#include "trace/operator_ranges.hpp"

#include <algorithm>
#include <optional>

#include "base/text/strings.hpp"
#include "trace/operators.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view sequence_key = ", seq = ";
constexpr std::string_view sizes_key = ", sizes = ";

struct EmittedRange {
  std::string_view name;
  std::optional<std::int64_t> sequence;
  std::string sizes;  ///< As JSON without blanks, or empty.

  /// Annotations have neither a namespace, a node in the autograd graph, nor tensors.
  bool is_operator() const {
    return contains(name, "::") || sequence || sizes.find_first_of("0123456789") != std::string::npos;
  }
};

/// What follows `key`, up to the first character that is not among `allowed`.
std::string_view value_after(std::string_view text, std::string_view key, std::string_view allowed) {
  const std::size_t at = text.find(key);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + key.size());
  return text.substr(0, text.find_first_not_of(allowed));
}

/// Nothing for a name that PyTorch did not write.
std::optional<EmittedRange> parse_emitted(std::string_view text) {
  const std::size_t end =
      std::min({text.find(sequence_key), text.find(", op_id = "), text.find(", sizes = [")});
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view sizes = value_after(text, sizes_key, "[]0123456789, ");
  EmittedRange range{text.substr(0, end), parse_integer(value_after(text, sequence_key, "0123456789")),
                     std::string(sizes.substr(0, sizes.rfind(']') + 1))};
  std::erase(range.sizes, ' ');
  return range;
}

}  // namespace

void read_operator_ranges(Trace& trace) {
  const std::size_t known = trace.operators.size();
  std::vector<SequenceNumber> numbers;
  std::vector<TraceRange> others;
  for (TraceRange range : trace.ranges) {
    const std::optional<EmittedRange> emitted = parse_emitted(trace.strings[range.name]);
    if (emitted) range.name = trace.strings.intern(emitted->name);
    if (!emitted || !emitted->is_operator()) {
      others.push_back(range);
      continue;
    }
    if (emitted->sequence)
      numbers.push_back({static_cast<Index>(trace.operators.size()), *emitted->sequence});
    trace.operators.push_back({range.span, range.thread, range.name, trace.strings.intern(emitted->sizes)});
  }
  trace.ranges = std::move(others);
  if (trace.operators.size() == known) return;
  link_operators(trace);
  link_gradients(trace, std::move(numbers));
}

}  // namespace warpsmith
