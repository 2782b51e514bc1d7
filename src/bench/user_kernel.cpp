#include "bench/user_kernel.hpp"

#include <dlfcn.h>
#include <warpsmith/candidate.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "generate/core/plan.hpp"
#include "problem/by_kind.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {
namespace {

constexpr const char* entry_name = "warpsmith_candidate";

int type_code(InputType type) {
  constexpr std::pair<InputType, int> codes[] = {
      {ElementType::f32, WARPSMITH_F32}, {tf32, WARPSMITH_TF32},
      {ElementType::f16, WARPSMITH_F16}, {ElementType::bf16, WARPSMITH_BF16},
      {ElementType::fp8, WARPSMITH_FP8}, {ElementType::bf8, WARPSMITH_BF8},
      {ElementType::i8, WARPSMITH_I8},   {ElementType::i32, WARPSMITH_I32}};
  for (const auto& [known, code] : codes) {
    if (known == strict_if_f16x3(type)) return code;
  }
  fail(ErrorKind::unsupported, "candidates are not given {}", name(type));
}

warpsmith_gemm describe_gemm(const Gemm& g) {
  if (!g.epilogue.program.empty())
    fail(ErrorKind::unsupported, "candidates are not given a bias, an activation or another epilogue");
  return {g.batch,
          g.m,
          g.n,
          g.k,
          g.lda,
          g.ldb,
          g.ldc,
          g.ldd,
          g.stride_a,
          g.stride_b,
          g.stride_c,
          g.stride_d,
          type_code(g.a_type),
          type_code(g.b_type),
          type_code(g.out_type),
          g.trans_a ? 1 : 0,
          g.trans_b ? 1 : 0,
          static_cast<float>(g.epilogue.alpha),
          static_cast<float>(g.epilogue.beta)};
}

warpsmith_gemm describe(const Problem& problem) {
  static const ByKind<warpsmith_gemm()> descriptions("--candidate", describe_gemm);
  return descriptions(problem);
}

void require_ok(int status, std::string_view message, std::int64_t workspace_bytes) {
  const std::string reason = message.empty() ? "it gave no reason" : excerpt(message, 300);
  if (status == WARPSMITH_UNSUPPORTED) fail(ErrorKind::unsupported, "{}", reason);
  if (status != WARPSMITH_OK) fail(ErrorKind::failed, "{} answered {}: {}", entry_name, status, reason);
  if (workspace_bytes < 0)
    fail(ErrorKind::failed, "{} asks for a workspace of {} bytes", entry_name, workspace_bytes);
}

class UserProvider : public Provider {
 public:
  UserProvider(Device& device, UserKernel kernel) : device_(device), kernel_(std::move(kernel)) {}

  std::string name() const override { return kernel_.name; }
  std::string version() const override { return kernel_.version; }
  std::vector<Candidate> candidates(const Problem& problem) override {
    return {{kernel_.config, bind(problem)}};
  }

 protected:
  virtual std::shared_ptr<Launchable> bind(const Problem& problem) = 0;
  Device& device() const { return device_; }

 private:
  Device& device_;
  UserKernel kernel_;
};

using EntryPoint = decltype(&warpsmith_candidate);

class LibraryCall final : public Launchable {
 public:
  LibraryCall(Device& device, EntryPoint entry, const Problem& problem)
      : device_(device), entry_(entry), line_(problem.line()), gemm_(describe(problem)) {
    const std::int64_t bytes = invoke({.is_query = 1});
    if (bytes > 0) workspace_ = device.allocate(bytes);
  }

  void enqueue(const BufferSet& buffers) override {
    const auto address = [](const std::shared_ptr<Buffer>& buffer) {
      return buffer ? buffer->address() : nullptr;
    };
    std::vector<void*> tensors(buffers.size());
    std::ranges::transform(buffers, tensors.begin(), address);
    if (device_.info().is_cpu) device_.synchronize();
    invoke({.a = tensors[operand_a],
            .b = tensors[operand_b],
            .c = tensors[operand_c],
            .d = tensors[operand_d],
            .workspace = address(workspace_),
            .workspace_bytes = workspace_ ? workspace_->size_bytes() : 0,
            .tensors = tensors.data()});
  }

 private:
  /// Returns the size of workspace that the call asks for.
  std::int64_t invoke(warpsmith_call call) const {
    const DeviceInfo& info = device_.info();
    call.device = info.is_cpu ? "cpu" : info.id.c_str();
    call.stream = info.is_cpu ? nullptr : device_.native_queue();
    call.problem = line_.c_str();
    call.gemm = &gemm_;
    const int status = entry_(&call);
    if (status != WARPSMITH_OK || call.is_query != 0)
      require_ok(status, call.message != nullptr ? call.message : "", call.workspace_bytes);
    return call.workspace_bytes;
  }

  Device& device_;
  EntryPoint entry_;
  std::string line_;
  warpsmith_gemm gemm_;
  std::shared_ptr<Buffer> workspace_;
};

class LibraryProvider final : public UserProvider {
 public:
  /// The library stays loaded: a CUDA runtime inside it would not survive being unloaded.
  LibraryProvider(Device& device, const UserKernel& kernel) : UserProvider(device, kernel) {
    void* library = dlopen(kernel.library.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr)
      fail(ErrorKind::bad_input, "cannot load {}: {}", kernel.name, printable(dlerror()));
    entry_ = reinterpret_cast<EntryPoint>(dlsym(library, entry_name));
    if (entry_ == nullptr) {
      fail(ErrorKind::bad_input, "{} does not export {}; include <warpsmith/candidate.h> and define it",
           kernel.name, entry_name);
    }
  }

 private:
  std::shared_ptr<Launchable> bind(const Problem& problem) override {
    return std::make_shared<LibraryCall>(device(), entry_, problem);
  }

  EntryPoint entry_ = nullptr;
};

class OpenClProvider final : public UserProvider {
 public:
  OpenClProvider(Device& device, const UserKernel& kernel)
      : UserProvider(device, kernel), source_{kernel.name, kernel.opencl_source, kernel.opencl_options} {
    try {
      module_ = device.build(source_);
    } catch (const Error& error) {
      fail(ErrorKind::bad_input, "{}", error.what());
    }
    if (!has_kernel(entry_name))
      fail(ErrorKind::bad_input, "{} has no kernel named {}; see docs/reference/candidates.md", kernel.name,
           entry_name);
  }

 private:
  bool has_kernel(const std::string& name) const {
    return std::ranges::count(module_->kernel_names(), name) > 0;
  }

  warpsmith_plan ask(const warpsmith_gemm& gemm) const {
    warpsmith_plan answer{};
    const std::shared_ptr<Buffer> buffer = device().allocate(sizeof(answer));
    device().fill(*buffer, 0);
    device().launch(*module_->kernel(entry_name), {}, {gemm, buffer});
    device().read(&answer, *buffer, 0, sizeof(answer));
    return answer;
  }

  std::shared_ptr<Launchable> bind(const Problem& problem) override {
    const auto text = [](const char* field) {
      return std::string(field, strnlen(field, WARPSMITH_TEXT_BYTES));
    };
    const warpsmith_gemm gemm = describe(problem);
    const warpsmith_plan answer = ask(gemm);
    require_ok(answer.status, text(answer.message), answer.workspace_bytes);
    if (answer.launch_count < 1 || answer.launch_count > WARPSMITH_MAX_LAUNCHES) {
      fail(ErrorKind::failed, "{} adds {} launches, and must add 1 to {}", entry_name, answer.launch_count,
           int{WARPSMITH_MAX_LAUNCHES});
    }
    // The kernels take a workspace whether or not they use it.
    KernelPlan plan{.source = source_, .workspace_bytes = std::max<std::int64_t>(answer.workspace_bytes, 1)};
    std::vector<PlannedArgument> arguments{by_value(gemm)};
    for (std::size_t place = 0; place < problem.signature().tensors.size(); ++place)
      arguments.emplace_back(Place{place});
    arguments.emplace_back(Place{});
    for (int i = 0; i < answer.launch_count; ++i) {
      const warpsmith_launch& launch = answer.launches[i];
      const std::string kernel = text(launch.name);
      const LaunchShape shape{.grid = std::to_array(launch.groups),
                              .block = std::to_array(launch.group_size)};
      if (!has_kernel(kernel)) fail(ErrorKind::failed, "there is no kernel named '{}'", printable(kernel));
      if (std::min(std::ranges::min(shape.grid), std::ranges::min(shape.block)) < 1)
        fail(ErrorKind::failed, "the launch of {} has a size below 1", kernel);
      plan.launches.push_back({kernel, shape, arguments});
    }
    return bind_plan(plan, device());
  }

  KernelSource source_;
  std::shared_ptr<Module> module_;
};

/// JSON text is UTF-8, which paths and sources need not be.
Json as_bytes(const std::string& text) { return std::vector<unsigned char>(text.begin(), text.end()); }

std::string from_bytes(const Json& json) {
  const std::vector<unsigned char> bytes = json;
  return {bytes.begin(), bytes.end()};
}

}  // namespace

void to_json(Json& json, const UserKernel& kernel) {
  json = {{"name", kernel.name},
          {"version", kernel.version},
          {"config", kernel.config},
          {"library", as_bytes(kernel.library)},
          {"opencl_source", as_bytes(kernel.opencl_source)},
          {"opencl_options", kernel.opencl_options}};
}

void from_json(const Json& json, UserKernel& kernel) {
  kernel = {json["name"],
            json["version"],
            json["config"],
            from_bytes(json["library"]),
            from_bytes(json["opencl_source"]),
            json["opencl_options"]};
}

bool is_user_provider(const Provider& provider) {
  return dynamic_cast<const UserProvider*>(&provider) != nullptr;
}

std::unique_ptr<Provider> make_user_provider(Device& device, const UserKernel& kernel) {
  if (kernel.library.empty()) return std::make_unique<OpenClProvider>(device, kernel);
  return std::make_unique<LibraryProvider>(device, kernel);
}

}  // namespace warpsmith
