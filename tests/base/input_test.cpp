// Reading files and pipes, compressed or not, however their bytes arrive.
#include <fcntl.h>
#include <pthread.h>
#include <rapidcheck.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "base/arithmetic.hpp"
#include "base/files/gzip_reader.hpp"
#include "base/files/input_stream.hpp"
#include "base/process/interrupt.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using namespace std::chrono_literals;
using test::gzipped;
using testing::HasSubstr;

std::string numbers(int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += std::to_string(i * 7919 % 100'003) + '\n';
  return text;
}

GzipReader reader_of(std::string_view bytes) {
  return {open_waiting(test::scratch_file("a", bytes), O_RDONLY), "a"};
}

std::string next_of(GzipReader& reader, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(reader.read(bytes));
  return bytes;
}

TEST(GzipReader, GivesAnyStartOfPlainOrCompressedData) {
  const std::string half = numbers(40'000);
  const std::string text = half + half;
  for (const std::string& bytes :
       {text, gzipped(text), gzipped(half) + gzipped("") + gzipped(half) + "\x1F."}) {
    EXPECT_EQ(reader_of(bytes).is_compressed(), bytes != text);
    EXPECT_TRUE(rc::check([&] {
      GzipReader reader = reader_of(bytes);
      const auto count = *rc::gen::inRange<std::size_t>(0, text.size());
      std::string got = next_of(reader, count / 3);
      got += next_of(reader, count - count / 3);
      RC_ASSERT_FALSE(got != text.substr(0, count) || reader.is_cut_short());
    }));
  }
}

TEST(GzipReader, NoticesEveryCutAndAWrongChecksum) {
  const std::string text = numbers(30);
  std::string packed = gzipped(text);
  for (std::size_t size = 2; size <= packed.size(); ++size) {
    GzipReader reader = reader_of(packed.substr(0, size));
    EXPECT_TRUE(text.starts_with(next_of(reader, 1000))) << size;
    EXPECT_EQ(reader.is_cut_short(), size < packed.size()) << size;
  }
  GzipReader half_a_magic = reader_of("\x1F");
  EXPECT_EQ(next_of(half_a_magic, 1000), "\x1F");

  ++packed[packed.size() - 8];
  GzipReader damaged = reader_of(packed);
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { next_of(damaged, 1000); }), HasSubstr("damaged"));
}

TEST(TextInput, DecompressesWithinALimit) {
  const std::string text(5000, 'x');
  const std::string packed = gzipped(text);
  const auto error = [](const Path& path) {
    return test::error_of(ErrorKind::bad_input, [&] { read_text(path, 5000); });
  };
  EXPECT_EQ(read_text(test::scratch_file("a", packed), 5000), text);
  EXPECT_THAT(error(test::scratch_file("a", packed + packed)), HasSubstr("limit"));
  EXPECT_THAT(error(test::scratch_file("a", packed.substr(0, packed.size() - 4))), HasSubstr("cut short"));
  EXPECT_THAT(error(test::scratch_folder() / "absent"), HasSubstr("No such file"));
  EXPECT_THAT(error(test::scratch_folder()), HasSubstr("directory"));
}

TEST(TextInput, GivesAllThatAPipeOrACutFileHas) {
  const std::string text = numbers(100'000);
  const std::string packed = gzipped(text);
  const Path pipe = test::scratch_folder() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  for (const std::string& bytes : {text, packed}) {
    const std::jthread writer([&] { write_file_atomically(pipe, bytes); });
    EXPECT_TRUE(read_input(pipe, std::ssize(text)) == text);
  }
  InputStream cut(test::scratch_file("a", packed.substr(0, packed.size() - 4)));
  EXPECT_TRUE(cut.rest(gibibyte) == text);
  EXPECT_TRUE(cut.is_cut_short());
}

/// The test's thread gets a signal every millisecond, whose handler, like Python's, does not restart calls.
class SignalledPipe : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) {};
    sigaction(SIGUSR1, &action, nullptr);
    sender = std::jthread([target = pthread_self()](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) pthread_kill(target, SIGUSR1);
    });
  }

  /// Opens the pipe late, and writes a byte at a time.
  std::jthread dripping(const std::string& bytes) const {
    return std::jthread([this, bytes] {
      std::this_thread::sleep_for(20ms);
      const Descriptor file = open_waiting(pipe, O_WRONLY);
      for (const char& byte : bytes) {
        std::this_thread::sleep_for(2ms);
        write_all(file.get(), {&byte, 1});
      }
    });
  }

  Path pipe = test::scratch_folder() / "pipe";
  std::jthread sender;
};

TEST_F(SignalledPipe, IsReadWhole) {
  const std::string text = numbers(4);
  for (const std::string& bytes : {text + text, gzipped(text) + gzipped(text)}) {
    const std::jthread writer = dripping(bytes);
    EXPECT_EQ(read_text(pipe), text + text);
  }
  const std::jthread writer = dripping(text);
  EXPECT_EQ(read_file(pipe), text);
}

TEST_F(SignalledPipe, IsWrittenOnceItHasAReader) {
  std::string got;
  std::jthread reader([&] {
    std::this_thread::sleep_for(20ms);
    got = read_file(pipe);
  });
  write_file_atomically(pipe, "late");
  reader.join();
  EXPECT_EQ(got, "late");
}

TEST_F(SignalledPipe, AnEmbedderEndsEachWait) {
  const auto is_stopped = [](const std::function<void()>& work) {
    const Embedder embedder([] { return true; });
    EXPECT_EQ(test::error_of(ErrorKind::interrupted, work), "interrupted");
  };
  is_stopped([&] { read_text(pipe); });
  is_stopped([&] { write_file_atomically(pipe, "never"); });

  sender = {};  // The signal may have come before the wait.
  const Descriptor silent_writer = open_waiting(pipe, O_RDWR);
  is_stopped([&] { read_text(pipe); });
  is_stopped([&] { read_file(pipe); });
}

TEST(Input, APipeThatDoesNotBlockIsWaitedFor) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_NONBLOCK), 0);
  const std::jthread writer([file = Descriptor(ends[1])] {
    std::this_thread::sleep_for(20ms);
    write_all(file.get(), "late");
  });
  GzipReader reader(Descriptor{ends[0]}, "a");
  EXPECT_EQ(next_of(reader, 4), "late");
}

}  // namespace
}  // namespace warpsmith
