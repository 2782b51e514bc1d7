#include "bench/candidate_races.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "base/refusal.hpp"
#include "device/runtimes.hpp"
#include "problem/attention/attention.hpp"
#include "problem/by_kind.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {
namespace {

/// Bytes from 0x30 to 0x3f make ordinary numbers in every type. They vary, since Oclgrind overlooks two
/// writes of one value.
std::shared_ptr<Buffer> varied_buffer(Device& device, const TensorSpec& tensor, std::minstd_rand& random) {
  if (!tensor.is_used()) return nullptr;
  std::string bytes(static_cast<std::size_t>(tensor.span_bytes()), '\0');
  std::ranges::generate(bytes, [&] { return static_cast<char>(0x30 + random() / 16 % 16); });
  std::shared_ptr<Buffer> buffer = device.allocate(std::ssize(bytes));
  device.write(*buffer, 0, bytes.data(), std::ssize(bytes));
  return buffer;
}

/// The size keeps its remainder by 16, so that the same edges and alignments remain.
void shrink(std::int64_t& size, std::int64_t limit) {
  if (size > limit) size = limit - (16 - size % 16) % 16;
}

/// Dense, with sizes of at most `most`, and K of at most twice that.
Problem shrunk_gemm(const Gemm& large, std::int64_t most) {
  Gemm gemm = large;
  shrink(gemm.m, most);
  shrink(gemm.n, most);
  shrink(gemm.k, 2 * most);
  gemm.batch = std::min<std::int64_t>(gemm.batch, 2);
  return packed(gemm);
}

/// Dense, with one sequence of at most `most` queries and keys, and at most two query heads.
Problem shrunk_attention(const Attention& large, std::int64_t most) {
  Attention attention = large;
  shrink(attention.queries, most);
  shrink(attention.keys, most);
  shrink(attention.window, most - 16);
  attention.batch = 1;
  attention.query_heads = std::min<std::int64_t>(large.query_heads, 2);
  attention.key_heads = large.key_heads == large.query_heads ? attention.query_heads : 1;
  attention.strides.clear();
  return canonical(attention);
}

/// Arbitrary bytes would be lengths far beyond the keys.
void write_lengths(const Attention& attention, Device& device, const BufferSet& buffers) {
  if (!attention.has_lengths) return;
  const std::vector lengths(static_cast<std::size_t>(attention.batch),
                            static_cast<std::int32_t>(attention.keys - 1));
  device.write(*buffers[Attention::lengths], 0, lengths.data(), 4 * attention.batch);
}

}  // namespace

CandidateRaces::CandidateRaces(std::vector<std::string> worker_command, std::string device, double timeout_s)
    : worker_command_(std::move(worker_command)), device_(std::move(device)), timeout_s_(timeout_s) {}

void CandidateRaces::examine(const UserKernel& kernel, const Problem& problem, Result& result) {
  static const ByKind<Problem(std::int64_t)> shrunk("the race detector", shrunk_gemm, shrunk_attention);
  const bool is_cuda = device_.starts_with("cuda");
  if (!is_cuda && !kernel.library.empty()) {
    result.note = "races were not examined: there is no detector for code that runs on the host";
    return;
  }
  // A kernel may take only multiples of its tile, or only the size that it was written for.
  Json request{{"device", device_}, {"races", kernel}, {"problems", Json::array()}};
  for (const std::int64_t most : {48, 64, 128, 256, 512}) {
    // Oclgrind interprets each instruction, but a GPU has time for several tiles and stages.
    if (!is_cuda || most >= 256) request["problems"].push_back(shrunk(problem, most).line());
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
    std::minstd_rand random(1);
    BufferSet buffers;
    for (const TensorSpec& tensor : problem.signature().tensors)
      buffers.push_back(varied_buffer(*device, tensor, random));
    static const ByKind<void(Device&, const BufferSet&)> make_valid("the race detector", write_lengths);
    if (make_valid.has(problem)) make_valid(problem, *device, buffers);
    candidates.front().launchable->enqueue(buffers);
    device->synchronize();
    return {device->info().name};
  }
  fail(ErrorKind::unsupported, "it takes no problem that is small enough");
}

}  // namespace warpsmith
