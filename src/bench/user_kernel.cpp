#include "bench/user_kernel.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "bench/candidate_problem.hpp"
#include "generate/core/plan.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {
namespace {

const char* entry_name(const CandidateProblem& problem) { return candidate_entries.at(problem.index()); }

void require_ok(const char* entry, int status, std::string_view message, std::int64_t workspace_bytes) {
  const std::string reason = message.empty() ? "it gave no reason" : excerpt(message, 300);
  if (status == WARPSMITH_UNSUPPORTED) fail(ErrorKind::unsupported, "{}", reason);
  if (status != WARPSMITH_OK) fail(ErrorKind::failed, "{} answered {}: {}", entry, status, reason);
  if (workspace_bytes < 0)
    fail(ErrorKind::failed, "{} asks for a workspace of {} bytes", entry, workspace_bytes);
}

class UserProvider : public Provider {
 public:
  UserProvider(Device& device, UserKernel kernel) : device_(device), kernel_(std::move(kernel)) {}

  std::string name() const override { return kernel_.name; }
  std::string version() const override { return kernel_.version; }
  std::vector<Candidate> candidates(const Problem& problem) override {
    const CandidateProblem described = candidate_problem(problem);
    if (!defines(entry_name(described)))
      fail(ErrorKind::unsupported, "it takes no {}: it does not define {}", problem.kind().plural,
           entry_name(described));
    return {{kernel_.config, bind(problem, described)}};
  }

 protected:
  virtual bool defines(const std::string& name) const = 0;
  virtual std::shared_ptr<Launchable> bind(const Problem& problem, const CandidateProblem& described) = 0;
  Device& device() const { return device_; }

 private:
  Device& device_;
  UserKernel kernel_;
};

using EntryPoint = decltype(&warpsmith_candidate);

class LibraryCall final : public Launchable {
 public:
  LibraryCall(Device& device, EntryPoint entry, const Problem& problem, const CandidateProblem& described)
      : device_(device), entry_(entry), line_(problem.line()), described_(described) {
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
    const auto operand = [&](GemmOperand place) {
      return std::holds_alternative<warpsmith_gemm>(described_) ? tensors[place] : nullptr;
    };
    invoke({.a = operand(operand_a),
            .b = operand(operand_b),
            .c = operand(operand_c),
            .d = operand(operand_d),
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
    call.gemm = std::get_if<warpsmith_gemm>(&described_);
    call.attention = std::get_if<warpsmith_attention>(&described_);
    const int status = entry_(&call);
    if (status != WARPSMITH_OK || call.is_query != 0)
      require_ok(entry_name(described_), status, call.message != nullptr ? call.message : "",
                 call.workspace_bytes);
    return call.workspace_bytes;
  }

  Device& device_;
  EntryPoint entry_;
  std::string line_;
  CandidateProblem described_;
  std::shared_ptr<Buffer> workspace_;
};

class LibraryProvider final : public UserProvider {
 public:
  /// The library stays loaded: a CUDA runtime inside it would not survive being unloaded.
  LibraryProvider(Device& device, const UserKernel& kernel)
      : UserProvider(device, kernel), library_(dlopen(kernel.library.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (library_ == nullptr)
      fail(ErrorKind::bad_input, "cannot load {}: {}", kernel.name, printable(dlerror()));
    if (std::ranges::none_of(candidate_entries, [&](const char* name) { return defines(name); })) {
      fail(ErrorKind::bad_input, "{} does not export {}; include <warpsmith/candidate.h> and define one",
           kernel.name, fmt::join(candidate_entries, " or "));
    }
  }

 private:
  bool defines(const std::string& name) const override { return dlsym(library_, name.c_str()) != nullptr; }

  std::shared_ptr<Launchable> bind(const Problem& problem, const CandidateProblem& described) override {
    const auto entry = reinterpret_cast<EntryPoint>(dlsym(library_, entry_name(described)));
    return std::make_shared<LibraryCall>(device(), entry, problem, described);
  }

  void* library_;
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
    if (std::ranges::none_of(candidate_entries, [&](const char* name) { return defines(name); }))
      fail(ErrorKind::bad_input, "{} has no kernel named {}; see docs/reference/candidates.md", kernel.name,
           fmt::join(candidate_entries, " or "));
  }

 private:
  bool defines(const std::string& name) const override {
    return std::ranges::count(module_->kernel_names(), name) > 0;
  }

  warpsmith_plan ask(const CandidateProblem& described) const {
    warpsmith_plan answer{};
    const std::shared_ptr<Buffer> buffer = device().allocate(sizeof(answer));
    device().fill(*buffer, 0);
    const auto argument = std::visit([](const auto& own) { return KernelArgument(own); }, described);
    device().launch(*module_->kernel(entry_name(described)), {}, {argument, buffer});
    device().read(&answer, *buffer, 0, sizeof(answer));
    return answer;
  }

  std::shared_ptr<Launchable> bind(const Problem& problem, const CandidateProblem& described) override {
    const auto text = [](const char* field) {
      return std::string(field, strnlen(field, WARPSMITH_TEXT_BYTES));
    };
    const warpsmith_plan answer = ask(described);
    require_ok(entry_name(described), answer.status, text(answer.message), answer.workspace_bytes);
    if (answer.launch_count < 1 || answer.launch_count > WARPSMITH_MAX_LAUNCHES) {
      fail(ErrorKind::failed, "{} adds {} launches, and must add 1 to {}", entry_name(described),
           answer.launch_count, int{WARPSMITH_MAX_LAUNCHES});
    }
    // The kernels take a workspace whether or not they use it.
    KernelPlan plan{.source = source_, .workspace_bytes = std::max<std::int64_t>(answer.workspace_bytes, 1)};
    std::vector<PlannedArgument> arguments{
        std::visit([](const auto& own) { return by_value(own); }, described)};
    for (std::size_t place = 0; place < problem.signature().tensors.size(); ++place)
      arguments.emplace_back(Place{place});
    arguments.emplace_back(Place{});
    for (int i = 0; i < answer.launch_count; ++i) {
      const warpsmith_launch& launch = answer.launches[i];
      const std::string kernel = text(launch.name);
      const LaunchShape shape{.grid = std::to_array(launch.groups),
                              .block = std::to_array(launch.group_size)};
      if (!defines(kernel)) fail(ErrorKind::failed, "there is no kernel named '{}'", printable(kernel));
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
