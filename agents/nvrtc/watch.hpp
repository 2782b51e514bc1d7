// Records what a program builds with NVRTC. Each of these passes its call on to `theirs`, the real function.
#pragma once

#include <nvrtc.h>

namespace warpsmith::agent::nvrtc {

nvrtcResult create_program(decltype(&nvrtcCreateProgram) theirs, nvrtcProgram* program, const char* source,
                           const char* name, int count, const char* const* headers,
                           const char* const* header_names);
nvrtcResult add_name_expression(decltype(&nvrtcAddNameExpression) theirs, nvrtcProgram program,
                                const char* expression);
nvrtcResult compile_program(decltype(&nvrtcCompileProgram) theirs, nvrtcProgram program, int count,
                            const char* const* options);

/// What the name means to the loaded library that holds `address`, and to those that it needs; null for
/// nothing.
void* find_beside(const void* address, const char* name);
/// The same for a library that is loaded from `path`.
void* find_in(const char* path, const char* name);

}  // namespace warpsmith::agent::nvrtc
