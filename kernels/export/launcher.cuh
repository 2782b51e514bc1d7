// The host's side of a launch, on the CUDA runtime alone.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <cstring>
#include <initializer_list>

namespace {
namespace launcher {

struct Shape {
  dim3 grid, block, cluster;
  int shared_bytes;
  bool overlaps_previous = false;
  bool cooperative = false;
  int cluster_scheduling = 0;
  int carveout_percent = -1;
};

inline bool aligned(const void* pointer, std::uintptr_t bytes) {
  return reinterpret_cast<std::uintptr_t>(pointer) % bytes == 0;
}

// Attributes belong to a device, so they are set on every call. That also makes a context current.
inline cudaError_t prepare(const void* kernel, const Shape& shape) {
  cudaError_t status =
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shape.shared_bytes);
  if (status == cudaSuccess && shape.carveout_percent >= 0)
    status =
        cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, shape.carveout_percent);
  if (status == cudaSuccess && shape.cluster.x * shape.cluster.y * shape.cluster.z > 8)
    status = cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  return status;
}

inline cudaError_t launch(const void* kernel, const Shape& shape, void** parameters, cudaStream_t stream) {
  cudaLaunchAttribute attributes[4] = {};
  cudaLaunchConfig_t config{shape.grid, shape.block, static_cast<size_t>(shape.shared_bytes),
                            stream,     attributes,  0};
  const auto add = [&](cudaLaunchAttributeID id) -> cudaLaunchAttributeValue& {
    attributes[config.numAttrs].id = id;
    return attributes[config.numAttrs++].val;
  };
  if (shape.cluster.x * shape.cluster.y * shape.cluster.z > 1)
    add(cudaLaunchAttributeClusterDimension).clusterDim = {shape.cluster.x, shape.cluster.y, shape.cluster.z};
  if (shape.cluster_scheduling != 0) {
    add(cudaLaunchAttributeClusterSchedulingPolicyPreference).clusterSchedulingPolicyPreference =
        static_cast<cudaClusterSchedulingPolicy>(shape.cluster_scheduling);
  }
  if (shape.overlaps_previous)
    add(cudaLaunchAttributeProgrammaticStreamSerialization).programmaticStreamSerializationAllowed = 1;
  if (shape.cooperative) add(cudaLaunchAttributeCooperative).cooperative = 1;
  return cudaLaunchKernelExC(&config, kernel, parameters);
}

template <int rank>
struct Boxes {
  cuuint64_t sizes[rank];
  cuuint64_t stride_bytes[rank - 1];
  cuuint32_t box[rank];
  int type, swizzle, promotion;  // The driver's enumerators.
};

// The runtime finds the driver's functions, so nothing links against libcuda.
template <typename Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
#else
  cudaGetDriverEntryPoint(name, &function, cudaEnableDefault);
#endif
  return reinterpret_cast<Function*>(function);
}

struct Pixels {
  int lower[2], upper[2];
  cuuint32_t strides[2];
};

template <int rank>
cudaError_t encode(CUtensorMap& map, const void* address, const Boxes<rank>& boxes, const Pixels& pixels) {
  static const auto encode_pixels =
      driver_function<decltype(cuTensorMapEncodeIm2col)>("cuTensorMapEncodeIm2col");
  if (encode_pixels == nullptr) return cudaErrorInsufficientDriver;
  const cuuint32_t steps[] = {1, pixels.strides[0], pixels.strides[1], 1};
  const CUresult result =
      encode_pixels(&map, static_cast<CUtensorMapDataType>(boxes.type), rank, const_cast<void*>(address),
                    boxes.sizes, boxes.stride_bytes, pixels.lower, pixels.upper, boxes.box[0], boxes.box[1],
                    steps, CU_TENSOR_MAP_INTERLEAVE_NONE, static_cast<CUtensorMapSwizzle>(boxes.swizzle),
                    static_cast<CUtensorMapL2promotion>(boxes.promotion), CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return result == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue;
}

template <int rank>
cudaError_t encode(CUtensorMap& map, const void* address, const Boxes<rank>& boxes) {
  static const auto encode_tiled =
      driver_function<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  if (encode_tiled == nullptr) return cudaErrorInsufficientDriver;
  cuuint32_t steps[rank];
  for (cuuint32_t& step : steps) step = 1;
  const CUresult result =
      encode_tiled(&map, static_cast<CUtensorMapDataType>(boxes.type), rank, const_cast<void*>(address),
                   boxes.sizes, boxes.stride_bytes, boxes.box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                   static_cast<CUtensorMapSwizzle>(boxes.swizzle),
                   static_cast<CUtensorMapL2promotion>(boxes.promotion), CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return result == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue;
}

}  // namespace launcher
}  // namespace
