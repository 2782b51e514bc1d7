# The libraries that are loaded into a user's program: a static core, and one shared library per runtime.

warpsmith_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/core)
add_library(agent_core OBJECT ${sources})
warpsmith_unity(agent_core)
target_include_directories(agent_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(agent_core PUBLIC warpsmith_reproducer deps::boost)

find_path(WARPSMITH_NVTX_INCLUDE nvtx3/nvToolsExt.h HINTS ${WARPSMITH_CUDA_INCLUDE})
if(WARPSMITH_NVTX_INCLUDE)
  target_include_directories(agent_core SYSTEM PUBLIC ${WARPSMITH_NVTX_INCLUDE})
  target_compile_definitions(agent_core PUBLIC WARPSMITH_WITH_NVTX)
else()
  message(STATUS "Building without NVTX ranges, which need nvtx3/nvToolsExt.h")
endif()

# Defines agent_RUNTIME, the file libwarpsmith_RUNTIME.so, and agent_RUNTIME_objects for tests.
function(warpsmith_agent runtime)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${runtime})
  warpsmith_sources(sources ${folder})
  add_library(agent_${runtime}_objects OBJECT ${sources})
  warpsmith_unity(agent_${runtime}_objects)
  target_link_libraries(agent_${runtime}_objects PUBLIC agent_core ${ARGN})
  add_library(agent_${runtime} MODULE)
  target_link_libraries(agent_${runtime} PRIVATE agent_${runtime}_objects agent_core)
  # Never unloaded: its threads, exit handlers and function tables outlive a dlclose.
  target_link_options(agent_${runtime} PRIVATE
    LINKER:--version-script=${folder}/exports.map LINKER:-z,nodelete $<$<NOT:$<BOOL:${WARPSMITH_SANITIZE}>>:LINKER:-z,defs>)
  set_target_properties(agent_${runtime} PROPERTIES
    OUTPUT_NAME warpsmith_${runtime} LINK_DEPENDS ${folder}/exports.map)
  add_dependencies(warpsmith agent_${runtime})
endfunction()

warpsmith_agent(opencl deps::opencl)
set_source_files_properties(opencl/preload.cpp PROPERTIES COMPILE_OPTIONS -O2)

set_source_files_properties(hip/lookup.cpp PROPERTIES COMPILE_OPTIONS -O2)
warpsmith_agent(hip)

find_path(WARPSMITH_CUPTI_INCLUDE cupti.h
  HINTS ${WARPSMITH_CUDA_INCLUDE} ${WARPSMITH_CUDA_INCLUDE}/../extras/CUPTI/include)
if(WARPSMITH_WITH_CUDA AND WARPSMITH_CUPTI_INCLUDE)
  add_library(deps::cupti INTERFACE IMPORTED GLOBAL)
  target_include_directories(deps::cupti INTERFACE ${WARPSMITH_CUPTI_INCLUDE})
  target_link_libraries(deps::cupti INTERFACE deps::cuda)
  warpsmith_agent(cuda deps::cupti)
  # It goes into every process of a run, and its dlsym is called before a sanitizer has started.
  if(NOT WARPSMITH_SANITIZE)
    set_source_files_properties(nvrtc/preload.cpp PROPERTIES COMPILE_OPTIONS -O2)
    warpsmith_agent(nvrtc deps::cuda)
  endif()
else()
  message(STATUS "Building without tracing of CUDA programs, which needs cupti.h")
endif()
