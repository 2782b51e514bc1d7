// A GEMM done by plain loops on the host, with hooks for planting faults in it.
#pragma once

#include <bit>
#include <cmath>
#include <functional>
#include <vector>

#include "device/launchable.hpp"

namespace warpsmith::test {

/// f32 or bf16 inputs, and an output of the same type. It waits for the device, so it can be recorded only
/// on a CPU.
class HostGemm final : public Launchable {
 public:
  HostGemm(Device& device, Gemm gemm) : device_(device), gemm_(std::move(gemm)), depth(gemm_.k) {}

  void enqueue(const BufferSet& buffers) override {
    const std::vector<float> a = download(buffers[operand_a]);
    const std::vector<float> b = download(buffers[operand_b]);
    const std::vector<float> c = download(buffers[operand_c]);
    for (std::int64_t i = 0; i < gemm_.batch * gemm_.m * gemm_.n; ++i) {
      const std::int64_t batch = i / gemm_.n / gemm_.m;
      const std::int64_t row = i / gemm_.n % gemm_.m;
      const std::int64_t column = i % gemm_.n;
      const float* left = &a[batch * gemm_.stride_a + (gemm_.trans_a ? row : row * gemm_.lda)];
      const float* right = &b[batch * gemm_.stride_b + (gemm_.trans_b ? column * gemm_.ldb : column)];
      float sum = 0;
      for (std::int64_t k = 0; k < depth; ++k)
        sum = step(sum, left[gemm_.trans_a ? k * gemm_.lda : k], right[gemm_.trans_b ? k : k * gemm_.ldb]);
      sum *= static_cast<float>(gemm_.epilogue.alpha);
      if (gemm_.reads_c())
        sum += static_cast<float>(gemm_.epilogue.beta) * c[batch * gemm_.stride_c + row * gemm_.ldc + column];
      if (!edit(row, column, sum)) continue;
      // Rounding would carry out of a NaN whose fraction is all ones.
      const auto bits = std::bit_cast<std::uint32_t>(std::isnan(sum) ? std::nanf("") : sum);
      const std::uint32_t stored = bytes() == 4 ? bits : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
      device_.write(*buffers[operand_d], (batch * gemm_.stride_d + row * gemm_.ldd + column) * bytes(),
                    &stored, bytes());
    }
  }

 private:
  int bytes() const { return size_bytes(gemm_.out_type); }

  std::vector<float> download(const std::shared_ptr<Buffer>& buffer) {
    std::vector<std::uint16_t> halves(buffer ? buffer->size_bytes() / 2 : 0);
    if (buffer) device_.read(halves.data(), *buffer, 0, buffer->size_bytes());
    std::vector<float> values(halves.size() * 2 / bytes());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint32_t high = halves[bytes() == 4 ? 2 * i + 1 : i];
      values[i] = std::bit_cast<float>((high << 16 | (bytes() == 4 ? halves[2 * i] : 0U)) & input_mask);
    }
    return values;
  }

  Device& device_;
  Gemm gemm_;

 public:
  std::int64_t depth;              ///< How much of K is summed.
  std::uint32_t input_mask = ~0U;  ///< The bits of each input that are used.
  /// Adds one product to a sum.
  std::function<float(float sum, float a, float b)> step = [](float sum, float a, float b) {
    return sum + a * b;
  };
  /// May change an element, or return false to leave it unwritten.
  std::function<bool(std::int64_t row, std::int64_t column, float& value)> edit = [](auto, auto, auto&) {
    return true;
  };
};

}  // namespace warpsmith::test
