// What the checker must be told about a kind of problem: its test data, its right answers, and how far from
// them a correct result may lie.
#pragma once

#include <memory>
#include <vector>

#include "device/launchable.hpp"
#include "problem/by_kind.hpp"
#include "problem/matrix.hpp"

namespace warpsmith {

enum class Pattern {
  exact,       ///< Sparse small integers: every order of summation gives the same sum.
  precise,     ///< Positive factors with all the bits of f32 or tf32, and a wide range of exponents.
  non_finite,  ///< The exact pattern, with some infinities and NaNs.
  random,      ///< Uniform values, as used for timing.
};

/// What an implementation declares about its arithmetic.
struct Arithmetic {
  Method method = Method::direct;
  int rounded_parts = 0;  ///< As in `VendorCall`.
  bool is_vendors = false;
};

/// The room before the output's own rounding: `absolute + relative * |reference|`.
struct Slack {
  double absolute = 0;
  double relative = 0;
  double long_sums = 0;  ///< Added to `relative` in the precise pattern's long sums.
};

/// The right values of one output, before any rounding.
struct Reference {
  std::shared_ptr<Buffer> values;  ///< Dense doubles, one for each element of `layout`, in its order.
  Matrix layout;                   ///< Where the output has those elements.
  /// Null, or a byte for each that is 1 where an infinity or a NaN is as right as the value.
  std::shared_ptr<Buffer> may_be_non_finite;
  /// Null, or a double for each that adds to its slack. An infinite one lets any value pass.
  std::shared_ptr<Buffer> rooms;
  /// Whether the right value may itself be anywhere in its room, so that only what lies beyond is an error.
  bool is_uncertain = false;
  /// Element i depends on line `i / line_stride % lines` of the selector; see kernels/measure/patterns.h.
  std::int64_t line_stride = 1, lines = 1;
};

/// For one problem. Tensors are named by their place in its signature.
class ReferenceModel {
 public:
  virtual ~ReferenceModel() = default;

  /// The kernels that compute the reference.
  virtual KernelSource source(const DeviceInfo& device) const = 0;
  /// The size of each allocation that `references` makes.
  virtual std::vector<double> reference_bytes(const DeviceInfo& device) const = 0;
  /// What to check on before `Pattern::random`, which is loaded last, since launches are timed on it.
  virtual std::vector<Pattern> untimed_patterns() const = 0;
  /// Whether a vendor's library must be right on `pattern` too. None promises to contain a NaN.
  virtual bool binds_vendors(Pattern pattern) const { return pattern != Pattern::non_finite; }
  /// `module` is built from kernels/measure/check.cl.
  virtual void fill(Device& device, Module& module, std::size_t input, const Buffer& data,
                    Pattern pattern) const = 0;
  /// One for each output, in order.
  virtual std::vector<Reference> references(Device& device, const BufferSet& buffers,
                                            Pattern pattern) const = 0;
  virtual Slack slack(std::size_t output, Pattern pattern, Arithmetic arithmetic) const = 0;
};

ByKind<std::unique_ptr<ReferenceModel>()>& reference_models();

}  // namespace warpsmith
