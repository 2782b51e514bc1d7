// How convolutions are checked.
#pragma once

#include "measure/check/reference_model.hpp"
#include "problem/conv/conv.hpp"

namespace warpsmith {

std::unique_ptr<ReferenceModel> conv_reference_model(const Conv& conv);

}  // namespace warpsmith
