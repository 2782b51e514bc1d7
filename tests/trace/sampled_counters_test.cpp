#include "support/support.hpp"
#include "trace/builder.hpp"
#include "trace/join.hpp"

namespace warpsmith {
namespace {

/// One launch of each kernel. Under Nsight Compute each has a counter, whose value is its place.
TracePart part_with(std::string_view source, const std::vector<std::string>& names,
                    std::uint32_t blocks = 8) {
  TracePart part{std::string(source)};
  Trace& trace = part.trace;
  TraceBuilder builder(trace);
  trace.hosts.push_back({trace.strings.intern(source), source != "ncu"});
  trace.devices.emplace_back();
  for (const std::string& kernel : names) {
    const auto place = static_cast<Index>(trace.launches.size());
    trace.launches.push_back(
        {{{0, std::ssize(source)}, builder.stream(builder.process(0, 1), 0, 0)},
         builder.shape(trace.strings.intern(kernel), {.grid = {blocks, 1, 1}, .block = {32, 1, 1}})});
    if (source == "ncu") trace.counters.push_back({place, trace.strings.intern("place"), 0, 1.0 * place});
  }
  return part;
}

Trace joined_with_samples(const std::vector<std::string>& sampled, std::uint32_t blocks = 8) {
  std::vector<TracePart> parts;
  parts.push_back(part_with("ncu", sampled, blocks));
  parts.push_back(part_with("warpsmith", {"norm(float*, float const*)", "void a::b::map<4ul, false>(int)",
                                          "void a::b::map<4ul, true>(int)"}));
  return join_traces(std::move(parts));
}

TEST(SampledCounters, GoToTheTimelinesKernelHoweverItIsSpelt) {
  const Trace run = joined_with_samples({"void b::map<(unsigned long)4, (bool)1>(int)",
                                         "norm(float *, const float *)", "void map<4, 0>(int)", "other()"});
  EXPECT_EQ(run.devices.size(), 1);
  EXPECT_EQ(run.launches.size(), 3);
  std::vector<Index> launches;
  launches.reserve(run.counters.size());
  for (const TraceCounter& counter : run.counters) launches.push_back(counter.launch);
  EXPECT_THAT(launches, testing::ElementsAre(2, 0, 1));
  EXPECT_THAT(run.warnings, testing::ElementsAre(testing::StartsWith("1 of the 4 launches with counters")));
}

TEST(SampledCounters, StayApartIfNoGeometryMatches) {
  EXPECT_EQ(joined_with_samples({"norm(float *, const float *)"}, 9).launches.size(), 4);
}

}  // namespace
}  // namespace warpsmith
