# Programs for the tests to trace.

add_executable(traced_opencl traced_opencl.cpp)
target_link_libraries(traced_opencl PRIVATE warpsmith_settings deps::opencl ${WARPSMITH_OPENCL_LOADER} ${CMAKE_DL_LIBS})
# The same program with no link to the loader, which it opens itself.
add_executable(traced_opencl_dlopen traced_opencl.cpp)
target_compile_definitions(traced_opencl_dlopen PRIVATE OPENS_LOADER)
target_link_libraries(traced_opencl_dlopen PRIVATE warpsmith_settings deps::opencl ${CMAKE_DL_LIBS})
add_executable(captured_opencl captured_opencl.cpp)
target_link_libraries(captured_opencl PRIVATE warpsmith_settings deps::opencl ${WARPSMITH_OPENCL_LOADER}
  Threads::Threads ${CMAKE_DL_LIBS})
add_executable(stepped_opencl stepped_opencl.cpp)
target_link_libraries(stepped_opencl PRIVATE warpsmith_settings deps::opencl ${WARPSMITH_OPENCL_LOADER})
set(programs captured_opencl stepped_opencl traced_opencl traced_opencl_dlopen pipeline_opencl agent_opencl)

if(WARPSMITH_NVTX_INCLUDE)
  target_include_directories(traced_opencl SYSTEM PRIVATE ${WARPSMITH_NVTX_INCLUDE})
  target_compile_definitions(traced_opencl PRIVATE WARPSMITH_WITH_NVTX)
  target_compile_definitions(record_test PRIVATE WARPSMITH_WITH_NVTX)
endif()

if(TARGET agent_cuda)
  # Stands in for CUPTI and the driver, so that the whole CUDA agent runs with no GPU.
  add_library(mock_cupti SHARED cuda/mock_cupti.cpp cuda/mock_driver.cpp cuda/mock_machine.cpp)
  add_dependencies(vendor_test mock_cupti)
  target_link_libraries(mock_cupti PRIVATE warpsmith_base deps::cupti)
  # Its stubs take any arguments.
  target_compile_options(mock_cupti PRIVATE $<$<BOOL:${WARPSMITH_SANITIZE}>:-fno-sanitize=function>)
  set_target_properties(mock_cupti PROPERTIES OUTPUT_NAME cupti_mock CXX_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/mock)
  add_custom_command(TARGET mock_cupti POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink libcupti_mock.so ${PROJECT_BINARY_DIR}/lib/mock/libcuda.so.1)
  foreach(program IN ITEMS captured_mock_cuda traced_mock_cuda)
    add_executable(${program} cuda/${program}.cpp)
    target_link_libraries(${program} PRIVATE warpsmith_settings deps::cupti mock_cupti)
    list(APPEND programs ${program})
  endforeach()
  if(WARPSMITH_NVTX_INCLUDE)
    target_include_directories(traced_mock_cuda SYSTEM PRIVATE ${WARPSMITH_NVTX_INCLUDE})
    target_compile_definitions(traced_mock_cuda PRIVATE WARPSMITH_WITH_NVTX)
    target_link_libraries(traced_mock_cuda PRIVATE ${CMAKE_DL_LIBS})
  endif()
  list(APPEND programs agent_cuda)
endif()
find_library(WARPSMITH_NVRTC NAMES libnvrtc.so.13 libnvrtc.so.12
  HINTS ${WARPSMITH_CUDA_INCLUDE}/../lib64 ${WARPSMITH_CUDA_INCLUDE}/../lib)
if(TARGET agent_nvrtc AND WARPSMITH_NVRTC)
  add_executable(framework_mock_cuda cuda/framework_mock_cuda.cpp)
  target_link_libraries(framework_mock_cuda PRIVATE warpsmith_settings deps::cupti mock_cupti ${WARPSMITH_NVRTC})
  target_compile_definitions(framework_mock_cuda PRIVATE WARPSMITH_NVRTC="${WARPSMITH_NVRTC}")
  # NVRTC opens its built-ins by name alone, for which only the older kind of search path counts.
  target_link_options(framework_mock_cuda PRIVATE LINKER:--disable-new-dtags)
  list(APPEND programs framework_mock_cuda)
endif()
if(TARGET pipeline_cuda)
  warpsmith_cuda_program(captured_cuda cuda/captured_cuda.cu)
  warpsmith_cuda_program(rows_cuda cuda/rows_cuda.cu)
  list(APPEND programs pipeline_cuda captured_cuda rows_cuda)
endif()

add_dependencies(record_test ${programs})
add_dependencies(cli_test ${programs})
add_dependencies(workflow_test ${programs})
target_compile_definitions(cli_test PRIVATE WARPSMITH_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")

# Stands in for each of ROCm's programs, under whose names the tests link it.
configure_file(rocm_tools.sh ${PROJECT_BINARY_DIR}/lib/mock/rocm_tools.sh COPYONLY)

add_library(host_candidate MODULE host_candidate.cpp)
target_include_directories(host_candidate PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(host_candidate PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/mock)
add_dependencies(cli_test host_candidate)
