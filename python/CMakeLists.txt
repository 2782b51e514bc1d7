# The target `python`: the package, importable with build/python on PYTHONPATH.

find_package(Python 3.10 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(NOT Python_FOUND)
  message(FATAL_ERROR "Python 3.10 or later, with its headers, is missing. Run: apt-get install python3-dev")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "nanobind is missing. Run: ${Python_EXECUTABLE} -m pip install nanobind")
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/warpsmith)
warpsmith_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/bindings)
nanobind_add_module(python_core STABLE_ABI NB_SUPPRESS_WARNINGS ${sources})
warpsmith_unity(python_core)
target_link_libraries(python_core PRIVATE warpsmith::warpsmith warpsmith_report)
set_target_properties(python_core PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
add_custom_target(python DEPENDS python_core warpsmith)

# Links, so that an edit to the Python source needs no build.
file(GLOB entries CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/warpsmith/*)
list(FILTER entries EXCLUDE REGEX "__pycache__$")
file(MAKE_DIRECTORY ${package})
foreach(entry IN LISTS entries)
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS python_core LIBRARY DESTINATION . COMPONENT python)
endif()
