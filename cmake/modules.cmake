# One target per folder, and the compiler settings that all of them share.

add_library(warpsmith_settings INTERFACE)
target_compile_options(warpsmith_settings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
  # In a unity build no source is the main file, which is the only one that the lower level looks at.
  $<$<CXX_COMPILER_ID:GNU>:-Wunused-const-variable=2>
  # For the same reason, g++ takes each source for a header that uses an unnamed namespace.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
  # g++ 12 reports overlapping copies in std::string's operator+ that cannot happen.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
  # g++ 13 takes any returned reference for one into a temporary argument.
  $<$<AND:$<CXX_COMPILER_ID:GNU>,$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,13>>:-Wno-dangling-reference>
  $<$<BOOL:${WARPSMITH_WERROR}>:-Werror>)
target_include_directories(warpsmith_settings INTERFACE ${PROJECT_SOURCE_DIR}/src)
# The sanitizers replace parts of the runtime for every library in the process.
if(NOT WARPSMITH_SANITIZE)
  target_link_options(warpsmith_settings INTERFACE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
endif()

# Sets OUT to the C++ sources below FOLDER. Those in a cuda/ or a cudnn/ folder are left out of a build without it.
function(warpsmith_sources out folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.hpp)
  if(NOT WARPSMITH_WITH_CUDA)
    file(GLOB_RECURSE needs_cuda ${folder}/cuda/*)
    list(REMOVE_ITEM sources "" ${needs_cuda})
  endif()
  if(NOT WARPSMITH_WITH_CUDNN)
    file(GLOB_RECURSE needs_cudnn ${folder}/cuda/cudnn/*)
    list(REMOVE_ITEM sources "" ${needs_cudnn})
  endif()
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# Compiles the sources of each of TARGET's folders as one, since most of a source's time goes to its headers.
# So the file-local names of a folder must differ. CMake leaves out a source that has flags of its own.
function(warpsmith_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WARPSMITH_UNITY} UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_filename_component(folder ${source} DIRECTORY)
    get_filename_component(folder "${folder}" ABSOLUTE)
    file(RELATIVE_PATH group ${PROJECT_SOURCE_DIR} ${folder})
    string(REPLACE / _ group ${group})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Defines warpsmith_NAME from src/NAME. The build fails if it includes from a folder that it does not
# reach through USES, or if one of those is not in a lower ROW.
function(warpsmith_module name)
  cmake_parse_arguments(arg "" "ROW" "USES;LINKS" ${ARGN})
  set(target warpsmith_${name})
  warpsmith_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/${name})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")

  set(reachable ${name})
  foreach(used IN LISTS arg_USES)
    get_target_property(row warpsmith_${used} WARPSMITH_ROW)
    if(row GREATER_EQUAL arg_ROW)
      message(FATAL_ERROR "src/${name} cannot use src/${used}, which is not in a lower row")
    endif()
    get_target_property(theirs warpsmith_${used} WARPSMITH_REACHABLE)
    list(APPEND reachable ${theirs})
  endforeach()
  list(REMOVE_DUPLICATES reachable)

  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/${name}.layers)
  add_custom_command(OUTPUT ${stamp} DEPENDS ${sources} VERBATIM
    COMMAND ${CMAKE_COMMAND} "-DSOURCES=${sources}" "-DREACHABLE=${reachable}" -DSTAMP=${stamp}
            -P ${PROJECT_SOURCE_DIR}/cmake/check_layers.cmake)
  add_library(${target} STATIC ${sources})
  warpsmith_unity(${target})
  target_sources(${target} PRIVATE ${stamp})
  set_target_properties(${target} PROPERTIES
    LINKER_LANGUAGE CXX WARPSMITH_ROW ${arg_ROW} WARPSMITH_REACHABLE "${reachable}")
  list(TRANSFORM arg_USES PREPEND warpsmith_)
  target_link_libraries(${target} PUBLIC warpsmith_settings ${arg_USES} PRIVATE ${arg_LINKS})
endfunction()

# An ordinary CUDA program, built by nvcc from SOURCE. Further arguments are the headers that it includes.
find_program(WARPSMITH_NVCC nvcc HINTS ${WARPSMITH_CUDA_INCLUDE}/../bin)
function(warpsmith_cuda_program name source)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
  add_custom_command(OUTPUT ${program} DEPENDS ${source} ${ARGN} VERBATIM
    COMMAND ${WARPSMITH_NVCC} -std=c++17 -O2 -lineinfo -L${WARPSMITH_CUDA_INCLUDE}/../lib
            -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${program})
  add_custom_target(${name} ALL DEPENDS ${program})
endfunction()
