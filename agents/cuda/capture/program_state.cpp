#include "cuda/capture/program_state.hpp"

#include <ranges>

#include "base/error.hpp"
#include "base/gpu/elf.hpp"
#include "cuda/capture/launch_call.hpp"

namespace warpsmith::agent::cuda {
namespace {

/// The cubins that arrived on this thread since its current call began. CUPTI's notice of one does not
/// say which module it became, and Triton gives many modules kernels of the same name.
thread_local std::vector<std::uint32_t> arrived;

/// Every allocating call of this shape starts with the result's address and the size.
struct Allocating {
  const CUdeviceptr* address;
  std::size_t bytes;
};

}  // namespace

void ProgramState::enable_callbacks(CUpti_SubscriberHandle subscriber) {
  enable_driver_callbacks(subscriber, {CUPTI_DRIVER_TRACE_CBID_cuIpcCloseMemHandle,
                                       CUPTI_DRIVER_TRACE_CBID_cuIpcOpenMemHandle_v2,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync_ptsz,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemAllocHost_v2,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync_ptsz,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemFreeHost,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemHostAlloc,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemHostRegister_v2,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemHostUnregister,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemMap,
                                       CUPTI_DRIVER_TRACE_CBID_cuMemUnmap,
                                       CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction,
                                       CUPTI_DRIVER_TRACE_CBID_cuModuleLoad,
                                       CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData,
                                       CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx,
                                       CUPTI_DRIVER_TRACE_CBID_cuModuleLoadFatBinary,
                                       CUPTI_DRIVER_TRACE_CBID_cuSurfObjectCreate,
                                       CUPTI_DRIVER_TRACE_CBID_cuTexObjectCreate});
  for (const auto id : {CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING}) {
    check(cupti().cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id), "watch modules");
  }
}

void ProgramState::on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const std::scoped_lock lock(mutex_);
  if (call.callbackSite == CUPTI_API_EXIT) {
    if (result_of(call) == CUDA_SUCCESS) on_success(id, call);
    return;
  }
  arrived.clear();
  // Releases count on entry: by the exit, another thread may have been given the same address.
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuIpcCloseMemHandle:
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeHost:
    case CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostUnregister:
      allocations_.erase(parameters_in<CUdeviceptr>(call));
      imported_.erase(parameters_in<CUdeviceptr>(call));
      break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemUnmap: {
      const auto& [start, bytes] = parameters_in<cuMemUnmap_params>(call);
      allocations_.erase(allocations_.lower_bound(start), allocations_.lower_bound(start + bytes));
      break;
    }
    default:
      break;
  }
}

void ProgramState::on_success(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  CUmodule module = nullptr;
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocHost_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostAlloc:
      allocations_[*parameters_in<Allocating>(call).address] = {parameters_in<Allocating>(call).bytes};
      break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2: {
      const auto& pitched = parameters_in<cuMemAllocPitch_v2_params>(call);
      allocations_[*pitched.dptr] = {*pitched.pPitch * pitched.Height};
      break;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostRegister_v2:
      allocations_[parameters_in<CUdeviceptr>(call)] = {
          parameters_in<cuMemHostRegister_v2_params>(call).bytesize};
      break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemMap:
      allocations_[parameters_in<cuMemMap_params>(call).ptr] = {parameters_in<cuMemMap_params>(call).size,
                                                                true};
      break;
    case CUPTI_DRIVER_TRACE_CBID_cuIpcOpenMemHandle_v2: {
      CUdeviceptr start = 0;
      std::size_t bytes = 0;
      if (driver().cuMemGetAddressRange(&start, &bytes, *parameters_in<CUdeviceptr*>(call)) != CUDA_SUCCESS)
        break;
      allocations_[start] = {bytes};
      imported_.insert(start);
      break;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuTexObjectCreate:
      objects_[*parameters_in<CUtexObject*>(call)] = "texture object";
      break;
    case CUPTI_DRIVER_TRACE_CBID_cuSurfObjectCreate:
      objects_[*parameters_in<CUsurfObject*>(call)] = "surface object";
      break;
    case CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction:
      module = parameters_in<cuModuleGetFunction_params>(call).hmod;
      break;
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoad:
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData:
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx:
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadFatBinary:
      module = *parameters_in<CUmodule*>(call);
      break;
    default:
      break;
  }
  for (const std::uint32_t number : arrived) {
    if (const auto cubin = cubins_.find(number); cubin != cubins_.end() && module != nullptr)
      cubin->second.module = module;
  }
}

void ProgramState::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  const auto& module = *static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
  const std::scoped_lock lock(mutex_);
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    cubins_[module.moduleId] = {std::make_shared<std::string>(module.pCubin, module.cubinSize)};
    arrived.push_back(module.moduleId);
  } else {
    cubins_.erase(module.moduleId);
  }
}

Allocations ProgramState::allocations() const {
  const std::scoped_lock lock(mutex_);
  Allocations live = allocations_;
  std::erase_if(live, [](const auto& entry) { return entry.second.bytes == 0; });
  return live;
}

LaunchArguments ProgramState::launch_arguments(std::vector<std::string> values) const {
  const std::scoped_lock lock(mutex_);
  return with_pointers(std::move(values), allocations_);
}

bool ProgramState::is_imported(std::uint64_t address) const {
  const std::scoped_lock lock(mutex_);
  return imported_.contains(address);
}

std::string ProgramState::object_kind(std::uint64_t handle) const {
  const std::scoped_lock lock(mutex_);
  const auto found = objects_.find(handle);
  return found == objects_.end() ? "" : found->second;
}

std::shared_ptr<const std::string> ProgramState::cubin_of(CUmodule module, const std::string& symbol) const {
  const std::scoped_lock lock(mutex_);
  const std::string section = ".text." + symbol;
  // Failing a cubin that is known to be the module's, the latest that could be. A replay proves the choice.
  for (CUmodule owner : {module, CUmodule{}}) {
    for (const auto& [number, cubin] : std::views::reverse(cubins_)) {
      if (cubin.module == owner && elf::sections_of(*cubin.image).contains(section)) return cubin.image;
    }
  }
  fail(ErrorKind::unsupported,
       "the driver never showed this kernel's machine code; try again with CUDA_MODULE_LOADING=EAGER");
}

}  // namespace warpsmith::agent::cuda
