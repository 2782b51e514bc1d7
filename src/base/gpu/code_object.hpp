// AMD's code objects: what their metadata says, and the bundles in which programs carry them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::amd {

struct ArgumentSlot {
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
};

struct KernelMetadata {
  std::string symbol;
  std::vector<ArgumentSlot> arguments;  ///< Without the hidden ones, which the runtime fills in.
  std::int64_t vector_registers = 0;    ///< From gfx90a on, with the accumulation registers.
  std::int64_t scalar_registers = 0;
  std::int64_t vector_spills = 0;
  std::int64_t scalar_spills = 0;  ///< These go to the lanes of a vector register.
  std::int64_t shared_bytes = 0;   ///< Static LDS.
  std::int64_t private_bytes = 0;  ///< Of each lane.
  std::int64_t most_threads = 0;   ///< Of a block.
};

bool is_code_object(std::string_view image);
bool is_bundle(std::string_view image);

/// Throws `bad_input` unless `object` has whole metadata, as every code object of version 3 or later does.
std::vector<KernelMetadata> kernels_of(std::string_view object);
/// Throws `bad_input` if there is no such kernel.
KernelMetadata kernel_of(std::string_view object, std::string_view symbol);

/// The variables that the runtime can find by name.
std::vector<std::string> variables_of(std::string_view object);

/// "gfx90a" from a target such as "gfx90a:sramecc+:xnack-".
std::string processor_of(std::string_view target);

/// `image` if it is a code object, or else the one for `target` in that bundle, which may be compressed.
/// Throws `bad_input` if none runs on `target`.
std::string code_object_for(std::string_view image, std::string_view target);

/// The code object or bundle at `start`, as HIP's calls take it: with no size but what its headers give.
std::string_view image_at(const void* start);

}  // namespace warpsmith::amd
