// A bench worker whose providers misbehave as their names say, but only on problems with 13 rows.
#include "bench/supervisor.hpp"
#include "generate/provider.hpp"
#include "support/kinds.hpp"

namespace warpsmith {
namespace {

class FaultyLaunch final : public Launchable {
 public:
  FaultyLaunch(Device& device, std::string fault, std::shared_ptr<Launchable> right)
      : device_(device), fault_(std::move(fault)), right_(std::move(right)) {
    KernelSource source = embedded_source("portable/dialect.h");
    source.text += R"(
      KERNEL crash(GLOBAL volatile int* data) { data[1L << 44] = 1; }
      KERNEL hang(GLOBAL volatile int* data) { while (data[0] != 12345) {} })";
    module_ = device.build(source);
  }

  void enqueue(const BufferSet& buffers) override {
    if (fault_ == "crash" || fault_ == "hang")
      device_.launch(*module_->kernel(fault_), {}, {buffers[operand_d]});
    // "late" faults well after the batch has been sized, while the providers take turns.
    if (fault_ == "late" && device_.info().is_cpu && ++launches_ > 300)
      device_.launch(*module_->kernel("crash"), {}, {buffers[operand_d]});
    // "lazy" stops working after the four checks of an f32 problem that come before the timing.
    const bool skip = fault_ == "idle" || (fault_ == "lazy" && ++launches_ > 4);
    if (!skip) right_->enqueue(buffers);
  }

 private:
  Device& device_;
  std::string fault_;
  std::shared_ptr<Launchable> right_;
  std::shared_ptr<Module> module_;
  int launches_ = 0;
};

class FaultyProvider final : public Provider {
 public:
  FaultyProvider(Device& device, std::string fault) : device_(device), fault_(std::move(fault)) {}

  std::string name() const override { return fault_; }
  std::string version() const override { return {}; }

  std::vector<Candidate> candidates(const Problem& problem) override {
    Candidate right = make_generator(device_)->candidates(problem).front();
    if (test::as<Gemm>(problem).m != 13 || fault_.starts_with("right")) return {right};
    if (fault_ == "refuse") fail(ErrorKind::unsupported, "13 is unlucky");
    const auto faulty = [&](const std::string& fault) {
      return Candidate{fault, std::make_shared<FaultyLaunch>(device_, fault, right.launchable)};
    };
    if (fault_ == "mixed") return {faulty("idle"), right};
    return {faulty(fault_)};
  }

 private:
  Device& device_;
  std::string fault_;
};

Lineup faulty_lineup(Device& device, const std::vector<std::string>& names,
                     const std::vector<std::string>& /*if_any*/, const TuningTable& /*tuning*/) {
  Lineup lineup{.baseline = names.back()};
  for (const std::string& name : names)
    lineup.providers.push_back(std::make_unique<FaultyProvider>(device, name));
  return lineup;
}

}  // namespace
}  // namespace warpsmith

int main() { warpsmith::serve_bench(warpsmith::faulty_lineup); }
