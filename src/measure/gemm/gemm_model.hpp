// How GEMMs are checked.
#pragma once

#include "measure/check/reference_model.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {

std::unique_ptr<ReferenceModel> gemm_reference_model(const Gemm& gemm);

}  // namespace warpsmith
