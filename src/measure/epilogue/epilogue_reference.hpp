// The reference for a product that ends in an epilogue program. docs/reference/epilogues.md has the bounds.
#pragma once

#include "measure/check/reference_model.hpp"

namespace warpsmith {

/// `product` knows only the problem's own tensors, and is returned as it is if there is no program.
std::unique_ptr<ReferenceModel> with_epilogue(std::unique_ptr<ReferenceModel> product, Signature signature);

/// What such a model builds beside its product's source.
KernelSource epilogue_reference_source(const DeviceInfo& device);

}  // namespace warpsmith
