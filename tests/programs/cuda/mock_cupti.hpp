// Steers the stand-in for CUPTI.
#pragma once

#include <cupti.h>

#include <cstddef>

/// Queues an activity record, if its kind or its function is enabled.
void mock_emit(const void* record, std::size_t bytes);
void mock_drop(std::size_t count);
void mock_driver_callback(CUpti_CallbackId id);
/// Calls the subscriber, if it has asked for this. The driver's calls from inside a callback raise none.
void mock_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
/// Loads as the CUDA runtime does: by no call that names the module, and its nodes name a CUkernel too.
CUmodule mock_load_library(const void* image);
/// Starts the agent, as the driver does.
extern "C" void mock_inject();

inline constexpr std::size_t mock_parameters = 8;

/// The id under which a call is made. From CUDA 13.4 on, two of them have new versions.
CUpti_CallbackId mock_id_of(CUpti_CallbackId id);
