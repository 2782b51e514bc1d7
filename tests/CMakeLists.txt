# One test program per folder of src/. Tests whose suite name starts with "Gpu" need a GPU.

find_package(GTest REQUIRED)
include(GoogleTest)
warpsmith_require(rapidcheck HEADER rapidcheck.h ARCHIVE rapidcheck PACKAGE librapidcheck-dev)
warpsmith_stop_if_missing()

# Tests spend their time in the library, so optimising them would only slow the build.
add_compile_options(-O0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

set(in_lane ${CMAKE_CURRENT_SOURCE_DIR}/in-lane.sh)

# Makes a test of each of a GoogleTest program's.
function(warpsmith_discover target)
  warpsmith_unity(${target})
  set_target_properties(${target} PROPERTIES CROSSCOMPILING_EMULATOR ${in_lane})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}_lanes.cmake)
  file(WRITE ${script} "set(tests \"\${${target}_TESTS}\")\ninclude(\"${PROJECT_SOURCE_DIR}/tests/lanes.cmake\")\n")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
endfunction()

# Makes a test of a COMMAND, with an ENVIRONMENT and other PROPERTIES.
function(warpsmith_command_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;ENVIRONMENT;PROPERTIES")
  add_test(NAME ${name} COMMAND ${in_lane} ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${arg_ENVIRONMENT}" ${arg_PROPERTIES})
  set(tests ${name})
  include(${PROJECT_SOURCE_DIR}/tests/lanes.cmake)
endfunction()

warpsmith_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/support)
add_library(test_support STATIC ${sources})
warpsmith_unity(test_support)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC warpsmith_base GTest::gmock deps::rapidcheck)

set_source_files_properties(support/tests_folder.cpp PROPERTIES
  COMPILE_DEFINITIONS WARPSMITH_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM tests REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders fuzz hip mutation)
foreach(folder IN LISTS folders)
  warpsmith_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  add_executable(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE test_support)
  if(folder STREQUAL "cli")
    add_dependencies(cli_test warpsmith)
    target_link_libraries(cli_test PRIVATE warpsmith_reproducer)
  else()
    target_link_libraries(${folder}_test PRIVATE warpsmith_${folder})
  endif()
  warpsmith_discover(${folder}_test)
endforeach()

# Kernels and vendor calls are tested with the project's checker.
foreach(folder IN ITEMS generate vendor)
  if(TARGET ${folder}_test)
    target_link_libraries(${folder}_test PRIVATE warpsmith_measure)
  endif()
endforeach()

warpsmith_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/emulator)
add_library(test_emulator STATIC ${sources})
warpsmith_unity(test_emulator)
target_include_directories(test_emulator PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_emulator PUBLIC warpsmith_generate)
target_compile_options(test_emulator PRIVATE -O2)
target_compile_definitions(test_emulator PRIVATE
  WARPSMITH_EMULATOR="${CMAKE_CURRENT_SOURCE_DIR}/emulator" WARPSMITH_HOST_COMPILER="${CMAKE_CXX_COMPILER}")
target_link_libraries(generate_test PRIVATE test_emulator)

target_link_libraries(trace_test PRIVATE deps::protozero)
target_link_libraries(vendor_test PRIVATE deps::cuda deps::cudnn)

add_executable(faulty_worker programs/faulty_worker.cpp)
target_link_libraries(faulty_worker PRIVATE warpsmith_bench)
target_include_directories(faulty_worker PRIVATE .)
add_dependencies(bench_test faulty_worker)

add_executable(faulty_tuner programs/faulty_tuner.cpp)
target_link_libraries(faulty_tuner PRIVATE warpsmith_bench)
add_dependencies(workflow_test faulty_tuner)

add_subdirectory(programs)
add_subdirectory(fuzz)
add_subdirectory(hip)
add_subdirectory(mutation)

# The system's Python is the one that has the system's Selenium.
warpsmith_command_test(Pages.InChromium COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/pages/pages_test.py -v
  ENVIRONMENT WARPSMITH_PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} PROPERTIES SKIP_RETURN_CODE 77)

warpsmith_command_test(Slurm.Sweeps
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/slurm/cluster.sh ${CMAKE_CURRENT_SOURCE_DIR}/slurm/sweeps.sh $<TARGET_FILE:warpsmith>
  ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache PROPERTIES SKIP_RETURN_CODE 77)

add_dependencies(workflow_test warpsmith)
# The parts of the agents that follow addresses and choose the launches to check.
foreach(part IN ITEMS address_space check_ledger launch_key)
  target_sources(reproducer_test PRIVATE ${PROJECT_SOURCE_DIR}/agents/core/${part}.cpp)
endforeach()
target_include_directories(reproducer_test PRIVATE ${PROJECT_SOURCE_DIR}/agents)

add_dependencies(dispatch_test warpsmith)
target_link_libraries(record_test PRIVATE deps::opencl)
target_link_libraries(dispatch_test PRIVATE warpsmith::warpsmith warpsmith_workflow warpsmith_kernel_files deps::cuda)
target_compile_definitions(dispatch_test PRIVATE
  WARPSMITH_EXAMPLES="${PROJECT_SOURCE_DIR}/examples" WARPSMITH_NVCC="${WARPSMITH_NVCC}")

if(PROJECT_IS_TOP_LEVEL)
  # The test builds it against an installation. This gives the linter its flags.
  add_library(package_consumer OBJECT EXCLUDE_FROM_ALL package/consumer/consumer.cpp)
  target_link_libraries(package_consumer PRIVATE warpsmith::warpsmith)
  warpsmith_command_test(Package.Install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/install.sh ${PROJECT_BINARY_DIR})
endif()

# One test for each file of pytest's, and one for all that they mark as needing a GPU.
if(WARPSMITH_PYTHON)
  set(interpreter ${Python_EXECUTABLE})
  set(python_settings
    WARPSMITH_PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} WARPSMITH_NVTX_INCLUDE=${WARPSMITH_NVTX_INCLUDE})
  function(warpsmith_pytest name)
    # With 5, pytest says that a file has nothing to run here.
    warpsmith_command_test(Python.${name} COMMAND ${interpreter} -B -m pytest ${ARGN}
      ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache ${python_settings}
      PROPERTIES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} SKIP_RETURN_CODE 5)
  endfunction()
  file(GLOB_RECURSE files CONFIGURE_DEPENDS python/*_test.py)
  list(FILTER files EXCLUDE REGEX "/python/pytorch/")
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    warpsmith_pytest(${name} ${file} -m "not gpu")
  endforeach()
  warpsmith_command_test(Package.Wheel
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/wheel.sh ${Python_EXECUTABLE} ${PROJECT_BINARY_DIR} PROPERTIES TIMEOUT 3600)
  if(EXISTS ${PROJECT_BINARY_DIR}/oldest/installed.txt)
    warpsmith_command_test(Package.Oldest
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/oldest.sh ${PROJECT_BINARY_DIR}/oldest/bin/python ${PROJECT_BINARY_DIR}
      ENVIRONMENT ${python_settings} PROPERTIES TIMEOUT 3600)
  endif()
  warpsmith_pytest(Gpu -m gpu --ignore tests/python/pytorch)
  warpsmith_pytest(TorchGpu tests/python/pytorch -m gpu ENVIRONMENT WARPSMITH_REQUIRE_TORCH=0)

  # These import PyTorch, once for all. The environment that ./dev makes for it has one for the CPU only.
  if(EXISTS ${PROJECT_BINARY_DIR}/torch/installed.txt)
    set(interpreter ${PROJECT_BINARY_DIR}/torch/bin/python)
  endif()
  warpsmith_pytest(Torch tests/python/pytorch -m "not gpu")
endif()
