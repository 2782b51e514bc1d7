#include "device/runtimes.hpp"

#include <fcntl.h>

#include <atomic>
#include <thread>

#include "device/device_lock.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;

TEST(Runtimes, ANamedDeviceNeverFallsBack) {
  EXPECT_THAT(test::error_of(ErrorKind::missing, [] { choose_device("opencl:99"); }),
              HasSubstr("no opencl:99"));
  test::error_of(ErrorKind::missing, [] { choose_device("cuda:99"); });
}

TEST(Runtimes, RefusesWhatIsNotADevice) {
  for (const char* name : {"gpu", "cuda:", "cuda:-1", "opencl:x", "opencl:0:0"}) {
    EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { choose_device(name); }), HasSubstr(name));
  }
}

TEST(Runtimes, TheDefaultIsTheFirstInTheInventory) {
  EXPECT_EQ(choose_device("").device.id, take_inventory().devices.at(0).id);
}

TEST(DeviceLock, ASecondRunWaitsAndSaysSo) {
  const DeviceInfo device{.id = "cuda:7", .uuid = test::scratch_folder()};
  const auto never = [](const std::string& warning) { ADD_FAILURE() << warning; };
  std::optional<DeviceLock> first(std::in_place, device, never);
  const DeviceLock other_device({.uuid = test::scratch_folder()}, never);

  std::atomic<bool> warned = false;
  std::atomic<bool> acquired = false;
  std::thread second([&] {
    const DeviceLock lock(device, [&](const std::string& warning) { warned = warning.ends_with("cuda:7"); });
    acquired = true;
  });
  while (!warned && !acquired) std::this_thread::yield();
  EXPECT_FALSE(acquired);
  first.reset();
  second.join();
  EXPECT_TRUE(acquired);
}

TEST(DeviceLock, ItsFileIsOpenForWritingAsNfsRequires) {
  const DeviceInfo device{.uuid = test::scratch_folder()};
  for (const char* run : {"the one that makes the file", "a later one"}) {
    const DeviceLock lock(device, {});
    int locks = 0;
    for (const Path& descriptor : std::filesystem::directory_iterator("/proc/self/fd")) {
      if (std::error_code gone; read_symlink(descriptor, gone).extension() != ".lock") continue;
      if (!read_symlink(descriptor).filename().string().starts_with("warpsmith-")) continue;
      ++locks;
      EXPECT_EQ(fcntl(std::stoi(descriptor.filename()), F_GETFL) & O_ACCMODE, O_RDWR) << run;
      EXPECT_EQ(status(descriptor).permissions(), std::filesystem::perms{0666});
    }
    EXPECT_EQ(locks, 1);
  }
}

class CountingCompiler final : public Compiler {
 public:
  std::string name = test::scratch_folder();
  mutable int compiles = 0;

  std::string identity() const override { return name; }
  KernelBinary compile(const KernelSource& source) const override {
    ++compiles;
    return {.image = std::string("\0\n", 2) + source.text, .log = "a log\n"};
  }
};

TEST(KernelCache, IsKeyedByContentAndRebuildsWhatIsCorrupt) {
  const std::string cache = environment("XDG_CACHE_HOME");
  setenv("XDG_CACHE_HOME", test::scratch_folder().c_str(), 1);
  CountingCompiler compiler;
  const KernelBinary built = compile_cached(compiler, {"a", "text"});
  const KernelBinary cached = compile_cached(compiler, {"another name", "text"});
  EXPECT_EQ(compiler.compiles, 1);
  EXPECT_EQ(cached.image, built.image);
  EXPECT_EQ(cached.log, "a log\n");

  const Path entry = std::filesystem::directory_iterator(cache_folder() / "kernels")->path();
  const std::string whole = read_file(entry);
  for (const std::string& damaged : {std::string(), whole.substr(0, whole.size() - 1), whole + "x"}) {
    write_file_atomically(entry, damaged);
    EXPECT_EQ(compile_cached(compiler, {"a", "text"}).image, built.image);
  }
  EXPECT_EQ(compiler.compiles, 4);

  compile_cached(compiler, {"a", "other text"});
  compile_cached(compiler, {"a", "text", {"-DX"}});
  compiler.name = "a newer compiler";
  compile_cached(compiler, {"a", "text"});
  EXPECT_EQ(compiler.compiles, 7);
  setenv("XDG_CACHE_HOME", cache.c_str(), 1);
}

}  // namespace
}  // namespace warpsmith
