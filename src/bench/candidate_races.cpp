#include "bench/candidate_races.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "base/refusal.hpp"
#include "device/runtimes.hpp"

namespace warpsmith {
namespace {

/// Bytes from 0x30 to 0x3f make ordinary numbers in every type. They vary, since Oclgrind overlooks two
/// writes of one value.
std::shared_ptr<Buffer> operand(Device& device, const Matrix& matrix, std::minstd_rand& random) {
  std::string bytes(static_cast<std::size_t>(matrix.span_bytes()), '\0');
  std::ranges::generate(bytes, [&] { return static_cast<char>(0x30 + random() / 16 % 16); });
  std::shared_ptr<Buffer> buffer = device.allocate(std::ssize(bytes));
  device.write(*buffer, 0, bytes.data(), std::ssize(bytes));
  return buffer;
}

}  // namespace

Gemm shrunk(Gemm gemm, std::int64_t most) {
  const auto shrink = [](std::int64_t& size, std::int64_t limit) {
    if (size > limit) size = limit - (16 - size % 16) % 16;
  };
  shrink(gemm.m, most);
  shrink(gemm.n, most);
  shrink(gemm.k, 2 * most);
  gemm.batch = std::min<std::int64_t>(gemm.batch, 2);
  return packed(gemm);
}

CandidateRaces::CandidateRaces(std::vector<std::string> worker_command, std::string device, double timeout_s)
    : worker_command_(std::move(worker_command)), device_(std::move(device)), timeout_s_(timeout_s) {}

void CandidateRaces::examine(const UserKernel& kernel, const Gemm& gemm, Result& result) {
  const bool is_cuda = device_.starts_with("cuda");
  if (!is_cuda && !kernel.library.empty()) {
    result.note = "races were not examined: there is no detector for code that runs on the host";
    return;
  }
  // A kernel may take only multiples of its tile, or only the size that it was written for.
  Json request{{"device", device_}, {"races", kernel}, {"problems", Json::array()}};
  for (const std::int64_t most : {48, 64, 128, 256, 512}) {
    // Oclgrind interprets each instruction, but a GPU has time for several tiles and stages.
    if (!is_cuda || most >= 256) request["problems"].push_back(to_line(Problem{shrunk(gemm, most)}));
  }
  const auto [entry, is_new] = reports_.try_emplace(to_text(request));
  if (is_new) entry->second = detect_races(worker_command_, request, timeout_s_);

  const RaceReport& report = entry->second;
  if (!report.faults.empty()) {
    result.status = Status::wrong;
    result.reason = fmt::format("{} finds {}{}", report.tool, report.faults.begin()->first,
                                report.faults.begin()->second);
    result.samples_ns.clear();
  } else if (!report.obstacle.empty()) {
    result.note = "races were not examined: " + report.obstacle;
  }
}

RaceLaunch launch_for_race_detector(const Json& request) {
  const std::unique_ptr<Device> device = open_device(request["device"].get<std::string>());
  const std::unique_ptr<Provider> provider = make_user_provider(*device, request["races"]);
  for (const std::string line : request["problems"]) {
    const Problem problem = parse_problem(line);
    std::vector<Candidate> candidates;
    if (refusal([&] { candidates = provider->candidates(problem); })) continue;
    const Gemm& gemm = std::get<Gemm>(problem.operation);
    std::minstd_rand random(1);
    const BufferSet buffers{operand(*device, gemm.a(), random), operand(*device, gemm.b(), random),
                            gemm.reads_c() ? operand(*device, gemm.c(), random) : nullptr,
                            operand(*device, gemm.d(), random)};
    candidates.front().launchable->enqueue(buffers);
    device->synchronize();
    return {device->info().name};
  }
  fail(ErrorKind::unsupported, "it takes no problem that is small enough");
}

}  // namespace warpsmith
