// Which of a kernel's scalars may be sizes, for the checks of `swap`.
#pragma once

#include <string>
#include <vector>

#include "reproducer/reproducer.hpp"
#include "reproducer/swap_protocol.hpp"

namespace warpsmith {

/// The fields that the user names in `any_values`, as `SwapOptions` has them, and then those that the
/// signature declares. Throws `bad_input` for a name that is no scalar's.
std::vector<ScalarField> scalar_fields(const Reproducer& reproducer,
                                       const std::vector<std::string>& any_values);

}  // namespace warpsmith
