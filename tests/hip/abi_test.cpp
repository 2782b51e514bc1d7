// Our declarations of HIP, against AMD's header (version 5.2) and library (version 6.3).
#include <hip/hip_runtime_api.h>

#include "device/hip/calls.hpp"
#include "support/support.hpp"

// Later than that header; these are as ROCm 6 and 7 declare them.
// NOLINTBEGIN(readability-identifier-naming)
hipError_t hipLaunchHostFunc(hipStream_t, void (*)(void*), void*);
hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned,
                                            unsigned, unsigned, hipStream_t, void**);
// NOLINTEND(readability-identifier-naming)

namespace warpsmith {
namespace {

using hip::RuntimeCalls;

/// How the result and each argument are passed: "i4 p8 p8".
template <typename Result, typename... Parameters>
std::string passing(Result (* /*function*/)(Parameters...)) {
  // NOLINTBEGIN(bugprone-sizeof-expression)
  return fmt::format("{}", sizeof(Result)) +
         (fmt::format(" {}{}", std::is_pointer_v<Parameters> ? 'p' : 'i', sizeof(Parameters)) + ...);
  // NOLINTEND(bugprone-sizeof-expression)
}

TEST(HipAbi, EachCallPassesWhatTheHeaderDeclares){
// The header also has a template of this name.
#define hipMalloc \
  static_cast<hipError_t (*)(void**, std::size_t)>(hipMalloc)  // NOLINT(readability-identifier-naming)
#define COMPARE(name, theirs, ...) \
  EXPECT_EQ(passing(decltype(RuntimeCalls::name)()), passing(std::decay_t<decltype(theirs)>())) << #name;
    WARPSMITH_HIP_CALLS(COMPARE)}

TEST(HipAbi, ConstantsAreTheHeaders) {
  EXPECT_EQ(RuntimeCalls::success, hipSuccess);
  EXPECT_EQ(RuntimeCalls::out_of_memory, hipErrorOutOfMemory);
  EXPECT_EQ(RuntimeCalls::non_blocking, unsigned{hipStreamNonBlocking});
  EXPECT_EQ(RuntimeCalls::relaxed_capture, hipStreamCaptureModeRelaxed);
  EXPECT_EQ(RuntimeCalls::pinned_memory, hipMemAllocationTypePinned);
  EXPECT_EQ(RuntimeCalls::device_location, hipMemLocationTypeDevice);
  EXPECT_EQ(RuntimeCalls::least_granularity, hipMemAllocationGranularityMinimum);
  EXPECT_EQ(RuntimeCalls::read_and_write, hipMemAccessFlagsProtReadWrite);
  EXPECT_EQ(sizeof(hip::Extent), sizeof(dim3));
}

/// Opening the library looks up every function.
TEST(HipAbi, TheRealLibraryOpensAndFindsNoGpu) {
  if (exists(Path("/dev/kfd"))) GTEST_SKIP() << "this machine has an AMD GPU";
  const test::Output run =
      test::run_program({"env", "-u", "WARPSMITH_LIBRARY_PATH", std::string("ROCM_PATH=") + WARPSMITH_ROCM,
                         executable_path().parent_path() / "warpsmith", "devices"});
  EXPECT_THAT(run.out, testing::HasSubstr("No hip: HIP finds no GPU (hipErrorNoDevice)"));
  EXPECT_THAT(run.out, testing::HasSubstr("has not run on AMD hardware"));
}

TEST(HipAbi, TheAgentDefinesOnlyFunctionsThatTheRealLibraryHas) {
  const auto exports = [](const Path& library) {
    return test::run_program({"llvm-nm-19", "-D", "-j", "--defined-only", library}).out;
  };
  const std::string real = "\n" + exports(WARPSMITH_ROCM "/lib/libamdhip64.so.6");
  std::istringstream ours(exports(executable_path().parent_path() / "../lib/warpsmith/libwarpsmith_hip.so"));
  int count = 0;
  for (std::string name; ours >> name; ++count) {
    // The first is the C library's, and the others came after the ROCm that the tests have.
    if (name == "dlsym" || name == "hipDrvLaunchKernelEx" || name == "hipModuleLoadFatBinary") continue;
    EXPECT_NE(real.find("\n" + name + "@"), std::string::npos) << name;
  }
  EXPECT_GT(count, 25);
}

}  // namespace
}  // namespace warpsmith
