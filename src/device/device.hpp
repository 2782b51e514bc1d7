// The one interface to a runtime: compile, allocate, copy, launch and timestamp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "base/gpu/device_info.hpp"
#include "base/gpu/launch_shape.hpp"
#include "device/kernel_source.hpp"
#include "device/monitor.hpp"
#include "device/tile_map.hpp"

namespace warpsmith {

/// Slices start on multiples of this, which satisfies every runtime.
inline constexpr std::int64_t slice_alignment_bytes = 1024;

/// Device memory. It must not outlive its device.
class Buffer {
 public:
  virtual ~Buffer() = default;

  virtual std::int64_t size_bytes() const = 0;
  /// What a vendor's library takes: the device pointer, or on a CPU the host pointer. Null where the
  /// runtime hides addresses.
  virtual void* address() const = 0;
  /// A part of this buffer, which keeps the memory alive.
  virtual std::shared_ptr<Buffer> slice(std::int64_t offset_bytes, std::int64_t bytes) const = 0;
};

struct KernelParameter {
  std::int64_t bytes = 0;  ///< 0 where the runtime does not tell.
  std::string type;        ///< As in the source, with the address space; empty where it does not tell.
};

/// What a kernel's machine code takes. Each is absent where the runtime does not tell.
struct KernelAttributes {
  std::optional<std::int64_t> registers;    ///< Of each thread.
  std::optional<std::int64_t> local_bytes;  ///< Of each thread: spills, and arrays that are not in registers.
  std::optional<std::int64_t> shared_bytes;  ///< Of each block, without what a launch adds.
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual std::vector<KernelParameter> parameters() const = 0;
  virtual KernelAttributes attributes() const = 0;
};

/// A loaded binary. Its kernels keep it alive.
class Module {
 public:
  virtual ~Module() = default;
  virtual std::shared_ptr<Kernel> kernel(const std::string& name) = 0;
  virtual std::vector<std::string> kernel_names() const = 0;
  /// The memory of one of its variables; null if it has none of that name.
  virtual std::shared_ptr<Buffer> variable(const std::string& /*symbol*/) { return nullptr; }
};

/// A buffer, which may be null, or a value, copied byte for byte. Its size must be the parameter's.
class KernelArgument {
 public:
  KernelArgument(const Buffer* buffer) : buffer_(buffer) {}
  KernelArgument(const std::shared_ptr<Buffer>& buffer) : buffer_(buffer.get()) {}
  template <typename Value>
    requires(std::is_trivially_copyable_v<Value> && !std::is_pointer_v<Value> &&
             !std::is_null_pointer_v<Value>)
  KernelArgument(const Value& value) : value_(reinterpret_cast<const char*>(&value), sizeof(Value)) {}

  static KernelArgument from_bytes(std::string value) {
    KernelArgument argument;
    argument.value_ = std::move(value);
    return argument;
  }
  /// OpenCL's `__local` pointer.
  static KernelArgument local(std::int64_t bytes) {
    KernelArgument argument;
    argument.local_bytes_ = bytes;
    return argument;
  }

  bool is_buffer() const { return value_.empty() && local_bytes_ == 0; }
  std::int64_t local_bytes() const { return local_bytes_; }
  const Buffer* buffer() const { return buffer_; }
  const std::string& value() const { return value_; }

 private:
  KernelArgument() = default;

  const Buffer* buffer_ = nullptr;
  std::int64_t local_bytes_ = 0;
  std::string value_;
};

/// A part of a recording. `enqueue` may be called once or on every run, so it must do the same each time.
struct Step {
  std::function<void()> enqueue;
  bool timed = false;
};

/// Steps prepared so that running them costs the host as little as the runtime allows.
class Recording {
 public:
  virtual ~Recording() = default;
  /// Runs every step in order, waits, and returns the nanoseconds that the timed steps took together.
  virtual double run() = 0;
};

struct AddressRange {
  std::uint64_t address = 0;
  std::int64_t bytes = 0;
};

/// One device with one in-order queue. Calls enqueue work and return, unless they say that they wait.
/// A fault surfaces as a `failed` error from a later call, after which the device may be unusable.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual const Compiler& compiler() const = 0;
  virtual std::shared_ptr<Module> load(const KernelBinary& binary) = 0;
  /// Compiles through the cache and loads, once for each distinct source.
  std::shared_ptr<Module> build(const KernelSource& source);

  /// Throws `unsupported` when the device has too little memory left.
  virtual std::shared_ptr<Buffer> allocate(std::int64_t bytes) = 0;
  /// Memory that keeps nothing from one use to the next. On a CPU its users share it, since where it happens
  /// to lie in the caches changes a kernel's time.
  std::shared_ptr<Buffer> scratch(std::int64_t bytes);
  /// Memory at the addresses that it had in another process, so that pointers into it hold. Call it before
  /// any other allocation. Returns nothing if the addresses are taken, which a new process may cure.
  virtual std::optional<std::vector<std::shared_ptr<Buffer>>> allocate_at(
      const std::vector<AddressRange>& ranges);
  virtual void fill(const Buffer& buffer, std::uint8_t byte) = 0;
  /// Copies all of `from` to the start of `to`.
  virtual void copy(const Buffer& to, const Buffer& from) = 0;
  /// These two wait for the transfer.
  virtual void write(const Buffer& to, std::int64_t offset_bytes, const void* from, std::int64_t bytes) = 0;
  virtual void read(void* to, const Buffer& from, std::int64_t offset_bytes, std::int64_t bytes) = 0;

  virtual void launch(const Kernel& kernel, const LaunchShape& shape,
                      const std::vector<KernelArgument>& arguments) = 0;
  virtual void synchronize() = 0;

  /// Steps may launch, fill and copy. They must not allocate or wait, except on a CPU.
  virtual std::unique_ptr<Recording> record(std::vector<Step> steps) = 0;

  /// The runtime's own queue, for a vendor's library.
  virtual void* native_queue() const = 0;
  virtual std::unique_ptr<Monitor> monitor() const = 0;

  /// Throws `unsupported` on a device with no tensor copy engine.
  virtual TileMap encode(const TileMapSpec& spec, void* address) const;

 protected:
  /// For a destructor to call while the runtime's context still exists.
  void release_modules() { modules_.clear(); }

 private:
  std::vector<std::pair<std::string, std::shared_ptr<Module>>> modules_;
  std::weak_ptr<Buffer> scratch_;
};

}  // namespace warpsmith
