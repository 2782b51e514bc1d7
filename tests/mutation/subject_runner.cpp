// Usage: subject_runner DEVICE SUBJECT < BODY
// Runs a body on each of a subject's data sets, and prints all operands after each, with the bytes beside
// them. It is the mutation test's ground truth, and a process of its own because a mutant may crash or hang.
#include <iostream>
#include <iterator>

#include "device/runtimes.hpp"
#include "measure/check/shared_memory_filler.hpp"
#include "mutation/subjects.hpp"

namespace warpsmith::test {
namespace {

void run(Device& device, const Subject& subject, const Kernel& kernel, int data_set) {
  std::vector<std::shared_ptr<Buffer>> buffers;
  std::vector<KernelArgument> arguments;
  for (const std::string& bytes : draw_operands(subject, data_set)) {
    const auto framed = device.allocate(std::ssize(bytes) + 2 * margin_bytes);
    device.fill(*framed, static_cast<std::uint8_t>(0x40 + data_set));
    device.write(*framed, margin_bytes, bytes.data(), std::ssize(bytes));
    buffers.insert(buffers.end(), {framed, framed->slice(margin_bytes, std::ssize(bytes))});
    arguments.emplace_back(buffers.back());
  }
  for (const Scalar& scalar : subject.scalars)
    arguments.push_back(KernelArgument::from_bytes(bytes_of(scalar)));
  SharedMemoryFiller(device).enqueue(static_cast<std::uint8_t>(0x40 + data_set));
  device.launch(kernel, shape_of(subject), arguments);
  for (std::size_t i = 0; i < buffers.size(); i += 2) {
    std::string bytes(static_cast<std::size_t>(buffers[i]->size_bytes()), '\0');
    device.read(bytes.data(), *buffers[i], 0, std::ssize(bytes));
    std::cout << bytes;
  }
}

}  // namespace
}  // namespace warpsmith::test

int main(int count, char** words) try {
  using namespace warpsmith;
  if (count != 3) return 2;
  const test::Subject& subject = test::subjects().at(std::stoul(words[2]));
  const std::unique_ptr<Device> device = open_device(words[1]);
  const std::string body(std::istreambuf_iterator<char>(std::cin), {});
  const auto kernel = device->build({subject.name, source_of(subject, body)})->kernel("k");
  for (int data_set = 0; data_set < test::data_sets; ++data_set)
    test::run(*device, subject, *kernel, data_set);
} catch (const std::exception& error) {
  std::cerr << error.what();
  return 1;
}
