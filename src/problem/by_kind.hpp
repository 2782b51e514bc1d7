// The one place that asks which kind a problem is.
#pragma once

#include <functional>
#include <map>

#include "base/error.hpp"
#include "problem/problem.hpp"

namespace warpsmith {

template <typename Function>
class ByKind;

/// A function of problems, made of one for each kind that it takes. A kind that it was not given is refused
/// as `unsupported`, so a new kind is never mistaken for an old one.
template <typename Value, typename... Arguments>
class ByKind<Value(Arguments...)> {
 public:
  /// `owner` is a literal that starts the refusal: "cuBLASLt takes no convolutions".
  template <ProblemKind... Kinds>
  explicit ByKind(std::string_view owner, Value (*... functions)(const Kinds&, Arguments...))
      : owner_(owner) {
    (add(functions), ...);
  }

  /// Not safe while another thread uses the table.
  template <ProblemKind Kind>
  void add(Value (*function)(const Kind&, Arguments...)) {
    functions_[Kind::kind.verb] = [function](const Problem& problem, Arguments... arguments) {
      return function(problem.unwrap<Kind>(), arguments...);
    };
  }

  bool has(const Problem& problem) const { return functions_.contains(problem.kind().verb); }

  Value operator()(const Problem& problem, Arguments... arguments) const {
    if (!has(problem)) fail(ErrorKind::unsupported, "{} takes no {}", owner_, problem.kind().plural);
    return functions_.at(problem.kind().verb)(problem, arguments...);
  }

 private:
  std::string_view owner_;
  std::map<std::string_view, std::function<Value(const Problem&, Arguments...)>> functions_;
};

}  // namespace warpsmith
