#include "measure/check/reference_model.hpp"

#include "measure/attention/attention_model.hpp"
#include "measure/conv/conv_model.hpp"
#include "measure/gemm/gemm_model.hpp"

namespace warpsmith {

ByKind<std::unique_ptr<ReferenceModel>()>& reference_models() {
  static ByKind<std::unique_ptr<ReferenceModel>()> models("the checker", gemm_reference_model,
                                                          conv_reference_model, attention_reference_model);
  return models;
}

}  // namespace warpsmith
