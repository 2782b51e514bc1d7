#include "measure/check/shared_memory_filler.hpp"

#include "support/devices.hpp"

namespace warpsmith {
namespace {

using SharedFiller = test::DeviceTest;

TEST_P(SharedFiller, EveryBlockOfTheNextKernelFindsItsByte) {
  KernelSource source = embedded_source("portable/dialect.h");
  source.text += R"(KERNEL peek(GLOBAL u8* found) {
    SHARED u8 bytes[64];
    volatile SHARED_POINTER u8* const unwritten = bytes;
    if (BLOCK_INDEX < 0) unwritten[7] = 0;
    found[BLOCK_INDEX] = unwritten[7];
  })";
  const auto peek = device().build(source)->kernel("peek");
  constexpr int blocks = 512;
  const auto buffer = device().allocate(blocks);
  SharedMemoryFiller filler(device());
  std::vector<std::uint8_t> found(blocks);
  for (std::uint8_t byte = 1; byte <= 100; ++byte) {
    filler.enqueue(byte);
    device().launch(*peek, {.grid = {blocks, 1, 1}}, {buffer});
    device().read(found.data(), *buffer, 0, blocks);
    ASSERT_EQ(std::ranges::count(found, byte), blocks) << int{byte};
  }
}

ON_CPU(SharedFiller);

}  // namespace
}  // namespace warpsmith
