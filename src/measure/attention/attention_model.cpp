#include "measure/attention/attention_model.hpp"

#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "measure/check/sweep_kernels.hpp"
#include "measure/check/tensor.hpp"
#include "problem/attention/attention_sizes.hpp"

namespace warpsmith {
namespace {

/// The standard deviation of random scores. A few keys then carry most of each row, so a wrong score shows.
constexpr double score_spread = 3;
/// The reference counts the queries that share a head of K and V in 32 bits.
constexpr std::int64_t most_rows = std::int64_t{1} << 30;

/// A block of the reference is a square of threads, and this is its side.
int block_side(const DeviceInfo& device) {
  return static_cast<int>(std::sqrt(static_cast<double>(sweep_shape(device).block[0])));
}

/// In the exact pattern Q is zero, so every key that a query sees has the same weight, and V is sparse, so
/// each of them shows in the result.
class AttentionModel final : public ReferenceModel {
 public:
  explicit AttentionModel(const Attention& attention)
      : attention_(attention), signature_(attention.signature()), sizes_(attention_sizes(attention)) {
    if (attention.query_heads / attention.key_heads * attention.queries > most_rows)
      fail(ErrorKind::unsupported, "too large: the reference lets at most {} queries share a head of K",
           most_rows);
  }

  KernelSource source(const DeviceInfo& device) const override {
    return sweep_source(device, "measure/attention_reference.cl",
                        fmt::format("#define SIDE {}\n", block_side(device)));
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
    if (attention_.is_backward) bytes.push_back(static_cast<double>(delta_bytes()));
    return bytes;
  }

  std::vector<Pattern> untimed_patterns() const override { return {Pattern::exact, Pattern::non_finite}; }

  /// With a bias or lengths, the exact pattern has queries that see no key and keys that no query may read. A
  /// library does not promise what it writes for those.
  bool binds_vendors(Pattern pattern) const override {
    return pattern == Pattern::random ||
           (pattern == Pattern::exact && !attention_.has_bias && !attention_.has_lengths);
  }

  void fill(Device& device, Module& module, std::size_t input, const Buffer& data,
            Pattern pattern) const override {
    // Timing needs every key, since the problem's FLOPs count them all.
    const int lengths_vary = attention_.has_lengths && pattern != Pattern::random ? 1 : 0;
    const bool is_exact = pattern == Pattern::exact;
    const Tensor type = to_tensor(flat(input));
    if (input == Attention::o || input == Attention::lse) {
      run(device, "narrow", {&data, type, forward_result(device, module, input, pattern)});
    } else if (input == Attention::lengths) {
      run(device, "fill_lengths", {&data, sizes_, lengths_vary});
    } else if (input == Attention::bias) {
      run(device, "fill_bias",
          {&data, type, attention_.queries, std::max(attention_.keys, sizes_.bias.position),
           is_exact ? 1 : 0});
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
    if (attention_.is_backward) return backward(device, buffers, pattern);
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

  std::int64_t delta_bytes() const { return 16 * flat(Attention::lse).columns; }

  void run(Device& device, const std::string& kernel, const std::vector<KernelArgument>& arguments) const {
    LaunchShape shape = sweep_shape(device.info());
    shape.block[0] = std::int64_t{block_side(device.info())} * block_side(device.info());
    device.launch(*device.build(source(device.info()))->kernel(kernel), shape, arguments);
    device.synchronize();
  }

  /// The first `count` tensors in f64, with a null for each that is unused.
  BufferSet widened(Device& device, const BufferSet& buffers, std::size_t count) const {
    BufferSet wide(count);
    for (std::size_t place = 0; place < count; ++place) {
      if (!signature_.tensors[place].is_used()) continue;
      wide[place] = device.allocate(8 * flat(place).columns);
      run(device, "widen", {wide[place], buffers[place], to_tensor(flat(place))});
    }
    return wide;
  }

  /// The arguments that the kernels `forward` and `backward` both start with, and then `more`.
  std::vector<KernelArgument> arguments(const BufferSet& wide, Pattern pattern,
                                        std::initializer_list<KernelArgument> more) const {
    // A kernel may round its weights to the inputs' type, and then add up either the rounded or the exact
    // ones.
    const bool is_narrow = size_bytes(attention_.type) == 2;
    const double narrowing = is_narrow ? std::ldexp(1.0, -traits(attention_.type.stored).fraction_bits) : 0;
    std::vector<KernelArgument> all{sizes_,
                                    static_cast<int>(attention_.key_depth),
                                    static_cast<int>(attention_.value_depth),
                                    narrowing,
                                    attention_.type == ElementType::f16 ? 0x1p-24 : 0x1p-126,
                                    pattern == Pattern::non_finite ? 1 : 0,
                                    pattern == Pattern::exact ? 1 : 0};
    all.insert(all.end(), wide.begin(), wide.begin() + Attention::o);
    all.insert(all.end(), more);
    return all;
  }

  Reference unwritten(Device& device, std::size_t place) const {
    const std::int64_t bytes = 8 * flat(place).columns;
    Reference reference{
        .values = device.allocate(bytes), .layout = flat(place), .rooms = device.allocate(bytes)};
    device.fill(*reference.values, 0xff);
    device.fill(*reference.rooms, 0);
    return reference;
  }

  /// O and the log-sum-exp.
  std::vector<Reference> forward(Device& device, const BufferSet& buffers, Pattern pattern) const {
    const BufferSet wide = widened(device, buffers, Attention::o);
    const Reference o = unwritten(device, Attention::o), lse = unwritten(device, Attention::lse);
    run(device, "forward", arguments(wide, pattern, {o.values, o.rooms, lse.values, lse.rooms}));
    return {o, lse};
  }

  std::vector<Reference> backward(Device& device, const BufferSet& buffers, Pattern pattern) const {
    using enum Attention::Operand;
    const BufferSet wide = widened(device, buffers, d_q);
    const std::shared_ptr<Buffer> deltas = device.allocate(delta_bytes());
    run(device, "find_deltas",
        {deltas, sizes_, static_cast<int>(attention_.value_depth), wide[o], wide[d_o]});
    std::vector<Reference> all;
    for (const std::size_t place : {d_q, d_k, d_v}) {
      const Reference& gradient = all.emplace_back(unwritten(device, place));
      run(device, "backward",
          arguments(wide, pattern,
                    {wide[lse], wide[d_o], deltas, static_cast<int>(place - d_q),
                     head_strides(signature_.tensors[place]), gradient.values, gradient.rooms}));
    }
    return all;
  }

  /// The values of O or of the log-sum-exp, which are inputs of a backward problem. One forward pass gives
  /// both, and the log-sum-exp is filled next after O, so it is kept until then.
  std::shared_ptr<Buffer> forward_result(Device& device, Module& module, std::size_t input,
                                         Pattern pattern) const {
    const KeptLse kept = std::exchange(kept_lse_, {});
    if (input == Attention::lse && kept.values && kept.pattern == pattern) return kept.values;
    BufferSet own(Attention::o);
    for (std::size_t place = 0; place < own.size(); ++place) {
      if (!signature_.tensors[place].is_used()) continue;
      own[place] = device.allocate(signature_.tensors[place].span_bytes());
      fill(device, module, place, *own[place], pattern);
    }
    const std::vector<Reference> both = forward(device, own, pattern);
    if (input == Attention::o) kept_lse_ = {both.back().values, pattern};
    return both.at(input - Attention::o).values;
  }

  struct KeptLse {
    std::shared_ptr<Buffer> values;
    Pattern pattern = Pattern::random;
  };

  Attention attention_;
  Signature signature_;
  AttentionSizes sizes_;
  mutable KeptLse kept_lse_;
};

}  // namespace

std::unique_ptr<ReferenceModel> attention_reference_model(const Attention& attention) {
  return std::make_unique<AttentionModel>(attention);
}

}  // namespace warpsmith
