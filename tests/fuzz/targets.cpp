#include "fuzz/targets.hpp"

#include <array>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/gpu/agent_protocol.hpp"
#include "base/gpu/code_object.hpp"
#include "base/gpu/elf.hpp"
#include "base/gpu/kernel_name.hpp"
#include "base/hash.hpp"
#include "base/json_input.hpp"
#include "base/process/ranks.hpp"
#include "base/text/c_source.hpp"
#include "base/text/command_words.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "generate/core/resources.hpp"
#include "generate/generator.hpp"
#include "generate/typed_config.hpp"
#include "problem/list.hpp"
#include "record/raw_file.hpp"
#include "record/raw_trace.hpp"
#include "replay/editing/compile_commands.hpp"
#include "replay/editing/cubin.hpp"
#include "replay/editing/definition.hpp"
#include "replay/editing/flags.hpp"
#include "replay/editing/recipe.hpp"
#include "replay/value_type.hpp"
#include "reproducer/snapshot.hpp"
#include "results/join.hpp"
#include "results/read.hpp"
#include "results/readers/readers.hpp"
#include "results/readers/scan.hpp"
#include "trace/read.hpp"
#include "tuning/tuning_db.hpp"
#include "vendor/amd/gpus.hpp"
#include "vendor/amd/perf_configs.hpp"
#include "workflow/lists/blas_profile.hpp"
#include "workflow/reproducer/sweep_points.hpp"
#include "workflow/sweep/slurm_array.hpp"
#include "workflow/tracing/trace_problems.hpp"

namespace warpsmith::fuzz {
namespace {

const Path& folder() {
  static const TemporaryFolder scratch;
  return scratch.path();
}

Path file_of(const Path& name, std::string_view bytes) {
  Path path = folder() / name;
  create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

/// So that one refusal does not hide the parsers after it.
template <typename... Parsers>
void each(const Parsers&... parsers) {
  const auto attempt = [](const auto& parser) {
    try {
      parser();
    } catch (const Error&) {
      return;
    }
  };
  (attempt(parsers), ...);
}

/// What is read must also come back from its own line.
void problems(std::string_view bytes) {
  for (const auto& [problem, count] :
       distinct_cases(parse_list_or_profile(decode_text(bytes, "list"), "list", {}))) {
    const std::string line = problem.line();
    const std::vector<CountedProblem> again = distinct_cases(parse_problem_list(line, "line"));
    if (again.size() != 1 || again.front().problem.line() != line)
      throw std::logic_error("it does not read back: " + line);
  }
}

void traces(std::string_view bytes) { read_traces({file_of("trace", bytes)}); }

/// A trace's operators, as problems.
void operators(std::string_view bytes) { trace_problems(read_traces({file_of("trace", bytes)}), "trace"); }

void results(std::string_view bytes) {
  if (!is_sqlite(bytes) && read_foreign_run(decode_text(bytes, "run"), "run")) return;
  each([&] { join_shards({{"shard", read_sweep(file_of("shard", bytes))}}); });
  parse_results(bytes, "run");
}

void tuning(std::string_view bytes) {
  const Path file = file_of("tuning.sqlite", bytes);
  for (const DeviceInfo& device : tuned_devices(file)) TuningTable(file, device).won_problems();
}

/// A manifest, a zero byte and a snapshot. Anyone can make the checksums right, so this does.
void reproducer(std::string_view bytes) {
  const std::size_t end = bytes.find('\0');
  const std::string_view snapshot = end == std::string_view::npos ? "" : bytes.substr(end + 1);
  std::string text(bytes.substr(0, end));
  if (Json manifest = parse_json_or_null(text); manifest.is_object()) {
    manifest.erase("checksum");
    manifest["files"] = Json::object();
    for (const char* name : {"kernel.bin", "program.txt", "before.chunks", "after.chunks"})
      manifest["files"][name] = {{"bytes", snapshot.size()},
                                 {"hash", file_hash(file_of(Path("capture") / name, snapshot))}};
    manifest["checksum"] = content_hash(to_text(manifest));
    text = to_text(manifest);
  }
  file_of("capture/manifest.json", text);
  const Reproducer launch = read_reproducer(folder());
  describe(variant_shape(launch.shape, {.block = Dim3{3, 1, INT32_MAX}}, launch.binary));
  const Snapshot memory(before_path(folder()), launch.regions);
  for (const auto& [id, chunk] : memory.chunks()) memory.read(id);
}

void records(std::string_view bytes) {
  file_of(Path("raw") / agent_settings_file,
          R"({"window":{"origin_ns":0,"begin_ns":0,"nvtx":"","profiler_api":false}})");
  read_raw_trace(file_of(std::string("raw/1") + raw::extension, bytes).parent_path());
}

void binaries(std::string_view bytes) {
  elf::symbols_of(bytes);
  cubin_source_files(bytes);
  cubin_target(bytes, "sm_90");
  cubin_functions(bytes);
  amd::variables_of(bytes);
  amd::kernels_of(amd::code_object_for(bytes, "gfx90a:xnack-"));
}

/// Source, compilers' flags, command lines and kernels' names.
void source(std::string_view bytes) {
  const std::string text(bytes);
  find_definition(text, kernel_identifier("_ZN2ns5scaleIfEEvPT_"));
  kernel_identifier(text);
  short_kernel_name(text);
  for (const std::string& type : parameter_types(text)) pointee_type(type);
  each(
      [&] { inline_includes({"text", text}, [](const Include&, const Path&) { return std::nullopt; }); },
      [&] { sort_opencl_flags(text); }, [&] { sort_compiler_flags(split_command(text)); },
      [&] { read_recipe(file_of("src/flags.txt", text).parent_path().parent_path(), "hip"); },
      [&] { read_compile_commands({file_of("project/compile_commands.json", text).parent_path()}, "cuda"); });
}

DeviceInfo device_of(const char* id, const char* arch, std::int64_t shared_kib) {
  const bool is_cpu = std::string_view(arch) == "cpu";
  return {.id = id,
          .arch = arch,
          .is_cpu = is_cpu,
          .compute_units = 108,
          .max_clock_mhz = 1700,
          .vector_floats = is_cpu ? 16 : 1,
          .max_block_threads = 1024,
          .memory_bytes = 64 * gibibyte,
          .max_allocation_bytes = 64 * gibibyte,
          .cache_bytes = 32 * mebibyte,
          .shared_bytes = shared_kib * kibibyte};
}

/// Each line has a digit for a device, one for a problem, a space and a name. A tuning database's names reach
/// the plan without `typed_config`.
void configs(std::string_view bytes) {
  static const std::array devices{device_of("cuda:0", "sm_90", 227), device_of("cuda:0", "sm_80", 163),
                                  device_of("hip:0", "gfx942", 64), device_of("opencl:0", "cpu", 512)};
  static const std::array cases{
      parse_problem("gemm -t f16 -transA false -transB true -m 1024 -n 512 -k 768"),
      parse_problem("gemm -t f32 -transA true -transB false -g 3 -m 129 -n 67 -k 1001"),
      parse_problem("gemm -t i8 -transA true -transB true -m 1 -n 4096 -k 33"),
      parse_problem("convfp16 -F 1 -f NHWC -I NHWC -O NHWC -n 8 -c 64 -k 64 -H 28 -W 28 -y 3 -x 3 -p 1 -q 1"),
      parse_problem("conv -F 2 -f NCHW -I NCHW -O NCHW -n 2 -c 3 -k 32 -H 31 -W 31 -y 7 -x 7 -u 2 -v 2"),
      parse_problem("convfp16 -F 4 -f NCHW -I NCHW -O NCHW -n 8 -c 64 -k 128 -H 14 -W 14 -y 1 -x 1"),
      parse_problem("convfp16 -F 1 -f NHWC -I NHWC -O NHWC -n 8 -c 64 -k 128 -H 14 -W 14 -y 1 -x 1"),
      parse_problem("conv -F 1 -f NHWC -I NHWC -O NHWC -n 2 -c 32 -k 32 -g 32 -H 9 -W 9 -y 3 -x 3"),
      parse_problem("convfp16 -F 1 -n 8 -c 64 -k 64 -H 7 -W 7 -y 3 -x 3 -p 1 -q 1"),
      parse_problem("convbfp16 -F 2 -n 8 -c 64 -k 128 -H 14 -W 14 -y 1 -x 1 -u 2 -v 2"),
      parse_problem("convfp16 -F 4 -n 900 -c 512 -k 24 -H 1000 -W 1000 -y 3 -x 3 -u 2 -v 2"),
      parse_problem("convfp16 -F 1 -n 1 -c 8 -k 1 -H 1 -W 1 -y 2 -x 2 -p 128 -q 128 -l 128 -j 128"),
      parse_problem(
          "convfp16 -F 1 -I NHWC -O NHWC -n 8 -c 3 -k 64 -H 64 -W 64 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2"),
      parse_problem("convbfp16 -F 4 -n 8 -c 3 -k 200 -H 64 -W 64 -y 3 -x 3 -p 1 -q 1")};
  for (const std::string_view line : split(bytes, '\n')) {
    if (line.size() < 4) continue;
    const auto pick = [line](const auto& choices, std::size_t at) -> const auto& {
      return choices[static_cast<unsigned char>(line[at] - '0') % choices.size()];
    };
    const std::string name(line.substr(3));
    each([&] { typed_config(name); }, [&] { plan_problem(pick(cases, 1), pick(devices, 0), name); });
  }
}

/// What rocminfo, ptxas and squeue print, and the small values of options and traces.
void tools(std::string_view bytes) {
  read_rocminfo(without_colour(bytes));
  parse_rank(bytes);
  parse_bytes(bytes);
  parse_squeue(bytes);
  each([&] { parse_resources(bytes); }, [&] { parse_shard(bytes); },
       [&] { read_rocmlir_tuning(file_of("tuning.tsv", bytes)); });
}

/// A grid, a block, the end of a Triton binary and the axes of a sweep, a line each.
void geometry(std::string_view bytes) {
  const std::vector<std::string_view> lines = split(bytes, '\n');
  if (lines.size() < 3) return;
  const VariantRequest base{.grid = parse_grid("--grid", std::string(lines[0])),
                            .block = parse_extents("--block", std::string(lines[1]))};
  const std::string binary = fmt::format("\n{}", lines[2]);
  const LaunchShape captured{.grid = {INT32_MAX, 65535, 1}, .block = {1024, 1, 1}, .dimensions = 2};
  for (const SweepPoint& point : sweep_points({lines.begin() + 3, lines.end()}, base))
    describe(variant_shape(captured, point.variant, binary));
}

}  // namespace

const std::map<std::string, Target>& targets() {
  static const std::map<std::string, Target> all{
      {"binaries", binaries},   {"configs", configs},   {"databases", traces}, {"geometry", geometry},
      {"operators", operators}, {"problems", problems}, {"records", records},  {"reproducer", reproducer},
      {"results", results},     {"source", source},     {"tools", tools},      {"traces", traces},
      {"tuning", tuning}};
  return all;
}

bool feed(Target target, std::string_view bytes) {
  try {
    target(bytes);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace warpsmith::fuzz

/// libFuzzer's entry. WARPSMITH_FUZZ names the target.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace warpsmith;
  static const fuzz::Target target = fuzz::targets().at(environment("WARPSMITH_FUZZ"));
  fuzz::feed(target, {bytes, size});
  return 0;
}
