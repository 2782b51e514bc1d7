// CUPTI and the CUDA driver, opened at run time.
#pragma once

#include <cupti.h>

#include <string_view>

#include "base/process/library.hpp"

namespace warpsmith::agent::cuda {

/// Above the ids of the callbacks of any CUPTI, which may be newer than the headers of this build.
inline constexpr CUpti_CallbackId callback_id_limit = 2048;

struct Cupti {
  Library library;
  WARPSMITH_IMPORT(cuptiActivityDisable);
  WARPSMITH_IMPORT(cuptiActivityEnable);
  WARPSMITH_IMPORT(cuptiActivityFlushAll);
  WARPSMITH_IMPORT(cuptiActivityGetNextRecord);
  WARPSMITH_IMPORT(cuptiActivityGetNumDroppedRecords);
  WARPSMITH_IMPORT(cuptiActivityRegisterCallbacks);
  WARPSMITH_IMPORT(cuptiActivityRegisterTimestampCallback);
  WARPSMITH_IMPORT(cuptiActivitySetAttribute);
  WARPSMITH_IMPORT(cuptiEnableCallback);
  WARPSMITH_IMPORT(cuptiEnableDomain);
  WARPSMITH_IMPORT(cuptiGetCallbackName);
  WARPSMITH_IMPORT(cuptiGetResultString);
  WARPSMITH_IMPORT(cuptiSetThreadIdType);
  WARPSMITH_IMPORT(cuptiSubscribe);
};

/// The copy that the program has loaded, if it has one: two in a process do not work. Throws `missing`.
const Cupti& cupti();

/// libcuda, for `WARPSMITH_IMPORT`.
const Library& driver_library();

/// Throws `failed`, saying that CUPTI could not do `action`.
void check(CUptiResult result, std::string_view action);

}  // namespace warpsmith::agent::cuda
