#include "cuda/capture/replacements.hpp"

#include <algorithm>

#include "base/gpu/elf.hpp"
#include "core/swapped_launch.hpp"
#include "cuda/capture/redirection.hpp"

namespace warpsmith::agent::cuda {
namespace {

thread_local bool loading = false;

struct Loading {
  Loading() { loading = true; }
  Loading(const Loading&) = delete;
  Loading& operator=(const Loading&) = delete;
  ~Loading() { loading = false; }
};

bool is_constant(std::string_view cubin, std::string_view variable) {
  return std::ranges::any_of(elf::symbols_of(cubin), [&](const elf::Symbol& symbol) {
    return symbol.name == variable && symbol.section.starts_with(".nv.constant");
  });
}

Replacement load_replacement(CUfunction original) {
  const SwapSettings& swap = swap_settings();
  const OutsideGraphCapture outside;
  CUmodule ours = nullptr;
  CUmodule theirs = nullptr;
  Replacement replacement{.original = original};
  const std::string binary = read_file(swap.variant_path);
  {
    const Loading lazily_or_not;
    check(driver().cuModuleLoadData(&ours, binary.c_str()), "load the variant");
    check(driver().cuModuleGetFunction(&replacement.function, ours, swap.variant_symbol.c_str()),
          "find the variant's kernel");
  }
  if (parameter_slots(original) != parameter_slots(replacement.function)) {
    fail(ErrorKind::bad_input,
         "a kernel of this name takes other arguments than the variant, and was left alone");
  }
  check(driver().cuFuncGetModule(&theirs, original), "find the kernel's module");
  for (const std::string& name : swap.variables) {
    const std::string own_name = symbol_in(binary, name);
    Twin twin{.is_writable = !is_constant(binary, own_name)};
    std::size_t their_bytes = 0;
    if (driver().cuModuleGetGlobal(&twin.variant, &twin.bytes, ours, own_name.c_str()) == CUDA_SUCCESS &&
        driver().cuModuleGetGlobal(&twin.original, &their_bytes, theirs, name.c_str()) == CUDA_SUCCESS &&
        their_bytes == twin.bytes) {
      replacement.twins.push_back(twin);
    }
  }
  return replacement;
}

}  // namespace

bool Replacement::writes_variables() const { return std::ranges::any_of(twins, &Twin::is_writable); }

const Replacement& Replacements::for_launch(const LaunchCall& launch, CUcontext context) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = all_.try_emplace({context, launch.function()});
  if (is_new) {
    if (!proven_ && !can_redirect_kernels(context))
      fail(ErrorKind::unsupported, "this driver does not let a launch be redirected, so nothing was swapped");
    proven_ = true;
    entry->second = load_replacement(launch.function());
  }
  if (entry->second.original_kernel == nullptr) entry->second.original_kernel = launch.kernel();
  return entry->second;
}

std::optional<Replacement> Replacements::find(CUfunction function) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, replacement] : all_) {
    if (function != nullptr && replacement.function == function) return replacement;
  }
  return std::nullopt;
}

bool Replacements::is_loading() { return loading; }

void prepare(CUfunction function, const LaunchShape& shape) {
  const auto set = [&](CUfunction_attribute which, std::int64_t value) {
    check(driver().cuFuncSetAttribute(function, which, static_cast<int>(value)),
          "give the variant the launch's attributes");
  };
  if (shape.shared_bytes > 0) {
    // It only rises: another thread's launch, or a graph's node, may still need more.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    int allowed = 0;
    driver().cuFuncGetAttribute(&allowed, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function);
    if (shape.shared_bytes > allowed)
      set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shape.shared_bytes);
  }
  if (shape.carveout_percent >= 0)
    set(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, shape.carveout_percent);
  if (shape.cluster != Dim3{1, 1, 1}) set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

}  // namespace warpsmith::agent::cuda
