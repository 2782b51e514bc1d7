#include "measure/attention/attention_model.hpp"

#include <cmath>

#include "measure/check/sweep_kernels.hpp"
#include "measure/check/tensor.hpp"
#include "problem/attention/attention_sizes.hpp"

namespace warpsmith {
namespace {

/// The standard deviation of random scores. A few keys then carry most of each row, so a wrong score shows.
constexpr double score_spread = 3;

/// In the exact pattern Q is zero, so every key that a query sees has the same weight, and V is sparse, so
/// each of them shows in the result.
class AttentionModel final : public ReferenceModel {
 public:
  explicit AttentionModel(const Attention& attention)
      : attention_(attention), signature_(attention.signature()), sizes_(attention_sizes(attention)) {}

  KernelSource source(const DeviceInfo& device) const override {
    return sweep_source(device, "measure/attention_reference.cl",
                        fmt::format("#define KEY_DEPTH {}\n#define VALUE_DEPTH {}\n", attention_.key_depth,
                                    attention_.value_depth));
  }

  /// Inputs are widened to f64, and an output has its values and their rooms.
  std::vector<double> reference_bytes(const DeviceInfo& /*device*/) const override {
    std::vector<double> bytes;
    for (std::size_t place = 0; const TensorSpec& tensor : signature_.tensors) {
      bytes.insert(bytes.end(),
                   tensor.role == Role::output ? 2
                   : tensor.is_used()          ? 1
                                               : 0,
                   8 * static_cast<double>(flat(place).columns));
      ++place;
    }
    return bytes;
  }

  std::vector<Pattern> untimed_patterns() const override { return {Pattern::exact, Pattern::non_finite}; }

  void fill(Device& device, Module& module, std::size_t input, const Buffer& data,
            Pattern pattern) const override {
    // Timing needs every key, since the problem's FLOPs count them all.
    const int lengths_vary = attention_.has_lengths && pattern != Pattern::random ? 1 : 0;
    const bool is_exact = pattern == Pattern::exact;
    const Tensor type = to_tensor(flat(input));
    if (input == Attention::o || input == Attention::lse) {
      BufferSet own(Attention::o);
      for (std::size_t place = 0; place < own.size(); ++place) {
        if (!signature_.tensors[place].is_used()) continue;
        own[place] = device.allocate(signature_.tensors[place].span_bytes());
        fill(device, module, place, *own[place], pattern);
      }
      run(device, "narrow", {&data, type, forward(device, own, pattern).at(input - Attention::o).values});
    } else if (input == Attention::lengths) {
      run(device, "fill_lengths", {&data, sizes_, lengths_vary});
    } else if (input == Attention::bias) {
      run(device, "fill_bias", {&data, type, attention_.keys, is_exact ? 1 : 0});
    } else if (input == Attention::q && is_exact) {
      device.fill(data, 0);
    } else {
      const std::vector<Axis>& axes = signature_.tensors[input].axes;
      const double range = input <= Attention::k ? score_range() : is_exact ? 0 : 1;
      const bool hides = pattern == Pattern::non_finite && (input == Attention::k || input == Attention::v);
      run(device, "fill_heads",
          {&data, type, head_strides(signature_.tensors[input]), sizes_, axes[1].extent, axes[2].extent,
           axes[3].extent, (std::uint64_t{input} + 1) << 56U, range, hides ? 1 : 0, lengths_vary});
    }
  }

  std::vector<Reference> references(Device& device, const BufferSet& buffers,
                                    Pattern pattern) const override {
    using enum Attention::Operand;
    if (attention_.is_backward) return compute(device, buffers, pattern, "backward", d_q, {d_q, d_k, d_v});
    std::vector<Reference> both = forward(device, buffers, pattern);
    if (!attention_.returns_lse) both.pop_back();
    return both;
  }

  /// Each element has its own room.
  Slack slack(std::size_t /*output*/, Pattern /*pattern*/, Arithmetic /*arithmetic*/) const override {
    return {};
  }

 private:
  /// A reference has its elements in the order of memory. In a gap it is a NaN, as an unwritten output is.
  Matrix flat(std::size_t place) const {
    const TensorSpec& tensor = signature_.tensors[place];
    const std::int64_t elements = tensor.span_bytes() / size_bytes(tensor.type);
    return {tensor.type, 1, 1, elements, elements, 0};
  }

  /// Of the uniform values in Q and K. The limit keeps them within f16 under any scale.
  double score_range() const {
    const double depth = std::sqrt(static_cast<double>(attention_.key_depth));
    return std::min(1024.0, std::sqrt(3 * score_spread / (attention_.scale * depth)));
  }

  void run(Device& device, const std::string& kernel, const std::vector<KernelArgument>& arguments) const {
    device.launch(*device.build(source(device.info()))->kernel(kernel), sweep_shape(device.info()),
                  arguments);
    device.synchronize();
  }

  std::shared_ptr<Buffer> widened(Device& device, const BufferSet& buffers, std::size_t place) const {
    if (!signature_.tensors[place].is_used()) return nullptr;
    std::shared_ptr<Buffer> values = device.allocate(8 * flat(place).columns);
    run(device, "widen", {values, buffers[place], to_tensor(flat(place))});
    return values;
  }

  /// The `kernel` reads the first `inputs` tensors.
  std::vector<Reference> compute(Device& device, const BufferSet& buffers, Pattern pattern,
                                 const std::string& kernel, std::size_t inputs,
                                 std::initializer_list<std::size_t> outputs) const {
    // A kernel may round its weights to the inputs' type, and then add up either the rounded or the exact
    // ones.
    const bool is_narrow = size_bytes(attention_.type) == 2;
    const double narrowing = is_narrow ? std::ldexp(1.0, -traits(attention_.type.stored).fraction_bits) : 0;
    std::vector<KernelArgument> arguments{
        sizes_, narrowing, attention_.type == ElementType::f16 ? 0x1p-24 : 0x1p-126,
        pattern == Pattern::non_finite ? 1 : 0, pattern == Pattern::exact ? 1 : 0};
    BufferSet wide;
    for (std::size_t place = 0; place < inputs; ++place)
      arguments.emplace_back(wide.emplace_back(widened(device, buffers, place)));
    std::vector<Reference> all;
    for (const std::size_t place : outputs) {
      const std::int64_t bytes = 8 * flat(place).columns;
      all.push_back(
          {.values = device.allocate(bytes), .layout = flat(place), .rooms = device.allocate(bytes)});
      device.fill(*all.back().values, 0xff);
      device.fill(*all.back().rooms, 0);
      arguments.insert(arguments.end(), {all.back().values, all.back().rooms});
    }
    run(device, kernel, arguments);
    return all;
  }

  std::vector<Reference> forward(Device& device, const BufferSet& buffers, Pattern pattern) const {
    return compute(device, buffers, pattern, "forward", Attention::o, {Attention::o, Attention::lse});
  }

  Attention attention_;
  Signature signature_;
  AttentionSizes sizes_;
};

}  // namespace

std::unique_ptr<ReferenceModel> attention_reference_model(const Attention& attention) {
  return std::make_unique<AttentionModel>(attention);
}

}  // namespace warpsmith
