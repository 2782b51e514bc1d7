// Finds out what the typedefs in an OpenCL kernel's signature stand for, which drivers do not tell.
// A probe is an empty kernel whose required work-group size is the compiler's answer.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

/// Source to append to a program, with a probe for each typedef in `types` ("real*", "float"); empty if
/// there is none.
std::string type_probes(const std::vector<std::string>& types);

bool is_type_probe(std::string_view kernel_name);

/// `type` with its typedef replaced, if that names a number or a vector. `group_size` gives the first extent
/// of the named kernel's required work-group size, or 0 if the program has no such kernel.
std::string resolve_type(const std::string& type,
                         const std::function<std::size_t(const std::string&)>& group_size);

}  // namespace warpsmith
