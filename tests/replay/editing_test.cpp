// Finding, copying and building a kernel's source. The CUDA tests need nvcc, but no GPU.
#include "base/text/c_source.hpp"
#include "base/text/strings.hpp"
#include "replay/editing/cubin.hpp"
#include "replay/editing/definition.hpp"
#include "replay/editing/flags.hpp"
#include "replay/editing/nvcc.hpp"
#include "replay/source.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;
using test::error_of;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

class Editing : public testing::Test {
 protected:
  static Path put(const Path& path, std::string_view text) {
    fs::create_directories(path.parent_path());
    write_file_atomically(path, text);
    return path;
  }

  /// Removes the project and moves the reproducer.
  void move_away() {
    fs::remove_all(project);
    const Path moved = test::scratch_folder() / "it's $(moved), far";
    fs::rename(folder, moved);
    folder = moved;
  }

  Path project = test::scratch_folder();
  Path folder = test::scratch_folder();
};

TEST(Flags, KeepsWhatDecidesTheCodeAndNothingThatRunsAProgram) {
  const SortedFlags flags = sort_compiler_flags({"nvcc",
                                                 "-ccbin",
                                                 "/tmp/other",
                                                 "-DN=4",
                                                 "-D",
                                                 "M(x)=x, 1",
                                                 "-Iinc",
                                                 "-isystem",
                                                 "/sys",
                                                 "--std=c++17",
                                                 "-O3",
                                                 "--use_fast_math",
                                                 "-maxrregcount",
                                                 "64",
                                                 "-Xptxas",
                                                 "-O2,-v",
                                                 "-Xptxas=--output-file=x",
                                                 "-Xcompiler",
                                                 "-fplugin=x.so",
                                                 "--run",
                                                 "-std=$(x)",
                                                 "-c",
                                                 "a.cu",
                                                 "-o",
                                                 "a.o"});
  EXPECT_THAT(flags.kept, ElementsAre("-DN=4", "-DM(x)=x, 1", "-Iinc", "-isystem=/sys", "-std=c++17",
                                      "--use_fast_math", "-maxrregcount=64", "-Xptxas=-O2,-v"));
  EXPECT_THAT(flags.unknown, ElementsAre("-Xptxas=--output-file=x", "--run", "-std=$(x)"));
  const SortedFlags opencl = sort_opencl_flags(R"(-D A=1 -DB="x y" -I "a b" -cl-mad-enable -Xclang -load)");
  EXPECT_THAT(opencl.kept, ElementsAre("-DA=1", R"(-DB="x y")", "-Ia b", "-cl-mad-enable"));
  EXPECT_THAT(opencl.unknown, ElementsAre("-Xclang", "-load"));
}

TEST(Definitions, TellsADefinitionFromItsLookalikes) {
  const auto find = [](const char* text) {
    return find_definition(text, kernel_identifier("_ZN1a1b5scaleIfEEvPT_"));
  };
  EXPECT_EQ(
      find("namespace a::b { template <class T> __global__ void __launch_bounds__(64) scale(T* p) {} }"),
      Definition::in_namespace);
  EXPECT_EQ(find("namespace x {} namespace a { template <> __global__ void b::scale<float>(float*) {} }"),
            Definition::in_namespace);
  EXPECT_EQ(find("namespace other { __global__ void scale(float*) {} }"), Definition::by_name);
  EXPECT_EQ(find("__global__ void scale(float*); void f() { scale<<<1, 1>>>(0); }"), Definition::none);
  EXPECT_EQ(find("// __global__ void scale() {}\n__global__ void scale2() { scale(1); }"), Definition::none);
}

TEST_F(Editing, InlinedHeadersKeepTheirMeaningAndTheirLineNumbers) {
  put(project / "a.h", "#pragma once\n#include \"b.h\"\nint a; // */\n");
  put(project / "b.h", "#include \"a.h\" /* two\nlines */\n#define B 1 /* and\n */ + 2\n");
  const Path main =
      put(project / "main.c",
          "#include <a.h>\n#include \"a.h\"\n/*\n#include \"a.h\"\n*/\n#if 0\n#include \"b.h\"\n"
          "#include \"absent.h\"\n#endif\nline __LINE__ is B\n");
  const std::string text = inline_includes({main, read_file(main)}, headers_in({project}));
  const auto run = test::run_program({"c++", "-E", "-P", "-x", "c", "-"}, text);
  EXPECT_EQ(trim(run.out), "int a;\nline 10 is 1 + 2") << run.err;
}

TEST_F(Editing, AnOpenClCopyStandsAlone) {
  put(project / "include/sub/one.h", "#include \"two.h\"\n");
  put(project / "include/sub/two.h", "#define TWO 2\n");
  const Reproducer reproducer{.runtime = "opencl",
                              .symbol = "../k",
                              .source = "#include <sub/one.h>\nkernel void k() {}\n",
                              .build_options = "-D N=1 -I" + (project / "include").string()};
  const SourceCopy copy = copy_source(folder, reproducer, {.defines = {"M"}});
  EXPECT_EQ(copy.file, "src/___k.cl");
  EXPECT_EQ(copy.note, "");
  move_away();
  put(folder / "src/sub/two.h", "#define TWO 22\n");
  for (const Path& file :
       {folder / copy.file, folder / "src/sub/two.h", test::scratch_file("v.cl", reproducer.source)}) {
    const Variant variant = build_variant(folder, reproducer, file, {"K=3"});
    EXPECT_THAT(variant.source,
                testing::AllOf(HasSubstr("TWO 22"), HasSubstr("void k"), Not(HasSubstr("#include"))));
    EXPECT_EQ(variant.build_options, "-DN=1 -DM -DK=3");
  }
  put(folder / "src/flags.txt", "-DN=1\r\n-load x.so\r\n");
  EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { build_variant(folder, reproducer, folder / copy.file); }),
              HasSubstr("flags.txt:2"));
}

TEST_F(Editing, TheMakefileTakesNamesAsText) {
  const SourceCopy copy{.file = "src/it's $(a) #1.cu"};
  put(folder / copy.file, "");
  fs::copy(folder / "src", folder / ".original");
  write_guide(folder, {.symbol = "k\n# <b>\x1b"}, copy);
  move_away();
  EXPECT_THAT(read_file(folder / "README.md"), HasSubstr("\n    k\\x0a# <b>\\x1b\n"));
  const auto make = [&](const char* target, const char* setting = "ARGS=") {
    return test::run_program({"make", "-s", "-C", folder, "WARPSMITH=echo", target, setting}).out;
  };
  EXPECT_EQ(make("run"), "replay .\n");
  EXPECT_EQ(make("run", "VARIANT=a  b.cu"), "replay . --variant a  b.cu\n");
  EXPECT_EQ(make("validate"), "validate . --variant src/it's $(a) #1.cu\n");
  put(folder / copy.file, "edited");
  EXPECT_EQ(make("run", "ARGS=-n 3"), "replay . --variant src/it's $(a) #1.cu -n 3\n");
  write_guide(folder, {}, {});
  EXPECT_EQ(make("validate"), "validate .\n");
  EXPECT_THAT(read_file(folder / "README.md"), HasSubstr("no source"));
}

TEST_F(Editing, SeveralCudaCandidatesAreListed) {
  const Reproducer reproducer{.runtime = "cuda", .symbol = "_Z1kPf"};
  EXPECT_THAT(copy_source(folder, reproducer, {}).note, HasSubstr("--source-dir"));
  put(project / "a.cu", "__global__ void k(float*) {}");
  put(project / "old/b.cu", "__global__ void k(float*) {}");
  put(project / "c.cu", "namespace n { __global__ void k(float*) {} }");
  put(project / "compile_commands.json", "[{");
  const SourceCopy copy = copy_source(folder, reproducer, {.folders = {project}});
  EXPECT_EQ(copy.file, "");
  EXPECT_THAT(copy.note, testing::AllOf(HasSubstr("a.cu"), HasSubstr("old/b.cu"), Not(HasSubstr("c.cu")),
                                        HasSubstr("cannot read")));
  EXPECT_EQ(copy_source(folder, reproducer, {.folders = {project, project / "old/b.cu"}}).file.filename(),
            "b.cu");
}

class CudaEditing : public Editing {
 protected:
  void SetUp() override {
    put(project / "include/lib/scale.cuh", std::string("#include \"factor.h\"\n") + kernel);
    put(project / "include/lib/factor.h", "#define FACTOR 2\n");
    put(project / "code/other.cu", "#include <lib/scale.cuh>\n");
    const Path unit = put(project / "code/main.cu",
                          "#include <lib/scale.cuh>\nvoid run(float* p) { lib::scale<<<1, 1>>>(p); }\n");
    put(project / "build/release/includes.rsp", "-I../../include\n");
    put(project / "build/release/compile_commands.json",
        R"([{"directory": ".", "file": "../../code/main.cu", "command": "nvcc --options-file includes.rsp )"
        R"-('-DPICK(a,b)=b' --use_fast_math -c ../../code/main.cu"}])-");
    try {
      reproducer.binary = compile_with_nvcc(
          unit, {"-I" + (project / "include").string(), "-DPICK(a,b)=b", "--use_fast_math"}, "sm_90a");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::missing ||
          test::run_program({"sh", "-c", "command -v nvcc"}).exit_code == 0)
        throw;
      GTEST_SKIP() << error.what();
    }
  }

  const char* kernel =
      "namespace lib { template <class T> __global__ void scale(T* p) { *p *= PICK(0, FACTOR); } }\n";
  Reproducer reproducer{.runtime = "cuda", .arch = "sm_90", .symbol = "_ZN3lib5scaleIfEEvPT_"};
};

TEST_F(CudaEditing, BuildsDifferOnlyIfTheirCodeDoes) {
  const auto built_with = [&](const char* macro) {
    return compile_with_nvcc(project / "code/main.cu",
                             {"-I" + (project / "include").string(), macro, "--use_fast_math"}, "sm_90a");
  };
  EXPECT_TRUE(is_same_code(reproducer.binary, built_with("-DPICK(x,y)=y")));
  EXPECT_FALSE(is_same_code(reproducer.binary, built_with("-DPICK(a,b)=3")));
}

TEST_F(CudaEditing, BlackwellsOwnInstructionsBuildInEditsAndCandidates) {
  const Path plain = test::scratch_file("plain.cu", "extern \"C\" __global__ void k() {}\n");
  const Path own = test::scratch_file(
      "own.cu",
      "extern \"C\" __global__ void k() { asm volatile(\"tcgen05.fence::before_thread_sync;\"); }\n");
  reproducer = {.runtime = "cuda", .arch = "sm_103", .symbol = "k"};
  try {
    reproducer.binary = compile_with_nvcc(plain, {}, "sm_100f");
  } catch (const Error& error) {
    GTEST_SKIP() << "it needs nvcc 12.9: " << error.what();
  }
  const auto target_of = [&](const Path& variant) {
    return cubin_target(build_variant(folder, reproducer, variant).binary, reproducer.arch);
  };
  EXPECT_EQ(target_of(own), "sm_100f");
  reproducer.binary = compile_with_nvcc(plain, {}, "sm_103");
  EXPECT_EQ(target_of(plain), "sm_103");
  EXPECT_EQ(target_of(own), "sm_103a");
  EXPECT_THAT(link_with_nvcc(own, {}, "sm_100"), HasSubstr("sm_100a"));
}

TEST_F(CudaEditing, LineInformationLeadsToTheHeaderItsUnitAndItsFlags) {
  const SourceCopy copy = copy_source(folder, reproducer, {});
  EXPECT_EQ(copy.note, "");
  EXPECT_EQ(copy.file, "src/include/lib/scale.cuh");
  EXPECT_THAT(copy.files, UnorderedElementsAre(copy.file, "src/include/lib/factor.h", "src/code/main.cu",
                                               "src/flags.txt"));
  EXPECT_THAT(read_file(folder / "src/flags.txt"), HasSubstr("-Iinclude\n-DPICK(a,b)=b\n--use_fast_math\n"));
  move_away();
  const std::string cubin = build_variant(folder, reproducer, folder / copy.file).binary;
  EXPECT_THAT(cubin_functions(cubin), ElementsAre(reproducer.symbol));
  EXPECT_EQ(cubin_target(cubin, "sm_90"), "sm_90a");
  EXPECT_EQ(build_variant(folder, reproducer, test::scratch_file("any.name", cubin)).binary, cubin);

  const Path outside = test::scratch_file("fast.cuh", std::string("#include \"factor.h\"\n") + kernel);
  EXPECT_THAT(cubin_functions(build_variant(folder, reproducer, outside).binary),
              ElementsAre(reproducer.symbol));
  put(folder / "src/include/lib/factor.h", "#define FACTOR edited\n");
  EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { build_variant(folder, reproducer, folder / copy.file); }),
              HasSubstr("\"edited\" is undefined"));
}

TEST_F(CudaEditing, MacrosNeverReachAShell) {
  const Path file = test::scratch_file("v.cu", "static_assert(sizeof(TEXT) == 12);\n");
  EXPECT_THAT(build_variant(folder, reproducer, file, {"TEXT=\"$(echo a),b\""}).binary,
              testing::StartsWith("\177ELF"));
}

TEST_F(CudaEditing, MacrosReachTheToolkitsOwnHeaders) {
  const Path file =
      test::scratch_file("v.cu", "static_assert(N == 2); __global__ void k() { assert(undeclared); }\n");
  EXPECT_THAT(cubin_functions(build_variant(folder, reproducer, file, {"NDEBUG", "N=1", "N=2"}).binary),
              ElementsAre("_Z1kv"));
}

TEST_F(CudaEditing, ADamagedCubinTellsNothing) {
  for (std::size_t at = 0; at < reproducer.binary.size(); at += 7) {
    std::string damaged = reproducer.binary;
    damaged[at] = '\xF0';
    EXPECT_LT(cubin_source_files(damaged).size(), 20);
    EXPECT_LE(cubin_functions(damaged.substr(0, at)).size(), 1);
  }
}

}  // namespace
}  // namespace warpsmith
