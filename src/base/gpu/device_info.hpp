// A device described in plain data, for planning and for results.
#pragma once

#include <cstdint>
#include <string>

namespace warpsmith {

struct DeviceInfo {
  std::string id;       ///< What `--device` takes: "cuda:0", "opencl:1".
  std::string name;     ///< "NVIDIA H100 80GB HBM3".
  std::string arch;     ///< "sm_90" under CUDA; "cpu" or "gpu" under OpenCL.
  std::string driver;   ///< The driver's name and version.
  std::string uuid;     ///< Names the hardware, alike under every runtime that can tell; "cpu" for the host.
  bool is_cpu = false;  ///< Runs on the host's cores, in the host's memory.
  bool has_f64 = true;
  int compute_units = 0;  ///< SMs, CUs or hardware threads.
  int max_clock_mhz = 0;
  int vector_floats = 1;  ///< f32 lanes of one vector register on a CPU; 1 on a GPU.
  int max_block_threads = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t max_allocation_bytes = 0;
  std::int64_t cache_bytes = 0;   ///< The last-level cache.
  std::int64_t shared_bytes = 0;  ///< The most that one block can have.
  int driver_threads = 0;  ///< That run blocks on a CPU, which may be more than the cores that we may use.
};

}  // namespace warpsmith
