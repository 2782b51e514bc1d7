// Smooths and normalises 50 MB of rows into another 50 MB, with a kernel that uses shared memory. An
// argument gives another number of rows.
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int width = 1024;
constexpr int threads = 256;

__global__ void normalise(const float* in, float* out) {
  __shared__ float row[width + 1];
  __shared__ float partial[threads];
  in += blockIdx.x * width;
  out += blockIdx.x * width;
  float squares = 0;
  for (int i = threadIdx.x; i < width; i += threads) {
    row[i] = in[i];
    squares += in[i] * in[i];
  }
  if (threadIdx.x == 0) row[width] = 0;
  partial[threadIdx.x] = squares;
  __syncthreads();
  for (int half = threads / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    __syncthreads();  // Each level reads what the last one wrote.
  }
  const float norm = sqrtf(partial[0]);
  for (int i = threadIdx.x; i < width; i += threads) out[i] = (row[i] + row[i + 1]) / norm;
}

int main(int count, char** words) {
  const int rows = count > 1 ? std::atoi(words[1]) : 12288;
  std::vector<float> values(static_cast<std::size_t>(rows) * width);
  unsigned state = 1;
  for (float& value : values) {
    state = state * 1664525 + 1013904223;
    value = static_cast<float>(state) * 0x1p-31F - 1;
  }
  const std::size_t bytes = values.size() * sizeof(float);
  float *in = nullptr, *out = nullptr;
  if (cudaMalloc(&in, bytes) != cudaSuccess || cudaMalloc(&out, bytes) != cudaSuccess) return 1;
  cudaMemcpy(in, values.data(), bytes, cudaMemcpyHostToDevice);
  normalise<<<rows, threads>>>(in, out);
  if (cudaMemcpy(values.data(), out, bytes, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  std::printf("last %g\n", values.back());
}
