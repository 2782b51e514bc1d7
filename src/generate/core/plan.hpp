// Generated kernels for one problem, and their launches, worked out with no device at hand.
#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "device/launchable.hpp"
#include "problem/conv/conv.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {

/// Memory that is known only at the call: an operand, by its index in the `BufferSet`, or the workspace.
struct Place {
  static constexpr std::size_t workspace = SIZE_MAX;

  std::size_t buffer = workspace;
  std::int64_t offset_bytes = 0;  ///< Into the workspace; a multiple of `slice_alignment_bytes`.
};

struct PlannedTileMap {
  Place place;
  TileMapSpec spec;
};

/// A value's bytes, a pointer, or a `TileMap`.
using PlannedArgument = std::variant<std::string, Place, PlannedTileMap>;

template <typename Value>
  requires std::is_trivially_copyable_v<Value>
PlannedArgument by_value(const Value& value) {
  return KernelArgument(value).value();
}

struct PlannedLaunch {
  std::string kernel;
  LaunchShape shape;
  std::vector<PlannedArgument> arguments;
};

/// What a family tells generate/epilogue about the kernel that finishes the output's elements.
struct EpilogueSite {
  std::size_t source_offset = 0;  ///< Where that kernel's text starts, if an earlier one has an epilogue too.
  bool is_by_planes = false;      ///< See kernels/portable/epilogue_program.h.
  /// The parts that the kernel leaves of each column's sum, and of each row's. With 0 it stores every element
  /// as a part.
  std::int64_t column_parts = 0, row_parts = 0;
  bool is_added = false;  ///< The plan was made for another problem with the same program.
};

/// Plain data, so that a benchmark, a library call and exported source all make the same launches.
struct KernelPlan {
  std::string config;  ///< The family and its parameters: "wgmma_128x256_coop_s4_c2x1".
  /// Depends on the configuration and the types, and seldom on the sizes, so few binaries serve many
  /// problems.
  KernelSource source;
  std::vector<PlannedLaunch> launches;
  std::int64_t workspace_bytes = 0;  ///< Scratch that needs no initial value.
  int alignment_bytes = 1;           ///< What operands' addresses need, beyond their elements' own.

  EpilogueSite epilogue;

  /// Adds to the workspace.
  Place reserve(std::int64_t bytes);
};

/// A configuration that can run some problem.
struct Estimate {
  std::string config;
  double predicted_ns = 0;  ///< Infinite from a family that has no model, and is then a last resort.
};

/// The best `count` of them, in order.
std::vector<Estimate> best_estimates(std::vector<Estimate> estimates, std::size_t count);

/// Builds the plan's source and allocates its workspace.
std::shared_ptr<Launchable> bind_plan(const KernelPlan& plan, Device& device);

}  // namespace warpsmith
