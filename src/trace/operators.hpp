// Finds where a framework's operators lie among one another, and which of them asked for each piece of work.
#pragma once

#include <vector>

#include "trace/trace.hpp"

namespace warpsmith {

/// Gives each launch and transfer that has no operator the innermost one that its call's thread was in.
void link_operators(Trace& trace);

/// For each operator, the innermost other one that encloses it on its thread, or `no_index`.
std::vector<Index> enclosing_operators(const Trace& trace);

struct HostMoment {
  Span span;
  Index thread = 0;
};

/// The innermost operator around each of `moments`, or `no_index`.
std::vector<Index> operators_around(const Trace& trace, const std::vector<HostMoment>& moments);

/// The innermost of the program's ranges around each row of three tables, or `no_index`.
struct EnclosingRanges {
  std::vector<Index> of_calls;
  std::vector<Index> of_operators;
  std::vector<Index> of_ranges;
};

EnclosingRanges enclosing_ranges(const Trace& trace);

/// PyTorch numbers the nodes of its autograd graph. Both a node's backward operator and the forward operator
/// that made it carry the number.
struct SequenceNumber {
  Index op = 0;
  std::int64_t number = 0;
};

/// Adds to `trace.gradients` the pairs that `numbers` show.
void link_gradients(Trace& trace, std::vector<SequenceNumber> numbers);

}  // namespace warpsmith
