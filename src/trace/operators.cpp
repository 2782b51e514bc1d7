#include "trace/operators.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

namespace warpsmith {
namespace {

/// By thread, then by start, the outer before the inner.
template <typename Row>
std::vector<Index> in_nesting_order(const std::vector<Row>& rows) {
  std::vector<Index> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](Index left, Index right) {
    const Row& a = rows[left];
    const Row& b = rows[right];
    return std::tie(a.thread, a.span.start_ns, b.span.end_ns) <
           std::tie(b.thread, b.span.start_ns, a.span.end_ns);
  });
  return order;
}

/// The innermost of `outers` around each row. If the two are one table, no row is around itself.
template <typename Row, typename Outer>
std::vector<Index> innermost_around(const std::vector<Row>& rows, const std::vector<Outer>& outers) {
  std::vector<Index> around(rows.size(), no_index);
  if (outers.empty()) return around;
  const std::vector<Index> order = in_nesting_order(outers);
  auto next = order.begin();
  std::vector<Index> open;
  for (const Index index : in_nesting_order(rows)) {
    const Row& row = rows[index];
    const auto comes_first = [&](Index outer) {
      if constexpr (std::is_same_v<Row, Outer>) return outer != index;
      return std::tie(outers[outer].thread, outers[outer].span.start_ns) <=
             std::tie(row.thread, row.span.start_ns);
    };
    for (; next != order.end() && comes_first(*next); ++next) open.push_back(*next);
    // By the row's middle, because times in whole microseconds can put its ends outside its operator.
    const std::int64_t middle_ns = std::midpoint(row.span.start_ns, row.span.end_ns);
    while (!open.empty() &&
           (outers[open.back()].thread != row.thread || outers[open.back()].span.end_ns < middle_ns)) {
      open.pop_back();
    }
    if (!open.empty()) around[index] = open.back();
  }
  return around;
}

}  // namespace

void link_operators(Trace& trace) {
  const std::vector<Index> around = innermost_around(trace.calls, trace.operators);
  const auto link = [&](auto& rows) {
    for (auto& row : rows) {
      if (row.work.call != no_index && row.work.op == no_index) row.work.op = around[row.work.call];
    }
  };
  link(trace.launches);
  link(trace.transfers);
}

std::vector<Index> enclosing_operators(const Trace& trace) {
  return innermost_around(trace.operators, trace.operators);
}

std::vector<Index> operators_around(const Trace& trace, const std::vector<HostMoment>& moments) {
  return innermost_around(moments, trace.operators);
}

EnclosingRanges enclosing_ranges(const Trace& trace) {
  return {innermost_around(trace.calls, trace.ranges), innermost_around(trace.operators, trace.ranges),
          innermost_around(trace.ranges, trace.ranges)};
}

void link_gradients(Trace& trace, std::vector<SequenceNumber> numbers) {
  if (numbers.empty()) return;
  const std::vector<Index> parents = enclosing_operators(trace);
  const auto name_of = [&](Index op) -> const std::string& {
    return trace.strings[trace.operators[op].name];
  };
  std::ranges::stable_sort(numbers, {},
                           [&](const SequenceNumber& one) { return trace.operators[one.op].span.start_ns; });
  // Operators that make no node leave the number to the next, so the last one to carry it is the maker.
  std::map<std::pair<Index, std::int64_t>, Index> makers;
  for (const auto& [op, number] : numbers) {
    const std::pair key(trace.threads[trace.operators[op].thread].process, number);
    const std::string& name = name_of(op);  // A node's is as "MulBackward0".
    if (!name.substr(0, name.find_last_not_of("0123456789") + 1).ends_with("Backward")) {
      makers[key] = op;
    } else if (const auto maker = makers.find(key); maker != makers.end()) {
      // The engine's own operator, around the node's, also sums the node's results.
      const bool in_engine = parents[op] != no_index && name_of(parents[op]).starts_with("autograd::engine");
      trace.gradients.push_back({in_engine ? parents[op] : op, maker->second});
    }
  }
}

}  // namespace warpsmith
