// Buffers, kernels and modules under a runtime with plain device addresses.
#pragma once

#include <bit>

#include "base/error.hpp"
#include "device/device.hpp"

namespace warpsmith::gpu {

inline void* address_in(const Buffer& buffer, std::int64_t offset_bytes, std::int64_t bytes) {
  if (offset_bytes < 0 || bytes < 0 || bytes > buffer.size_bytes() - offset_bytes) {
    fail(ErrorKind::failed, "{} bytes at {} lie outside a buffer of {}", bytes, offset_bytes,
         buffer.size_bytes());
  }
  return static_cast<char*>(buffer.address()) + offset_bytes;
}

class AddressedBuffer final : public Buffer {
 public:
  /// It lies at `address`, in memory that `owner` keeps.
  AddressedBuffer(const std::shared_ptr<void>& owner, void* address, std::int64_t bytes)
      : memory_(owner, address), bytes_(bytes) {}

  std::int64_t size_bytes() const override { return bytes_; }
  void* address() const override { return memory_.get(); }
  std::shared_ptr<Buffer> slice(std::int64_t offset_bytes, std::int64_t bytes) const override {
    return std::make_shared<AddressedBuffer>(memory_, address_in(*this, offset_bytes, bytes), bytes);
  }

 private:
  std::shared_ptr<void> memory_;
  std::int64_t bytes_;
};

/// The runtimes differ in how they tell what is in a module.
template <typename Calls>
class LoadedModule : public Module, public std::enable_shared_from_this<LoadedModule<Calls>> {
 public:
  using Function = typename Calls::Function;

  struct Entry final : Kernel {
    std::shared_ptr<const LoadedModule> module;
    std::string name;
    Function function = nullptr;

    std::vector<KernelParameter> parameters() const override { return module->parameters_of(*this); }
    KernelAttributes attributes() const override { return module->attributes_of(*this); }
  };

  explicit LoadedModule(std::string image) : image_(std::move(image)) {
    Calls::check(Calls::get().load_module(&handle_, image_.c_str()), "loading a kernel");
  }
  LoadedModule(const LoadedModule&) = delete;
  LoadedModule& operator=(const LoadedModule&) = delete;
  ~LoadedModule() override { Calls::get().unload_module(handle_); }

  std::shared_ptr<Kernel> kernel(const std::string& name) override {
    const auto entry = std::make_shared<Entry>();
    entry->module = this->shared_from_this();
    entry->name = name;
    Calls::check(Calls::get().find_function(&entry->function, handle_, name.c_str()),
                 "finding the kernel " + name);
    return entry;
  }

  std::shared_ptr<Buffer> variable(const std::string& symbol) override {
    typename Calls::Pointer address{};
    std::size_t bytes = 0;
    if (Calls::get().find_variable(&address, &bytes, handle_, symbol.c_str()) != Calls::success)
      return nullptr;
    return std::make_shared<AddressedBuffer>(this->shared_from_this(), std::bit_cast<void*>(address),
                                             static_cast<std::int64_t>(bytes));
  }

  static Function function_of(const Kernel& kernel) { return static_cast<const Entry&>(kernel).function; }

 protected:
  virtual std::vector<KernelParameter> parameters_of(const Entry& entry) const = 0;
  virtual KernelAttributes attributes_of(const Entry& entry) const = 0;
  typename Calls::ModuleHandle handle() const { return handle_; }

 private:
  std::string image_;  ///< HIP may read it for as long as the module is loaded.
  typename Calls::ModuleHandle handle_ = nullptr;
};

}  // namespace warpsmith::gpu
