// A GPU with a stream of its own: all that is the same under CUDA and HIP.
#pragma once

#include "base/text/strings.hpp"
#include "device/gpu/fixed_memory.hpp"
#include "device/gpu/resources.hpp"

namespace warpsmith::gpu {

/// It makes the GPU current on the creating thread.
template <typename Calls>
class StreamDevice : public Device {
 public:
  StreamDevice(int ordinal, DeviceInfo info, std::unique_ptr<Compiler> compiler)
      : ordinal_(ordinal),
        info_(std::move(info)),
        compiler_(std::move(compiler)),
        context_(ordinal, info_.id) {
    Calls::check(calls_.create_stream(&stream_, Calls::non_blocking), "creating a stream");
  }
  StreamDevice(const StreamDevice&) = delete;
  StreamDevice& operator=(const StreamDevice&) = delete;
  ~StreamDevice() override {
    release_modules();
    calls_.destroy_stream(stream_);
  }

  const DeviceInfo& info() const override { return info_; }
  const Compiler& compiler() const override { return *compiler_; }
  void* native_queue() const override { return stream_; }

  std::shared_ptr<Buffer> allocate(std::int64_t bytes) override {
    Pointer pointer{};
    const auto result = calls_.allocate(&pointer, static_cast<std::size_t>(std::max<std::int64_t>(bytes, 1)));
    if (result == Calls::out_of_memory) {
      fail(ErrorKind::unsupported, "too large: the device has no room for another {}",
           format_bytes(static_cast<double>(bytes)));
    }
    Calls::check(result, "allocating memory");
    const std::shared_ptr<void> memory(std::bit_cast<void*>(pointer),
                                       [pointer](void*) { Calls::get().release(pointer); });
    return std::make_shared<AddressedBuffer>(memory, memory.get(), bytes);
  }

  std::optional<std::vector<std::shared_ptr<Buffer>>> allocate_at(
      const std::vector<AddressRange>& ranges) override {
    const auto memory = std::make_shared<FixedMemory<Calls>>();
    if (!memory->reserve(ranges)) return std::nullopt;
    memory->map(ordinal_, ranges);
    std::vector<std::shared_ptr<Buffer>> buffers;
    buffers.reserve(ranges.size());
    for (const auto& [address, bytes] : ranges)
      buffers.push_back(std::make_shared<AddressedBuffer>(memory, std::bit_cast<void*>(address), bytes));
    return buffers;
  }

  void fill(const Buffer& buffer, std::uint8_t byte) override {
    const std::int64_t bytes = buffer.size_bytes();
    Calls::check(calls_.fill(pointer_into(buffer, 0, bytes), byte, static_cast<std::size_t>(bytes), stream_),
                 "filling memory");
  }

  void copy(const Buffer& to, const Buffer& from) override {
    const std::int64_t bytes = from.size_bytes();
    Calls::check(calls_.copy(pointer_into(to, 0, bytes), pointer_into(from, 0, bytes),
                             static_cast<std::size_t>(bytes), stream_),
                 "copying memory");
  }

  void write(const Buffer& to, std::int64_t offset_bytes, const void* from, std::int64_t bytes) override {
    Calls::check(
        calls_.copy_in(pointer_into(to, offset_bytes, bytes), from, static_cast<std::size_t>(bytes), stream_),
        "copying to the device");
    synchronize();
  }

  void read(void* to, const Buffer& from, std::int64_t offset_bytes, std::int64_t bytes) override {
    synchronize();
    Calls::check(calls_.copy_out(to, pointer_into(from, offset_bytes, bytes), static_cast<std::size_t>(bytes),
                                 stream_),
                 "copying from the device");
    synchronize();
  }

  void launch(const Kernel& kernel, const LaunchShape& shape,
              const std::vector<KernelArgument>& arguments) override {
    std::vector<void*> addresses(arguments.size());
    std::vector<void*> parameters(arguments.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (arguments[i].buffer() != nullptr) addresses[i] = arguments[i].buffer()->address();
      parameters[i] = arguments[i].is_buffer() ? static_cast<void*>(&addresses[i])
                                               : const_cast<char*>(arguments[i].value().data());
    }
    start(LoadedModule<Calls>::function_of(kernel), shape, parameters.data());
  }

  void synchronize() override { Calls::check(calls_.synchronize(stream_), "running on the device"); }

 protected:
  /// `parameters` points at each argument's value.
  virtual void start(typename Calls::Function function, const LaunchShape& shape, void** parameters) = 0;
  typename Calls::Stream stream() const { return stream_; }

 private:
  using Pointer = typename Calls::Pointer;

  static Pointer pointer_into(const Buffer& buffer, std::int64_t offset_bytes, std::int64_t bytes) {
    return std::bit_cast<Pointer>(address_in(buffer, offset_bytes, bytes));
  }

  const Calls& calls_ = Calls::get();
  int ordinal_;
  DeviceInfo info_;
  std::unique_ptr<Compiler> compiler_;
  typename Calls::Context context_;
  typename Calls::Stream stream_ = nullptr;
};

}  // namespace warpsmith::gpu
