# The parsers as targets for libFuzzer, which ./dev fuzz builds, and for the tests.

if(WARPSMITH_FUZZER)
  # Of these folders only the parsers, since the rest would double the build.
  set(parsers replay/editing/compile_commands replay/editing/cubin replay/editing/definition replay/editing/flags
    replay/editing/own_launch replay/editing/recipe replay/value_type vendor/amd/gpus
    vendor/amd/perf_configs
    workflow/reproducer/sweep_points workflow/reproducer/variant_request workflow/sweep/slurm_array
    analyze/kernel_kinds analyze/operators/attention_problems analyze/operators/operator_inputs
    analyze/operators/operator_problems workflow/lists/blas_profile workflow/tracing/trace_problems)
  list(TRANSFORM parsers REPLACE ".+" ${PROJECT_SOURCE_DIR}/src/\\0.cpp)
  add_executable(fuzzer targets.cpp ${parsers})
  target_include_directories(fuzzer PRIVATE ..)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzzer PRIVATE warpsmith_generate warpsmith_record warpsmith_reproducer warpsmith_results
    deps::yaml)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fuzz_test ${sources})
target_link_libraries(fuzz_test PRIVATE test_support warpsmith_workflow)
warpsmith_discover(fuzz_test)
