# Finds what the build needs. GPU and vendor libraries are opened at run time, so only their headers are
# looked for; everything else is linked statically.

find_program(WARPSMITH_CCACHE ccache)
if(WARPSMITH_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${WARPSMITH_CCACHE})
endif()

find_package(Threads REQUIRED)

# Stops, with one command that installs every package found missing so far.
function(warpsmith_stop_if_missing)
  if(missing_packages)
    list(JOIN missing_packages " " packages)
    # The leading blank keeps CMake from wrapping the command.
    message(FATAL_ERROR "The build needs system packages. On Debian or Ubuntu, run this as root:\n"
                        " apt-get install ${packages}\n")
  endif()
endfunction()

# Defines the target deps::NAME, or adds its package to `missing_packages`.
function(warpsmith_require name)
  cmake_parse_arguments(arg "" "HEADER;ARCHIVE;PACKAGE" "" ${ARGN})
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  find_path(WARPSMITH_${name}_INCLUDE ${arg_HEADER})
  if(arg_ARCHIVE)
    find_library(WARPSMITH_${name}_LIBRARY NAMES lib${arg_ARCHIVE}.a ${arg_ARCHIVE})
  endif()
  if(NOT WARPSMITH_${name}_INCLUDE OR (arg_ARCHIVE AND NOT WARPSMITH_${name}_LIBRARY))
    set(missing_packages ${missing_packages} ${arg_PACKAGE} PARENT_SCOPE)
    return()
  endif()
  target_include_directories(deps::${name} INTERFACE ${WARPSMITH_${name}_INCLUDE})
  target_link_libraries(deps::${name} INTERFACE ${WARPSMITH_${name}_LIBRARY})
endfunction()

warpsmith_require(boost HEADER boost/math/distributions/binomial.hpp PACKAGE libboost-dev)
warpsmith_require(cli11 HEADER CLI/CLI.hpp PACKAGE libcli11-dev)
warpsmith_require(dnnl HEADER oneapi/dnnl/dnnl.h PACKAGE libdnnl-dev)
warpsmith_require(fmt HEADER fmt/core.h PACKAGE libfmt-dev)
warpsmith_require(json HEADER nlohmann/json.hpp PACKAGE nlohmann-json3-dev)
warpsmith_require(opencl HEADER CL/cl.h PACKAGE opencl-c-headers)
warpsmith_require(protozero HEADER protozero/pbf_reader.hpp PACKAGE libprotozero-dev)
warpsmith_require(rapidjson HEADER rapidjson/reader.h PACKAGE rapidjson-dev)
warpsmith_require(sqlite HEADER sqlite3.h ARCHIVE sqlite3 PACKAGE libsqlite3-dev)
warpsmith_require(stb HEADER stb/stb_truetype.h PACKAGE libstb-dev)
warpsmith_require(xxhash HEADER xxhash.h ARCHIVE xxhash PACKAGE libxxhash-dev)
warpsmith_require(yaml HEADER yaml.h ARCHIVE yaml PACKAGE libyaml-dev)
warpsmith_require(zlib HEADER zlib.h ARCHIVE z PACKAGE zlib1g-dev)
warpsmith_require(zstd HEADER zstd.h ARCHIVE zstd PACKAGE libzstd-dev)
target_compile_definitions(deps::opencl INTERFACE CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_2_APIS)

find_file(WARPSMITH_FONT DejaVuSans.ttf PATHS /usr/share/fonts PATH_SUFFIXES truetype/dejavu dejavu-sans-fonts dejavu TTF)
if(NOT WARPSMITH_FONT)
  list(APPEND missing_packages fonts-dejavu-core)
endif()
warpsmith_stop_if_missing()

# src/base/fmt_library.cpp names internals of fmt 9 and 10. Any other version is used from its headers alone.
file(STRINGS ${WARPSMITH_fmt_INCLUDE}/fmt/core.h fmt_is_known REGEX "^#define FMT_VERSION (9|10)[0-9][0-9][0-9][0-9]$")
if(NOT fmt_is_known)
  target_compile_definitions(deps::fmt INTERFACE FMT_HEADER_ONLY)
endif()

# CUDA is optional: from the wheels that ./dev unpacks into the build folder, from those in pip's build
# environment, which is on the prefix path, or from a toolkit.
set(wheel_folders ${PROJECT_BINARY_DIR}/wheels ${CMAKE_PREFIX_PATH})
list(TRANSFORM wheel_folders APPEND /nvidia/cu13 OUTPUT_VARIABLE cuda_folders)
list(TRANSFORM wheel_folders APPEND /nvidia/cudnn/include OUTPUT_VARIABLE cudnn_folders)
option(WARPSMITH_CUDA "Build the CUDA runtime where its headers are found" ON)
add_library(deps::cuda INTERFACE IMPORTED GLOBAL)
find_path(WARPSMITH_CUDA_INCLUDE nvrtc.h
  HINTS ${cuda_folders} ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
  PATH_SUFFIXES include)
set(WARPSMITH_WITH_CUDA OFF)
if(WARPSMITH_CUDA AND EXISTS ${WARPSMITH_CUDA_INCLUDE}/cuda.h AND EXISTS ${WARPSMITH_CUDA_INCLUDE}/cublasLt.h)
  file(STRINGS ${WARPSMITH_CUDA_INCLUDE}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
  if(cuda_version GREATER_EQUAL 12040)
    set(WARPSMITH_WITH_CUDA ON)
  endif()
endif()
if(WARPSMITH_WITH_CUDA)
  message(STATUS "Building with CUDA: ${WARPSMITH_CUDA_INCLUDE}")
  target_include_directories(deps::cuda INTERFACE ${WARPSMITH_CUDA_INCLUDE})
  target_compile_definitions(deps::cuda INTERFACE WARPSMITH_WITH_CUDA)
else()
  message(STATUS "Building without CUDA, which needs the headers of CUDA 12.4 or later")
endif()

# So is cuDNN, which toolkits often lack.
add_library(deps::cudnn INTERFACE IMPORTED GLOBAL)
find_path(WARPSMITH_CUDNN_INCLUDE cudnn_graph.h
  HINTS ${cudnn_folders} ${WARPSMITH_CUDA_INCLUDE})
set(WARPSMITH_WITH_CUDNN OFF)
if(WARPSMITH_WITH_CUDA AND EXISTS ${WARPSMITH_CUDNN_INCLUDE}/cudnn_graph.h)
  set(WARPSMITH_WITH_CUDNN ON)
  target_include_directories(deps::cudnn INTERFACE ${WARPSMITH_CUDNN_INCLUDE})
  target_compile_definitions(deps::cudnn INTERFACE WARPSMITH_WITH_CUDNN)
elseif(WARPSMITH_WITH_CUDA)
  message(STATUS "Building without cuDNN; WARPSMITH_CUDNN_INCLUDE names the folder of version 9's headers")
endif()
