// Choosing the recorded build that a captured kernel came from.
#include "reproducer/nvrtc_build.hpp"

#include "../programs/cuda/mock_cubin.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

class NvrtcBuilds : public testing::Test {
 protected:
  void record(const std::string& source, std::string_view output) const {
    write_nvrtc_build(folder / (source + nvrtc_build_extension), {.source = source}, output);
  }

  std::string found() const {
    const Reproducer reproducer{.runtime = "cuda", .symbol = "step", .binary = mock_cubin()};
    return find_nvrtc_build(folder, reproducer).value_or(NvrtcBuild{.source = "none"}).source;
  }

  Path folder = test::scratch_folder();
};

TEST_F(NvrtcBuilds, ACubinCountsByItsCodeAndNotByItsKernelsName) {
  record("other code", mock_cubin(1));
  EXPECT_EQ(found(), "none");
  record("ptx", ".visible .entry step(");
  record("same code", mock_cubin());
  EXPECT_EQ(found(), "same code");
}

TEST_F(NvrtcBuilds, PtxCountsOnlyIfNoOtherHasTheName) {
  record("longer name", ".visible .entry step2(");
  EXPECT_EQ(found(), "none");
  record("first", ".visible .entry step(a)");
  EXPECT_EQ(found(), "first");
  record("second", ".visible .entry step(b)");
  EXPECT_EQ(found(), "none");
}

}  // namespace
}  // namespace warpsmith
