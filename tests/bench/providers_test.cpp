#include "bench/providers.hpp"

#include "support/kinds.hpp"
#include "support/support.hpp"
#include "vendor/vendors.hpp"

namespace warpsmith {
namespace {

using testing::ElementsAre;

TEST(Providers, EachKindOfProblemGetsItsOwnVendor) {
  const Problem gemm{make_gemm(ElementType::f16, 8, 8, 8)};
  const Problem conv{Conv{}};
  EXPECT_THAT(with_vendors_named({"vendor"}, {.id = "opencl:0", .is_cpu = true}, {gemm, conv}),
              ElementsAre("onednn"));
  EXPECT_THAT(with_vendors_named({"vendor"}, {.id = "opencl:1"}, {conv}), ElementsAre("vendor"));

  if (find_vendor("cudnn") == nullptr)
    return test::skip_unless_required("WARPSMITH_REQUIRE_NVRTC", "the build has no cuDNN");
  const DeviceInfo gpu{.id = "cuda:0"};
  EXPECT_THAT(with_vendors_named({"vendor"}, gpu, {gemm}), ElementsAre("cublaslt"));
  EXPECT_THAT(with_vendors_named({"vendor"}, gpu, {conv}), ElementsAre("cudnn"));
  const std::vector<std::string> all = with_vendors_named({"warpsmith", "vendor"}, gpu, {conv, gemm});
  EXPECT_THAT(providers_for(all, gemm), ElementsAre("warpsmith", "cublaslt"));
  EXPECT_THAT(providers_for(all, conv), ElementsAre("warpsmith", "cudnn"));
  EXPECT_THAT(providers_for({"cublaslt"}, conv), ElementsAre("cublaslt")) << "so that it says why it cannot";
}

}  // namespace
}  // namespace warpsmith
