# The layers: a folder uses only folders in lower rows. docs/internals/architecture.md says what each is for.

# Lets `source`, of `module`, include `output`: the files below `root` that match the patterns after it.
function(warpsmith_embed module source output root)
  cmake_path(ABSOLUTE_PATH root NORMALIZE)
  list(TRANSFORM ARGN PREPEND ${root}/ OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${root} ${patterns})
  list(TRANSFORM files PREPEND ${root}/ OUTPUT_VARIABLE paths)
  add_custom_command(OUTPUT ${output} DEPENDS ${paths} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DROOT=${root} "-DFILES=${files}" -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/${output}
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  target_sources(warpsmith_${module} PRIVATE ${output})
  set_source_files_properties(${module}/${source} PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

warpsmith_module(base ROW -1 LINKS deps::boost deps::sqlite deps::xxhash deps::zlib deps::zstd ${CMAKE_DL_LIBS})
target_link_libraries(warpsmith_base PUBLIC deps::fmt deps::json Threads::Threads)
warpsmith_embed(base process/python_hook.cpp python_hook_files.inc base/process sitecustomize.py)
# In an object of its own, so that the agents do not carry SQLite into a user's program.
set_source_files_properties(base/files/sqlite.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

warpsmith_module(problem ROW 0 USES base)
warpsmith_module(stats ROW 0 USES base LINKS deps::boost)

warpsmith_module(device ROW 1 USES problem LINKS warpsmith_kernel_files deps::cuda)
target_link_libraries(warpsmith_device PUBLIC deps::opencl)
add_executable(warpsmith_hiprtc device/hip/main.cpp)
target_link_libraries(warpsmith_hiprtc PRIVATE warpsmith_base)
set_target_properties(warpsmith_hiprtc PROPERTIES
  OUTPUT_NAME hiprtc RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
add_dependencies(warpsmith_device warpsmith_hiprtc)
warpsmith_module(reproducer ROW 1 USES base LINKS deps::zstd)
warpsmith_module(results ROW 1 USES problem stats)
warpsmith_module(trace ROW 1 USES base LINKS deps::protozero deps::rapidjson)
if(WARPSMITH_SANITIZE OR WARPSMITH_FUZZER)
  # RapidJSON 1.1 adds to the null pointer of an empty stack.
  set_source_files_properties(trace/readers/chrome_events.cpp trace/readers/json_records.cpp
    PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
endif()
warpsmith_module(tuning ROW 1 USES base)

warpsmith_module(generate ROW 2 USES device tuning)
target_link_libraries(warpsmith_generate PUBLIC warpsmith_kernel_files)
warpsmith_module(measure ROW 2 USES device results LINKS warpsmith_kernel_files)
warpsmith_module(vendor ROW 2 USES device results trace LINKS deps::cuda deps::cudnn deps::dnnl)
warpsmith_module(worker ROW 2 USES base)

warpsmith_module(bench ROW 3 USES generate measure results vendor worker)
warpsmith_module(compare ROW 3 USES results)
warpsmith_module(dispatch ROW 3 USES generate measure LINKS deps::cuda)
warpsmith_module(replay ROW 3 USES measure reproducer results worker)
warpsmith_embed(replay editing/triton.cpp triton_files.inc replay triton_harness/*.py)
warpsmith_module(analyze ROW 3 USES problem trace)
warpsmith_module(record ROW 3 USES base trace)
warpsmith_embed(record operator_hook.cpp operator_hook_files.inc record warpsmith_operators/*.py)

warpsmith_module(workflow ROW 4 USES analyze bench compare dispatch replay record LINKS deps::yaml)
# The Python that runs KernelBench's problems is embedded, so that `suite` needs no package of ours.
warpsmith_embed(workflow suite/suite_model.cpp harness_files.inc workflow/suite suite_harness/*.py)

warpsmith_module(report ROW 5 USES workflow LINKS deps::boost deps::stb)
# The pages' script and style, and the plots' font, are embedded in the binary.
warpsmith_embed(report html/page.cpp page_files.inc . report/html/*.css report/html/*.js)
set_source_files_properties(report/plot/raster.cpp PROPERTIES COMPILE_DEFINITIONS WARPSMITH_FONT="${WARPSMITH_FONT}")

warpsmith_module(cli ROW 6 USES report LINKS deps::cli11)

# The public API. What links it gets the headers in include/, and none of our own or our warnings.
target_include_directories(warpsmith_dispatch PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(warpsmith_bench PRIVATE ${PROJECT_SOURCE_DIR}/include)
add_library(warpsmith_api INTERFACE)
add_library(warpsmith::warpsmith ALIAS warpsmith_api)
target_include_directories(warpsmith_api INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(warpsmith_api INTERFACE $<LINK_ONLY:warpsmith_dispatch>)

add_executable(warpsmith cli/main.cpp)
# Commands register themselves, so nothing refers to their object files.
target_link_libraries(warpsmith PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,warpsmith_cli>)
configure_file(cli/mcp_server.py ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mcp_server.py COPYONLY)

add_custom_target(warpsmith_build_id BYPRODUCTS build_id.inc VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
          -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/build_id.inc -P ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake)
add_dependencies(warpsmith_base warpsmith_build_id)
set_source_files_properties(base/build_id.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
