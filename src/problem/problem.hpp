// A Problem: one fully specified piece of work, of any kind.
#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "problem/signature.hpp"

namespace warpsmith {

struct KindName {
  std::string_view verb;    ///< What its lines start with: "gemm".
  std::string_view plural;  ///< For messages: "GEMMs".
};

/// A plain struct whose members do what those of `Problem` describe. docs/internals/architecture.md says what
/// else a new kind needs.
template <typename Kind>
concept ProblemKind = std::equality_comparable<Kind> && requires(const Kind& each) {
  { Kind::kind } -> std::convertible_to<KindName>;
  { each.extras } -> std::convertible_to<std::vector<std::string>>;
  { each.signature() } -> std::same_as<Signature>;
  { each.line() } -> std::same_as<std::string>;
  { each.label() } -> std::same_as<std::string>;
  { each.family() } -> std::same_as<std::string>;
  { each.unsupported_reason() } -> std::same_as<std::string>;
  { each.stand_ins() } -> std::same_as<std::vector<Kind>>;
  { each.smaller() } -> std::same_as<std::vector<Kind>>;
};

/// Immutable, and cheap to copy. Only a `ByKind` table gets at the struct inside.
class Problem {
 public:
  template <typename Kind>
    requires(!std::same_as<Kind, Problem> && ProblemKind<Kind>)
  Problem(Kind description) : held_(std::make_shared<const Held<Kind>>(std::move(description))) {}

  KindName kind() const { return held_->kind(); }
  Signature signature() const { return held_->signature(); }
  /// The canonical line, which is the problem's identity: `parse_problem(p.line()) == p`.
  std::string line() const { return held_->line(); }
  /// A short form for tables: "bf16 NT 64x1024x512x769".
  std::string label() const { return held_->label() + (has_extras() ? " +extras" : ""); }
  /// The group that summaries average over: "gemm bf16", "conv f16 NHWC".
  std::string family() const { return held_->family(); }
  /// Whether its source line had features that no field can hold, which makes it unsupported.
  bool has_extras() const { return held_->has_extras(); }
  bool has_epilogue() const { return !signature().epilogue.empty(); }
  /// Why no provider can run it (scaling, a 3D convolution, ...); empty if one may.
  std::string unsupported_reason() const { return held_->unsupported_reason(); }
  /// Canonical problems on which a check says more about a kernel than on this one, the best first.
  std::vector<Problem> stand_ins() const { return held_->stand_ins(); }
  /// Canonical problems with one size halved, and the same alignments and partial tiles.
  std::vector<Problem> smaller() const { return held_->smaller(); }

  bool operator==(const Problem& other) const { return held_->equals(other); }

 private:
  template <typename Function>
  friend class ByKind;

  struct Interface {
    virtual ~Interface() = default;
    virtual KindName kind() const = 0;
    virtual Signature signature() const = 0;
    virtual std::string line() const = 0;
    virtual std::string label() const = 0;
    virtual std::string family() const = 0;
    virtual bool has_extras() const = 0;
    virtual std::string unsupported_reason() const = 0;
    virtual std::vector<Problem> stand_ins() const = 0;
    virtual std::vector<Problem> smaller() const = 0;
    virtual bool equals(const Problem& other) const = 0;
  };

  template <typename Kind>
  struct Held final : Interface {
    explicit Held(Kind description) : value(std::move(description)) {}

    KindName kind() const override { return Kind::kind; }
    Signature signature() const override { return value.signature(); }
    std::string line() const override { return value.line(); }
    std::string label() const override { return value.label(); }
    std::string family() const override { return value.family(); }
    bool has_extras() const override { return !value.extras.empty(); }
    std::string unsupported_reason() const override { return value.unsupported_reason(); }
    std::vector<Problem> stand_ins() const override { return wrap(value.stand_ins()); }
    std::vector<Problem> smaller() const override { return wrap(value.smaller()); }
    bool equals(const Problem& other) const override {
      return other.kind().verb == Kind::kind.verb && other.unwrap<Kind>() == value;
    }
    static std::vector<Problem> wrap(const std::vector<Kind>& all) { return {all.begin(), all.end()}; }

    Kind value;
  };

  template <typename Kind>
  const Kind& unwrap() const {
    return static_cast<const Held<Kind>&>(*held_).value;
  }

  std::shared_ptr<const Interface> held_;
};

/// Reads a line that stands for exactly one problem. Throws `bad_input` otherwise.
Problem parse_problem(std::string_view line);

/// Throws `unsupported` if the problem has an `unsupported_reason`.
void require_supported(const Problem& problem);

}  // namespace warpsmith
