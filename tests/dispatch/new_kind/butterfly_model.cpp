// The butterfly's test data, reference and bounds.
#include "butterfly.hpp"
#include "measure/check/sweep_kernels.hpp"
#include "measure/check/tensor.hpp"

namespace warpsmith::test {
namespace {

constexpr const char* reference_kernel = R"(
KERNEL reference(GLOBAL double* out, GLOBAL const float* x, GLOBAL const float* y, GLOBAL const float* w,
                 double sign, s64 n) {
  FOR_EACH(i, n) out[i] = x[i] + sign * w[i] * y[i];
})";

class ButterflyModel final : public ReferenceModel {
 public:
  explicit ButterflyModel(std::int64_t n) : row_{.rows = 1, .columns = n, .pitch = n} {}

  KernelSource source(const DeviceInfo& device) const override {
    KernelSource source = sweep_source(device, "measure/check.cl");
    source.text += reference_kernel;
    return source;
  }
  std::vector<double> reference_bytes(const DeviceInfo& /*device*/) const override {
    return std::vector(2, 8.0 * static_cast<double>(row_.columns));
  }
  std::vector<Pattern> untimed_patterns() const override { return {Pattern::exact}; }

  void fill(Device& device, Module& module, std::size_t input, const Buffer& data,
            Pattern pattern) const override {
    const FillRule rule{.seed = (input + 1) << 56U,
                        .range = 1,
                        .density = pattern == Pattern::exact ? 1.0 : 0.0,
                        .wide_parity = -1};
    device.launch(*module.kernel("fill"), sweep_shape(device.info()), {&data, to_tensor(row_), rule});
  }

  std::vector<Reference> references(Device& device, const BufferSet& buffers,
                                    Pattern /*pattern*/) const override {
    const auto kernel = device.build(source(device.info()))->kernel("reference");
    std::vector<Reference> all;
    for (const double sign : {1, -1}) {
      all.push_back({device.allocate(8 * row_.columns), row_});
      device.launch(*kernel, sweep_shape(device.info()),
                    {all.back().values, buffers[Butterfly::x], buffers[Butterfly::y], buffers[Butterfly::w],
                     sign, row_.columns});
    }
    return all;
  }

  /// The product may be rounded before it is added.
  Slack slack(std::size_t /*output*/, Pattern pattern, Arithmetic /*arithmetic*/) const override {
    return {.absolute = pattern == Pattern::random ? 0x1p-24 : 0};
  }

 private:
  Matrix row_;
};

}  // namespace

std::unique_ptr<ReferenceModel> butterfly_reference_model(const Butterfly& butterfly) {
  return std::make_unique<ButterflyModel>(butterfly.n);
}

}  // namespace warpsmith::test
