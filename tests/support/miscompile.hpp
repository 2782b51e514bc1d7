// Stands in for a compiler's bug, by putting a wrong binary into the kernel cache.
#pragma once

#include "generate/core/plan.hpp"
#include "support/scoped_variable.hpp"
#include "support/support.hpp"

namespace warpsmith::test {

/// An empty cache with no verdicts, so that no other test meets what this one plants.
class OwnKernelCache : ScopedVariable {
 public:
  OwnKernelCache() : ScopedVariable("XDG_CACHE_HOME", scratch_folder()) {}
};

/// From now on the plan's source gives the binary of one in which the last `right` is `wrong`. It must not be
/// in the cache yet.
inline void miscompile(const Compiler& compiler, const KernelPlan& plan, std::string_view right,
                       std::string_view wrong) {
  struct Faulty final : Compiler {
    const Compiler* real = nullptr;
    KernelSource altered;

    std::string identity() const override { return real->identity(); }
    KernelBinary compile(const KernelSource& /*source*/) const override { return real->compile(altered); }
  } faulty;
  faulty.real = &compiler;
  faulty.altered = plan.source;
  faulty.altered.text.replace(plan.source.text.rfind(right), right.size(), wrong);
  compile_cached(faulty, plan.source);
}

}  // namespace warpsmith::test
