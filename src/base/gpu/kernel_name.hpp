// The forms of a kernel's name: as compiled, demangled, and short enough to read.
#pragma once

#include <string>
#include <string_view>

namespace warpsmith {

/// "void ns::scale<float>(float*, int)". A name that is not mangled stays, less AMD's ".kd" ending.
std::string demangle(std::string_view symbol);

/// A demangled name without its return type and parameters: "ns::scale<float>".
std::string qualified_kernel_name(std::string_view demangled);

/// What reports print: the qualified name without namespaces, its own or its template arguments'. If that
/// is still long, the arguments are cut and end in "...>". Unlike kernels can share this name.
std::string short_kernel_name(std::string_view demangled);

/// Whether `text` is exactly one of the forms of `symbol`, which may be mangled or not.
bool is_name_of_kernel(std::string_view text, std::string_view symbol);

/// Whether the name is that of a kernel which exchanges data between ranks. A communication library's always
/// is; a mere "all_reduce" only `among_ranks`, since a block's own reduction can be called that too.
bool is_collective(std::string_view symbol, bool among_ranks);

}  // namespace warpsmith
