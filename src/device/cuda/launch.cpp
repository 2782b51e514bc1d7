#include "device/cuda/launch.hpp"

#include <array>

#include "base/error.hpp"

namespace warpsmith::cuda {
namespace {

unsigned dimension(std::int64_t value) {
  if (value < 1 || value > INT32_MAX)
    fail(ErrorKind::unsupported, "a launch cannot have a dimension of {}", value);
  return static_cast<unsigned>(value);
}

}  // namespace

void prepare_function(CUfunction function, const LaunchShape& shape) {
  const auto set = [&](CUfunction_attribute which, std::int64_t value, std::string_view action) {
    check(driver().cuFuncSetAttribute(function, which, static_cast<int>(value)), action);
  };
  if (shape.shared_bytes > 0)
    set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shape.shared_bytes, "reserving shared memory");
  if (shape.carveout_percent >= 0)
    set(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, shape.carveout_percent, "setting the carve-out");
  if (shape.cluster[0] * shape.cluster[1] * shape.cluster[2] > 8)
    set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1, "allowing large clusters");
}

std::vector<CUlaunchAttribute> launch_attributes(const LaunchShape& shape) {
  std::vector<CUlaunchAttribute> attributes;
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    return attributes.emplace_back(CUlaunchAttribute{.id = id}).value;
  };
  if (shape.cluster != Dim3{1, 1, 1}) {
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {
        dimension(shape.cluster[0]), dimension(shape.cluster[1]), dimension(shape.cluster[2])};
  }
  if (shape.cluster_scheduling != 0) {
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE).clusterSchedulingPolicyPreference =
        static_cast<CUclusterSchedulingPolicy>(shape.cluster_scheduling);
  }
  if (shape.overlaps_previous)
    add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
  if (shape.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  return attributes;
}

CUlaunchConfig launch_config(const LaunchShape& shape, std::vector<CUlaunchAttribute>& attributes,
                             CUstream stream) {
  return {dimension(shape.grid[0]),
          dimension(shape.grid[1]),
          dimension(shape.grid[2]),
          dimension(shape.block[0]),
          dimension(shape.block[1]),
          dimension(shape.block[2]),
          static_cast<unsigned>(shape.shared_bytes),
          stream,
          attributes.data(),
          static_cast<unsigned>(attributes.size())};
}

TileMapModes tile_map_modes(const TileMapSpec& spec) {
  const int bytes = size_bytes(spec.type);
  const int span = spec.swizzle_span();
  return {.type = spec.type == tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                  : bytes == 1      ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                  : bytes == 2      ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                    : CU_TENSOR_MAP_DATA_TYPE_UINT32,
          .swizzle = span == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                     : span == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                     : span == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                  : CU_TENSOR_MAP_SWIZZLE_NONE,
          .promotion = CU_TENSOR_MAP_L2_PROMOTION_L2_128B};
}

CUtensorMap encode_tile_map(const TileMapSpec& spec, void* address) {
  const TileMapModes modes = tile_map_modes(spec);
  CUtensorMap map{};
  if (const auto& walk = spec.walk) {
    const std::array<cuuint32_t, 4> steps{1, walk->strides[0], walk->strides[1], 1};
    // The corners go width first, like the sizes, although the driver's header lists them the other way.
    check(driver().cuTensorMapEncodeIm2col(&map, modes.type, spec.rank, address, spec.sizes.data(),
                                           spec.stride_bytes.data(), walk->lower.data(), walk->upper.data(),
                                           spec.box[0], spec.box[1], steps.data(),
                                           CU_TENSOR_MAP_INTERLEAVE_NONE, modes.swizzle, modes.promotion,
                                           CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
          "describing a tensor's pixels to the copy engine");
    return map;
  }
  const std::array<cuuint32_t, 4> steps{1, 1, 1, 1};
  check(driver().cuTensorMapEncodeTiled(&map, modes.type, spec.rank, address, spec.sizes.data(),
                                        spec.stride_bytes.data(), spec.box.data(), steps.data(),
                                        CU_TENSOR_MAP_INTERLEAVE_NONE, modes.swizzle, modes.promotion,
                                        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "describing a tensor to the copy engine");
  return map;
}

}  // namespace warpsmith::cuda
