// The commands under HIP: with the real compilers, and the stand-in for a GPU.
#include "../cli/loop.hpp"
#include "../cli/rocm_stand_ins.hpp"
#include "base/gpu/code_object.hpp"
#include "base/text/strings.hpp"
#include "support/hip.hpp"

namespace warpsmith {
namespace {

using test::Ends;
using testing::ElementsAre;
using testing::HasSubstr;

class HipCommands : public test::Loop {
 protected:
  void SetUp() override { test::use_hip_stand_in(); }

  static Words program(const char* how) { return {built("captured_hip"), how, built("captured_hip.co")}; }

  /// By LLVM's own tool.
  static std::string unbundled(const Path& bundle, const std::string& arch) {
    const Path file = test::scratch_folder() / "object";
    test::run_program({"clang-offload-bundler-19", "--unbundle", "--type=o", "--input=" + bundle.string(),
                       "--targets=hipv4-amdgcn-amd-amdhsa--" + arch, "--output=" + file.string()});
    return read_file(file);
  }

  Words argument_values() const {
    Words values;
    const Json captured = launch();
    for (const Json& argument : captured["arguments"]) values.push_back(argument["value"]);
    return values;
  }

  const Words gemm{"gemm", "-t", "f16", "-transA", "false", "-transB", "true",
                   "-m",   "64", "-n",  "64",      "-k",    "64"};
};

TEST_F(HipCommands, CompileReportsResourcesFromTheCodeObject) {
  const test::Output output = run({"compile", "--arch", "gfx942", "--format", "json"},
                                  {"--config", "mfma_128x128x32_w2x2_compv4_intrawave"}, gemm);
  ASSERT_THAT(output, Ends(0, "hiprtc"));
  const Json kernel = Json::parse(output.out)["kernels"][0];
  EXPECT_GT(kernel["registers"], 64);
  EXPECT_EQ(kernel["shared_bytes"], 2 * 2 * 128 * 80);
  EXPECT_EQ(kernel["spill_bytes"], 0);
  EXPECT_EQ(kernel["waves_per_simd"], 1);
  for (const char* arch : {"gfx1100", "gfx1101", "gfx1151", "gfx1200"})
    EXPECT_THAT(run({"compile", "--arch", arch}, {}, gemm), Ends(0, "tiled_"));
  EXPECT_THAT(run({"compile", "--arch", "gfx9999"}, {}, gemm), Ends(2, "gfx90a, gfx942"));
  EXPECT_THAT(run({"compile", "--arch", "gfx942:bogus"}, {}, gemm), Ends(2, "gfx90a, gfx942"));
  EXPECT_THAT(run({"compile", "--arch", "gfx942"}, {"--export", folder}, gemm),
              Ends(2, "--export writes CUDA"));
}

TEST_F(HipCommands, ACrashOfHiprtcIsAnError) {
  EXPECT_THAT(run({"compile", "--arch", "gfx950"}, {}, gemm), Ends(1, "does not know gfx950"));
}

TEST_F(HipCommands, TuneStoresAWinnerThatCompileUses) {
  const Words database{"--tuning-db", test::scratch_folder() / "tuning.sqlite"};
  ASSERT_THAT(run({"tune", "--device", "hip:1", "--top", "2", "--warm"}, database, gemm), Ends(0, "mfma_"));
  EXPECT_THAT(run({"compile", "--arch", "gfx942"}, database, gemm), Ends(0, "tuned"));
}

TEST_F(HipCommands, AllDevicesAreThoseOfOneModel) {
  const Words tune{"tune",   "--device", "hip:all",  "--survey", "--top", "1",
                   "--warm", "--size",   "16,24,32", "--format", "json"};
  const test::Output unlike = run(tune, {"--shard", "4/4"});
  ASSERT_THAT(unlike, Ends(0, "hip:1 is left out: it is Stand-in 1"));
  EXPECT_EQ(Json::parse(unlike.out)["run"]["device"]["id"], "hip:0");

  Words command{"env", "STAND_IN_TWINS=1", built("warpsmith")};
  command.insert(command.end(), tune.begin(), tune.end());
  const test::Output twins = test::run_program(command);
  ASSERT_EQ(twins.exit_code, 0) << twins.err;
  const Json report = Json::parse(twins.out);
  EXPECT_THAT(twins.err, testing::Not(HasSubstr("left out")));
  // On a busy machine, one can finish the list before the other is open.
  EXPECT_THAT(report["run"]["device"]["id"].get<std::string>(),
              testing::MatchesRegex("hip:[01](,hip:[01])?"));
  EXPECT_EQ(report["results"].size(), 3);
}

TEST_F(HipCommands, ARegisteredKernelGoesThroughTheLoop) {
  const test::Output extracted = extract("blend", program("chevrons"));
  ASSERT_THAT(extracted, Ends(0, "sum 60700"));
  const Json captured = launch();
  EXPECT_EQ(captured["runtime"], "hip");
  EXPECT_EQ(captured["arch"], "gfx90a");
  EXPECT_EQ(captured["shape"]["grid"], Json({2, 2, 1}));
  EXPECT_THAT(argument_values(), ElementsAre(testing::SizeIs(16), "6400", testing::StartsWith("05")));
  // The variable, the output, the table and the two rows; not the allocation that nothing points to.
  std::vector<int> sizes;
  for (const Json& region : captured["regions"]) sizes.push_back(region["bytes"]);
  EXPECT_THAT(sizes, testing::UnorderedElementsAre(4, 800, 16, 800, 800));
  const Path fat_binary = test::scratch_folder() / "fat";
  test::run_program(
      {"llvm-objcopy-19", "-O", "binary", "-j", ".hip_fatbin", built("captured_hip"), fat_binary});
  EXPECT_TRUE(read_file(folder / "capture/kernel.bin") == unbundled(fat_binary, "gfx90a"));
  EXPECT_THAT(run({"validate", folder}, {}), Ends(0, "bit-exact"));
  const test::Output timed = run({"replay", folder}, {"-n", "3", "--warm", "--json"});
  ASSERT_THAT(timed, Ends(0, "original"));
  const Json resources = Json::parse(timed.out)["results"][0]["resources"];
  const amd::KernelMetadata compiled =
      amd::kernel_of(read_file(folder / "capture/kernel.bin"), captured["symbol"].get<std::string>());
  EXPECT_EQ(resources["registers"], compiled.vector_registers);
  EXPECT_EQ(resources["local_bytes"], compiled.private_bytes);
  EXPECT_GT(resources["occupancy_limit_pct"], 0);
  EXPECT_GT(resources["bytes_per_s"], 0);

  const Path copy = folder / "src/kernels.h";
  write_file_atomically(copy, edited(copy, "+ input.offset", "+ input.offset + EXTRA"));
  EXPECT_THAT(run({"recompile", folder}, {}), Ends(2, "EXTRA"));
  EXPECT_THAT(run({"recompile", folder}, {"-D", "EXTRA=(1 - 1)"}), Ends(0, "variant.hsaco"));
  write_file_atomically(copy, edited(copy, "+ EXTRA", "+ 0"));
  EXPECT_THAT(validate(copy), Ends(0, ""));
  write_file_atomically(copy, edited(copy, "+ 0", "+ (x == 99)"));
  EXPECT_THAT(validate(copy), Ends(1, ""));
  EXPECT_THAT(validate(built("captured_hip.co")), Ends(0, ""));
  EXPECT_THAT(validate(built("captured_hip")), Ends(2, "not HIP source"));
}

TEST_F(HipCommands, EachWayToLaunchAModulesKernelIsCaptured) {
  for (const char* how : {"file", "buffer", "threads", "by_name"}) {
    folder = test::scratch_folder() / how;
    ASSERT_THAT(extract("shift", program(how)), Ends(0, "sum 24100")) << how;
    EXPECT_THAT(argument_values(), ElementsAre("07", testing::SizeIs(16)));
    EXPECT_EQ(launch()["shape"]["grid"], Json({4, 1, 1}));
    EXPECT_TRUE(read_file(folder / "capture/kernel.bin") == unbundled(built("captured_hip.co"), "gfx90a"));
    EXPECT_THAT(run({"validate", folder}, {}), Ends(0, "bit-exact"));
  }
}

TEST_F(HipCommands, SwapChecksEachNewLaunchAndSharesTheProgramsVariables) {
  ASSERT_THAT(extract("blend", program("chevrons")), Ends(0, "sum 60700"));
  const Path copy = folder / "src/kernels.h";
  const auto build = [&](const char* name, const char* from, const char* to) {
    write_file_atomically(copy, edited(copy, from, to));
    const Path variant = test::scratch_folder() / name;
    EXPECT_EQ(run({"recompile", folder, "-o", variant}, {}).exit_code, 0);
    return variant;
  };
  // The program launches twice with an offset of 5, and then twice with one of -5.
  const Path right = build("right.hsaco", "gain * input.rows[y][x]", "input.rows[y][x] * gain");
  EXPECT_THAT(swap(right, program("repeats"), {"--block", "32"}),
              testing::AllOf(Ends(0, "sum 58700"), Ends(0, "checked 2 launches, replaced 2 launches")));
  EXPECT_THAT(swap(right, program("graph")), testing::AllOf(Ends(1, "sum 60700"), Ends(1, "into a graph")));

  const Path wrong = build("wrong.hsaco", "+ input.offset", "+ 5");
  EXPECT_THAT(swap(wrong, program("repeats")),
              testing::AllOf(Ends(1, "sum 58700"), Ends(1, "MISMATCH on launch 2")));
  EXPECT_THAT(swap(wrong, program("repeats"), {"--no-check"}),
              testing::AllOf(Ends(0, "sum 60700"), Ends(0, "replaced 4 launches")));
}

TEST_F(HipCommands, SwapReachesEachWayToLaunchAModulesKernel) {
  ASSERT_THAT(extract("shift", program("file")), Ends(0, "sum 24100"));
  const Path variant = built("captured_hip.co");
  for (const char* how : {"file", "buffer", "threads", "by_name"}) {
    EXPECT_THAT(swap(variant, program(how), {"--no-check"}),
                testing::AllOf(Ends(0, "sum 24100"), Ends(0, "replaced 1 launch ")))
        << how;
  }
  EXPECT_THAT(swap(variant, program("ragged")), Ends(1, "whole number of blocks"));
}

TEST_F(HipCommands, WhatCannotBeCapturedIsRefusedAndTheProgramIsUnharmed) {
  const test::Output in_graph = extract("blend", program("graph"));
  EXPECT_THAT(in_graph.out + in_graph.err, testing::AllOf(HasSubstr("sum 60700"), HasSubstr("graph")));
  EXPECT_THAT(extract("shift", program("ragged")).err, HasSubstr("whole number of blocks"));
  EXPECT_FALSE(exists(folder));
}

TEST_F(HipCommands, BundlesAreReadCompressedOrNot) {
  const std::string object = unbundled(built("captured_hip.co"), "gfx90a");
  const Path file = test::scratch_file("object", object);
  const Path packed = test::scratch_folder() / "packed";
  test::run_program({"clang-offload-bundler-19", "--compress", "--type=o", "--output=" + packed.string(),
                     "--targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-",
                     "--input=/dev/null", "--input=" + file.string()});
  const std::string compressed = read_file(packed);
  ASSERT_TRUE(compressed.starts_with("CCOB"));
  for (const std::string& image : {object, read_file(built("captured_hip.co")), compressed}) {
    EXPECT_EQ(amd::image_at(image.data()).size(), image.size());
    EXPECT_TRUE(amd::code_object_for(image, "gfx90a:sramecc+:xnack-") == object);
    // However it is cut short, it reads or is refused.
    for (std::size_t size = 0; size < image.size(); size += 1 + size / 8) {
      try {
        EXPECT_EQ(amd::kernels_of(amd::code_object_for(image.substr(0, size), "gfx90a")).size(), 2U);
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::bad_input);
      }
    }
  }
  EXPECT_THAT(
      test::error_of(ErrorKind::bad_input, [&] { amd::code_object_for(compressed, "gfx90a:xnack+"); }),
      HasSubstr("only for gfx90a:xnack-"));
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { amd::code_object_for(object, "gfx942"); }),
              HasSubstr("is for gfx90a, not gfx942"));
  EXPECT_THAT(amd::variables_of(object), ElementsAre("gain"));
}

TEST_F(HipCommands, ABundleGivesAFamilysCodeOnlyForWantOfTheGpusOwn) {
  const std::string object = unbundled(built("captured_hip.co"), "gfx90a");
  // Each target's copy has its name at the end.
  const auto bundle_of = [&](const Words& targets) {
    const auto word = [](std::uint64_t value) {
      return std::string(reinterpret_cast<const char*>(&value), 8);
    };
    std::string header = "__CLANG_OFFLOAD_BUNDLE__" + word(targets.size());
    std::string objects;
    for (const std::string& target : targets) {
      const std::string id = "hipv4-amdgcn-amd-amdhsa--" + target;
      header += word(4096 + objects.size()) + word(object.size() + target.size());
      header += word(id.size()) + id;
      objects += object + target;
    }
    header.resize(4096);
    return header + objects;
  };
  const std::string bundle = bundle_of({"gfx9-generic", "gfx9-4-generic", "gfx11-generic", "gfx942"});
  const auto chosen_for = [&](const char* target) {
    return amd::code_object_for(bundle, target).substr(object.size());
  };
  EXPECT_EQ(chosen_for("gfx942:xnack-"), "gfx942");
  EXPECT_EQ(chosen_for("gfx950"), "gfx9-4-generic");
  EXPECT_EQ(chosen_for("gfx906"), "gfx9-generic");
  EXPECT_EQ(chosen_for("gfx1151"), "gfx11-generic");
  test::error_of(ErrorKind::bad_input, [&] { chosen_for("gfx90a"); });
  EXPECT_THAT(test::error_of(ErrorKind::bad_input,
                             [&] { amd::code_object_for(bundle_of({"amdgcnspirv"}), "gfx942"); }),
              HasSubstr("only for amdgcnspirv"));
}

TEST_F(HipCommands, EachObjectThatWasLinkedIntoOneKeepsItsKernels) {
  const Path linked = test::scratch_folder() / "library.co";
  Words link{"ld.lld-15", "-shared", "-o", linked};
  for (const std::string name : {"first", "second"}) {
    const Path source =
        test::scratch_file("kernel.cl", "kernel void " + name + "(global int* p) { *p = 1; }");
    link.push_back(source.string() + ".o");
    ASSERT_THAT(test::run_program({"clang-19", "-c", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a",
                                   "-nogpulib", source, "-o", link.back()}),
                Ends(0, ""));
  }
  ASSERT_THAT(test::run_program(link), Ends(0, ""));
  const std::string object = amd::code_object_for(read_file(linked), "gfx90a");
  EXPECT_EQ(amd::kernels_of(object).size(), 2U);
  EXPECT_EQ(amd::kernel_of(object, "second").arguments.at(0).bytes, 8);
}

TEST_F(HipCommands, ARuntimeThatCannotReserveAddressesIsNamed) {
  ASSERT_THAT(extract("shift", program("file")), Ends(0, "sum 24100"));
  EXPECT_THAT(test::run_program({"env", "STAND_IN_CANNOT_RESERVE=1", built("warpsmith"), "validate", folder}),
              Ends(3, "install ROCm 6.1"));
}

TEST_F(HipCommands, KerncapsFlagsAreTakenAndABuiltVariantIsNotOverlooked) {
  ASSERT_THAT(extract("blend", program("chevrons"), {"--defines", "UNUSED=1"}), Ends(0, "sum 60700"));
  EXPECT_THAT(read_file(folder / "src/flags.txt"), HasSubstr("-DUNUSED=1"));
  copy_file(built("captured_hip.co"), folder / "optimized.hsaco");
  EXPECT_THAT(run({"-v", "validate", folder}, {"-t", "1e-6"}), Ends(0, "this runs the original"));
}

TEST_F(HipCommands, OfTwoRegistrationsOfAKernelTheFirstIsCaptured) {
  ASSERT_THAT(extract("blend", program("twice")), Ends(0, "sum 60700"));
  EXPECT_THAT(run({"validate", folder}, {}), Ends(0, "bit-exact"));
}

class HipBesideDrivers : public test::RocmStandIns {};

TEST_F(HipBesideDrivers, BenchChecksAndTimesOursAndSaysThatItIsUntried) {
  if (!test::use_hip_stand_in()) return;
  const test::Output output =
      test::run_program(command({"bench", "--device", "hip:1", "-c", "-", "--format", "json", "--warm",
                                 "--iterations", "3", "--warmup", "0", "--no-tuning"}),
                        "gemm -t f16 -transA false -transB true -m 64 -n 64 -k 64");
  ASSERT_THAT(output, Ends(0, "has not run on AMD hardware"));
  const Json results = Json::parse(output.out)["results"];
  ASSERT_EQ(results.size(), 2U);
  EXPECT_EQ(results[0]["status"], "ok");
  EXPECT_THAT(results[0]["config"].get<std::string>(), testing::StartsWith("mfma_"));
  EXPECT_EQ(results[1]["provider"], "hipblaslt");
  EXPECT_EQ(results[1]["status"], "ok");
  EXPECT_THAT(test::run_program(command({"devices"})).out,
              testing::AllOf(HasSubstr("Stand-in 1"), HasSubstr("MIOpenDriver")));
}

}  // namespace
}  // namespace warpsmith
