// Launches one kernel in a way that is hard to capture. The argument says which.
#include <cooperative_groups.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <vector>

constexpr int count = 4096;
constexpr int threads = 128;

struct Operands {
  char tag;
  const float* in;
  float* out;
};

namespace {
__device__ float bias;
}
__device__ int calls;
static __constant__ float factor;

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void in_struct(Operands operands) {
  operands.out[thread_index()] = 2 * operands.in[thread_index()];
}

__global__ void in_memory(float* const* table) { table[1][thread_index()] = 3 * table[0][thread_index()]; }

__global__ void hidden(unsigned long long scrambled, float* out) {
  out[thread_index()] = reinterpret_cast<const float*>(~scrambled)[thread_index()];
}

__global__ void variables(const float* in, float* out) {
  out[thread_index()] = factor * in[thread_index()] + bias;
  if (thread_index() == 0) ++calls;
}

__global__ void cooperative(float* in, float* out) {
  in[thread_index()] += 1;
  cooperative_groups::this_grid().sync();
  out[thread_index()] = in[count - 1 - thread_index()];
}

__global__ void cluster(const float* in, float* out) {
#if __CUDA_ARCH__ >= 900
  extern __shared__ float staged[];
  const auto group = cooperative_groups::this_cluster();
  staged[threadIdx.x] = in[thread_index()];
  group.sync();
  out[thread_index()] = group.map_shared_rank(staged, group.num_blocks() - 1)[threadIdx.x];
  group.sync();
#endif
}

__global__ void texture(cudaTextureObject_t image, float* out) {
  out[thread_index()] = tex1Dfetch<float>(image, thread_index());
}

__global__ void descend(const float* in, float* out, float rate, int step) {
  out[thread_index()] += rate * in[thread_index()] + static_cast<float>(step % 2);
}

/// Far from the other allocations, so that no page of theirs covers it.
float* filled_apart() {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = 0.5F * static_cast<float>(i + 1);
  float* memory = nullptr;
  cudaMalloc(&memory, 4 << 20);
  cudaMemcpy(memory, values.data(), sizeof(float) * count, cudaMemcpyHostToDevice);
  return memory;
}

void launch_cluster(const float* in, float* out) {
  constexpr int shared_bytes = 100 << 10;
  cudaFuncSetAttribute(cluster, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {4, 1, 1};
  const cudaLaunchConfig_t config{count / threads, threads, shared_bytes, nullptr, &attribute, 1};
  cudaLaunchKernelEx(&config, cluster, in, out);
}

void launch_texture(float* in, float* out) {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {in, cudaCreateChannelDesc<float>(), sizeof(float) * count};
  const cudaTextureDesc description{};
  cudaTextureObject_t image = 0;
  cudaCreateTextureObject(&image, &resource, &description, nullptr);
  texture<<<count / threads, threads>>>(image, out);
}

void launch_in_graph(const float* in, float* out, int nodes = 1) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < nodes; ++i) variables<<<count / threads, threads, 0, stream>>>(in, out);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphDestroy(graph);
  for (int i = 0; i < 2; ++i) cudaGraphLaunch(executable, stream);
}

/// Records a launch that reads `out`, and then points its node at `in`.
void launch_edited_node(const float* in, float* out) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaStreamCreate(&stream);
  cudaMemset(out, 0, sizeof(float) * count);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  variables<<<count / threads, threads, 0, stream>>>(out, out);
  cudaStreamEndCapture(stream, &graph);

  std::size_t node_count = 0;
  cudaGraphGetNodes(graph, nullptr, &node_count);
  std::vector<cudaGraphNode_t> nodes(node_count);
  cudaGraphGetNodes(graph, nodes.data(), &node_count);
  for (cudaGraphNode_t node : nodes) {
    cudaGraphNodeType type{};
    cudaGraphNodeGetType(node, &type);
    cudaKernelNodeParams launch{};
    if (type != cudaGraphNodeTypeKernel || cudaGraphKernelNodeGetParams(node, &launch) != cudaSuccess)
      continue;
    void* arguments[] = {&in, launch.kernelParams[1]};
    launch.kernelParams = arguments;
    cudaGraphKernelNodeSetParams(node, &launch);
  }
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, stream);
}

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (int status = 0; mode == "fork" && fork() != 0) return wait(&status) < 0 || status != 0;

  float* in = filled_apart();
  float* out = filled_apart();
  const float two = 2;
  cudaMemcpyToSymbol(bias, &two, sizeof two);
  cudaMemcpyToSymbol(factor, &two, sizeof two);
  if (mode == "managed" || mode == "pinned") {
    mode == "managed" ? cudaMallocManaged(&in, sizeof(float) * count)
                      : cudaMallocHost(&in, sizeof(float) * count);
    for (int i = 0; i < count; ++i) in[i] = static_cast<float>(i);
  }

  constexpr int blocks = count / threads;
  if (mode == "in_memory") {
    float* const pointers[] = {in, out};
    float** table = nullptr;
    cudaMalloc(&table, sizeof pointers);
    cudaMemcpy(table, pointers, sizeof pointers, cudaMemcpyHostToDevice);
    in_memory<<<blocks, threads>>>(table);
  } else if (mode == "hidden") {
    hidden<<<blocks, threads>>>(~reinterpret_cast<unsigned long long>(in), out);
  } else if (mode == "variables") {
    for (int i = 0; i < 2; ++i) variables<<<blocks, threads>>>(in, out);
    variables<<<1, threads>>>(in, out + count);
  } else if (mode == "cooperative") {
    void* arguments[] = {&in, &out};
    cudaLaunchCooperativeKernel(cooperative, blocks, threads, arguments);
  } else if (mode == "cluster") {
    launch_cluster(in, out);
  } else if (mode == "texture") {
    launch_texture(in, out);
  } else if (mode == "graph") {
    launch_in_graph(in, out);
  } else if (mode == "edited_node") {
    launch_edited_node(in, out);
  } else if (mode == "decaying" || mode == "counting") {
    for (int step = 0; step < 10'000; ++step) {
      descend<<<blocks, threads>>>(in, out, 0.5F - 2e-5F * static_cast<float>(step),
                                   mode == "counting" ? step : 0);
    }
  } else if (mode == "chain") {
    launch_in_graph(out, out, 3);
  } else {
    in_struct<<<blocks, threads>>>({'x', in, out});
  }

  float last = 0;
  int call_count = 0;
  cudaDeviceSynchronize();
  cudaMemcpy(&last, out + count - 1, sizeof last, cudaMemcpyDeviceToHost);
  cudaMemcpyFromSymbol(&call_count, calls, sizeof call_count);
  std::printf("last %g, calls %d\n", last, call_count);
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
