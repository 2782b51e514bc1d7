// A 2D or 3D convolution, in one direction.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "problem/problem.hpp"
#include "problem/product.hpp"

namespace warpsmith {

/// Forward, backward data and backward weights. The values are the bits of MIOpenDriver's `-F`.
enum class Direction { fwd = 1, bwd = 2, wrw = 4 };

/// A tensor's order in memory. A filter has K for N, an output has K for C, and 3D has D before H.
enum class ConvLayout { nchw, nhwc, chwn };

struct ConvAxis {
  std::int64_t input = 1;
  std::int64_t filter = 1;
  std::int64_t pad = 0;  ///< On each side. A pad mode is resolved to this when the line is read.
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t output_pad = 0;  ///< Only when transposed.

  bool operator==(const ConvAxis&) const = default;
};

/// Tensors are dense, and are named for their part in the forward direction.
struct Conv {
  static constexpr KindName kind{"conv", "convolutions"};

  InputType type;
  Direction direction = Direction::fwd;
  ConvLayout in_layout = ConvLayout::nchw;
  ConvLayout filter_layout = ConvLayout::nchw;
  ConvLayout out_layout = ConvLayout::nchw;
  bool transposed = false;  ///< The filter is C x K/groups, not K x C/groups.
  bool is_3d = false;
  std::int64_t n = 1;
  std::int64_t c = 1;  ///< Input channels, over all groups.
  std::int64_t k = 1;  ///< Output channels, over all groups.
  std::int64_t groups = 1;
  ConvAxis d;  ///< At its defaults in 2D.
  ConvAxis h;
  ConvAxis w;
  std::vector<std::string> extras;  ///< As in `Gemm`.
  EpilogueProgram epilogue;

  /// The output's extent along one of this convolution's axes; below 1 if the filter does not fit.
  std::int64_t output(const ConvAxis& axis) const;
  std::int64_t input_elements() const { return n * c * d.input * h.input * w.input; }
  std::int64_t filter_elements() const { return k * (c / groups) * d.filter * h.filter * w.filter; }
  std::int64_t output_elements() const { return n * k * output(d) * output(h) * output(w); }

  ElementType out_type() const { return direction == Direction::fwd ? default_out_type(type) : type.stored; }

  // As in `Problem`.
  Signature signature() const;
  std::string line() const;
  std::string label() const;
  std::string family() const;
  std::string unsupported_reason() const;
  std::vector<Conv> stand_ins() const { return {}; }
  std::vector<Conv> smaller() const;

  bool operator==(const Conv&) const = default;
};

/// As for a `Gemm`.
Conv canonical(Conv conv);

/// The fields that a line leaves to the sweep.
struct ConvOmissions {
  bool verb = false;
  bool type = false;
  bool in_layout = false;
  bool filter_layout = false;
  bool out_layout = false;
};

/// The line of a canonical convolution, with `direction_mask` as its `-F`; 0 leaves that out.
std::string write_line(const Conv& conv, const ConvOmissions& omit, int direction_mask);

std::string_view name(Direction direction);
std::string_view name(ConvLayout layout, bool is_3d = false);
std::optional<Direction> parse_direction(std::string_view text);
/// Accepts the 2D and the 3D names, in any case.
std::optional<ConvLayout> parse_layout(std::string_view text);

}  // namespace warpsmith
