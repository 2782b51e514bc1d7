// A tuning worker for the CPU whose configurations misbehave as their names say. Its argument is the fault
// of the real configurations, or "disturbed".
#include "bench/tune_supervisor.hpp"

namespace warpsmith {
namespace {

constexpr const char* faulty_kernels = R"(
  KERNEL crash(GLOBAL volatile int* d, GLOBAL int* state) { d[1L << 44] = 1; }
  KERNEL hang(GLOBAL volatile int* d, GLOBAL int* state) { while (d[0] != 12345) {} }
  // Right for the four checks of an f32 problem that come before the timing.
  KERNEL tiring(GLOBAL int* d, GLOBAL int* state) {
    if (state[0] != 0x5eed5eed) state[1] = 0;
    state[0] = 0x5eed5eed;
    if (++state[1] > 4) d[0] = -1;
  })";

KernelPlan faulty_plan(const Problem& problem, const DeviceInfo& device, const std::string& config,
                       const std::string& fault) {
  KernelPlan plan = plan_problem(problem, device);
  plan.config = config;
  plan.source.text += faulty_kernels;
  const Place state{.offset_bytes = plan.workspace_bytes};
  plan.workspace_bytes += slice_alignment_bytes;
  if (fault == "garbled") plan.source.text = "this is no kernel";
  if (fault == "idle") plan.launches.clear();
  if (fault == "slow") plan.launches = std::vector(40, plan.launches.front());
  if (fault == "crash" || fault == "hang" || fault == "tiring")
    plan.launches.push_back({fault, {}, {Place{operand_d}, state}});
  return plan;
}

class BusyMachine final : public Monitor {
 public:
  Conditions finish() override { return {.disturbance = "somebody else was here"}; }
};

}  // namespace
}  // namespace warpsmith

int main(int argc, char** argv) {
  using namespace warpsmith;
  const std::string mode = argc > 1 ? argv[1] : "";
  serve_tuning({.plan =
                    [&](const Problem& problem, const DeviceInfo& device, const std::string& config) {
                      return faulty_plan(problem, device, config, config.starts_with("cpu_") ? mode : config);
                    },
                .monitor =
                    [&](const Device& /*device*/) {
                      return mode == "disturbed" ? std::make_unique<BusyMachine>()
                                                 : std::make_unique<Monitor>();
                    }});
}
