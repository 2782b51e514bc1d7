# What `cmake --install` gives. A wheel takes the component `command`; `library` is for find_package.

# These two folders are fixed: the command finds the agents from where it lies.
install(TARGETS warpsmith RUNTIME DESTINATION bin COMPONENT command)
install(TARGETS warpsmith_hiprtc RUNTIME DESTINATION lib/warpsmith COMPONENT command)
install(FILES src/cli/mcp_server.py DESTINATION lib/warpsmith COMPONENT command)
foreach(agent IN ITEMS agent_opencl agent_cuda agent_nvrtc agent_hip)
  if(TARGET ${agent})
    install(TARGETS ${agent} LIBRARY DESTINATION lib/warpsmith COMPONENT command)
  endif()
endforeach()

set(completions share/bash-completion/completions)
if(SKBUILD)
  set(completions ${SKBUILD_DATA_DIR}/${completions})
endif()
install(FILES scripts/completion.bash DESTINATION ${completions} RENAME warpsmith COMPONENT command)

# The dispatcher and every folder below it, as one archive.
get_target_property(folders warpsmith_dispatch WARPSMITH_REACHABLE)
list(TRANSFORM folders REPLACE ".+" "$<TARGET_OBJECTS:warpsmith_\\0>" OUTPUT_VARIABLE objects)
add_library(warpsmith_library STATIC ${objects})
set_target_properties(warpsmith_library PROPERTIES
  LINKER_LANGUAGE CXX OUTPUT_NAME warpsmith EXPORT_NAME warpsmith ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_features(warpsmith_library INTERFACE cxx_std_17)
# So that installing works after a build of the command alone.
add_dependencies(warpsmith warpsmith_library)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(warpsmith-config-version.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS warpsmith_library EXPORT warpsmith-targets
  ARCHIVE DESTINATION lib COMPONENT library INCLUDES DESTINATION include)
install(EXPORT warpsmith-targets NAMESPACE warpsmith:: DESTINATION lib/cmake/warpsmith COMPONENT library)
install(FILES cmake/warpsmith-config.cmake ${PROJECT_BINARY_DIR}/warpsmith-config-version.cmake
  DESTINATION lib/cmake/warpsmith COMPONENT library)
install(DIRECTORY include/warpsmith DESTINATION include COMPONENT library)
