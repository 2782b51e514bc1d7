// The readers' limits, and a short seeded run of the fuzzer's targets.
#include <bit>
#include <nlohmann/json.hpp>
#include <random>

#include "base/files/input_stream.hpp"
#include "base/gpu/agent_protocol.hpp"
#include "base/json_input.hpp"
#include "base/text/text_input.hpp"
#include "fuzz/targets.hpp"
#include "record/raw_trace.hpp"
#include "results/read.hpp"
#include "results/readers/readers.hpp"
#include "support/support.hpp"
#include "support/tests_folder.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;

std::string stored(const char* name) { return read_file(test::tests_folder() / "stored" / name); }

std::string seed_of(const char* target) { return read_file(test::tests_folder() / "fuzz/seeds" / target); }

bool takes(const char* target, std::string_view bytes) {
  return fuzz::feed(fuzz::targets().at(target), bytes);
}

TEST(BadInput, DamagedFilesAreReadOrRefused) {
  const std::pair<const char*, std::string> seeds[] = {
      {"configs", seed_of("configs")},
      {"geometry", seed_of("geometry")},
      {"operators", seed_of("operators")},
      {"problems",
       "gemm -t f16 -transA true -m 64 -n 48 -k 32\nconvfp16 -F 2 -n 2 -c 8 -k 8 -H 9 -W 9 -y 3 -x 3\n"},
      {"problems", "gemm -t f16 -m 64 -n 48 -k 32 -epilogue b=per_row:f32,s=add:x:b,store:s:f16,mul:s:0.5\n"},
      {"problems", seed_of("problems")},
      {"reproducer",
       stored("reproducer-2/capture/manifest.json") + '\0' + stored("reproducer-2/capture/before.chunks")},
      {"results", stored("results-1.json")},
      {"results", stored("results-1.sqlite")},
      {"tools", seed_of("tools")},
      {"traces", stored("trace-1.sqlite")},
      {"traces", seed_of("rocprof.json")},
      {"traces", seed_of("unescaped.json")},
      {"traces", seed_of("xplane.pb")},
      {"tuning", stored("tuning-1.sqlite")}};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (const auto& [target, seed] : seeds) {
    EXPECT_TRUE(takes(target, seed)) << target;
    for (int turn = 0; turn < 150; ++turn) {
      std::string bytes = turn % 5 == 0 ? seed.substr(0, 1 + random() % seed.size()) : seed;
      for (int change = 0; change <= turn % 8; ++change)
        bytes[random() % bytes.size()] = seed[random() % seed.size()];
      EXPECT_NO_THROW(takes(target, bytes)) << target << ", turn " << turn;
    }
  }
}

TEST(BadInput, TwoCommandsThatRanIntoOneLineReadBack) {
  EXPECT_TRUE(takes("problems", "rocblas-bench -f gemm -r f32_r --t/rocblas-bench -m 8 -n 8 -k 8"));
}

template <typename Record>
std::string raw_bytes(const Record& record) {
  const raw::Header header{Record::type, sizeof record};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  bytes.append(reinterpret_cast<const char*>(&record), sizeof record);
  bytes.resize(round_up(std::ssize(bytes), 8));
  return bytes;
}

TEST(BadInput, StrayWritesToAnAgentsRecordsLeaveKnownValues) {
  const auto memory = std::bit_cast<MemoryKind>(std::uint8_t{200});
  const auto kind = std::bit_cast<TransferKind>(std::uint8_t{200});
  const Path folder = test::scratch_file(agent_settings_file, R"({"window":{"origin_ns":5}})").parent_path();
  write_file_atomically(
      folder / (std::string("1") + raw::extension),
      raw_bytes(raw::Process{1}) +
          raw_bytes(raw::Transfer{.work = {10, 20}, .kind = kind, .source = memory, .destination = memory}) +
          raw_bytes(raw::Allocation{.time_ns = INT64_MIN, .memory = memory, .is_release = 0x42}));
  const Trace trace = read_raw_trace(folder);
  EXPECT_EQ(trace.transfers.at(0).kind, TransferKind::unknown);
  EXPECT_EQ(trace.transfers.at(0).source, MemoryKind::unknown);
  EXPECT_EQ(trace.transfers.at(0).destination, MemoryKind::unknown);
  EXPECT_EQ(trace.allocations.at(0).memory, MemoryKind::unknown);
  EXPECT_EQ(trace.allocations.at(0).time_ns, -5);
  EXPECT_TRUE(trace.allocations.at(0).is_release);
}

TEST(BadInput, JsonHasLimitsOfDepthAndWidth) {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  const auto refusal = [](const std::string& text) {
    return test::error_of(ErrorKind::bad_input, [&] { parse_json(text, "it"); });
  };
  EXPECT_NO_THROW(parse_json(nested(most_json_depth), "it"));
  EXPECT_NO_THROW(parse_json(R"(["\")" + std::string(100, '[') + R"("])", "it"));
  EXPECT_THAT(refusal(nested(most_json_depth + 1)), HasSubstr("nested too deeply"));
  std::string wide = "{";
  for (std::size_t i = 0; i < most_json_members; ++i) wide += fmt::format("\"{}\":0,", i);
  EXPECT_THAT(refusal(wide + "\"last\":0}"), HasSubstr("10000 members"));

  // Each of these would overflow the stack.
  const std::string deep = R"({"benchmarks":)" + nested(1'000'000) + R"(,"checksum":"","schema_version":1})";
  for (const char* target : {"reproducer", "results", "traces"}) EXPECT_FALSE(takes(target, deep)) << target;
  test::error_of(ErrorKind::bad_input, [&] { parse_results(deep, "it"); });
}

TEST(BadInput, AJsonNumberThatItsTypeCannotHoldIsRefused) {
  EXPECT_EQ(Json::parse("9223372036854775807").get<std::int64_t>(), INT64_MAX);
  EXPECT_EQ(Json::parse("18446744073709551615").get<std::uint64_t>(), UINT64_MAX);
  EXPECT_EQ(Json::parse("-3.0").get<int>(), -3);
  for (const char* number : {"2e83", "-2e83", "9223372036854775808"})
    EXPECT_THROW(Json::parse(number).get<std::int64_t>(), Json::out_of_range) << number;
  EXPECT_THROW(Json::parse("[4294967297]").get<std::vector<int>>(), Json::out_of_range);
  EXPECT_THROW(Json::parse("-1").get<std::uint64_t>(), Json::out_of_range);

  EXPECT_TRUE(is_int64(Json::parse("9223372036854775807")));
  EXPECT_FALSE(is_int64(Json::parse("9223372036854775808")));

  Json manifest = Json::parse(stored("reproducer-2/capture/manifest.json"));
  manifest["launch"]["shape"]["grid"][0] = 2e83;
  EXPECT_FALSE(takes("reproducer", to_text(manifest)));
  Json results = Json::parse(stored("results-1.json"));
  results["results"][0]["round"] = 2e83;
  test::error_of(ErrorKind::bad_input, [&] { parse_results(to_text(results), "it"); });
}

TEST(BadInput, AnEndlessInputIsRefusedAtTheLimit) {
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [] { read_input("/dev/zero", mebibyte); }),
              HasSubstr("more than the limit"));
}

}  // namespace
}  // namespace warpsmith
