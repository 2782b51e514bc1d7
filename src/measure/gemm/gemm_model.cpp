#include "measure/gemm/gemm_model.hpp"

#include <array>

#include "measure/check/product_data.hpp"
#include "measure/check/sweep_kernels.hpp"
#include "measure/gemm/gemm_reference.hpp"

namespace warpsmith {
namespace {

class GemmModel final : public ReferenceModel {
 public:
  /// The selector is the input with more lines, each of which tries another product.
  explicit GemmModel(const Gemm& gemm)
      : gemm_(gemm),
        sum_{gemm.a_type, gemm.out_type, gemm.k, gemm.epilogue, gemm.m > gemm.n ? operand_a : operand_b} {}

  KernelSource source(const DeviceInfo& device) const override { return gemm_reference_source(device); }
  std::vector<double> reference_bytes(const DeviceInfo& device) const override {
    return gemm_reference_bytes(gemm_, device);
  }
  std::vector<Pattern> untimed_patterns() const override { return untimed_patterns_for(sum_); }

  void fill(Device& device, Module& module, std::size_t input, const Buffer& data,
            Pattern pattern) const override {
    const Matrix matrix = std::array{gemm_.a(), gemm_.b(), gemm_.c()}.at(input);
    FillRule rule = fill_rule(sum_, input, matrix.type, pattern, device.info());
    rule.k_is_column = int{input == operand_a ? !gemm_.trans_a : gemm_.trans_b};
    device.launch(*module.kernel("fill"), sweep_shape(device.info()), {&data, to_tensor(matrix), rule});
  }

  std::vector<Reference> references(Device& device, const BufferSet& buffers,
                                    Pattern /*pattern*/) const override {
    const bool by_rows = sum_.selector == operand_a;
    return {Reference{.values = gemm_reference(device, gemm_, buffers),
                      .layout = gemm_.d(),
                      .line_stride = by_rows ? gemm_.n : 1,
                      .lines = by_rows ? gemm_.m : gemm_.n}};
  }

  Slack slack(std::size_t /*output*/, Pattern pattern, Arithmetic arithmetic) const override {
    return allowed_slack(sum_, pattern, arithmetic);
  }

 private:
  Gemm gemm_;
  SumOfProducts sum_;
};

}  // namespace

std::unique_ptr<ReferenceModel> gemm_reference_model(const Gemm& gemm) {
  return std::make_unique<GemmModel>(gemm);
}

}  // namespace warpsmith
