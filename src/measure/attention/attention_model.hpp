// Attention's test data, reference and bounds.
#pragma once

#include "measure/check/reference_model.hpp"
#include "problem/attention/attention.hpp"

namespace warpsmith {

std::unique_ptr<ReferenceModel> attention_reference_model(const Attention& attention);

}  // namespace warpsmith
