// Work that can be checked and timed, and the providers that offer it for a problem.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/device.hpp"
#include "problem/problem.hpp"

namespace warpsmith {

/// The memory of one launch, in the order of the problem's signature. An unused tensor's is null.
using BufferSet = std::vector<std::shared_ptr<Buffer>>;

/// How a result is computed, which decides how close to the reference it must be.
enum class Method {
  direct,       ///< As a sum of the products.
  transformed,  ///< By Winograd's algorithm or an FFT, which is not exact even on small integers.
};

/// Our kernel, a vendor's call or a replayed launch. It owns its workspace.
class Launchable {
 public:
  virtual ~Launchable() = default;
  /// Enqueues everything that one call needs, packing and reductions included. Follows the rules of
  /// `Device::record`. A library that runs on the host waits for the device's queue, then runs at once.
  virtual void enqueue(const BufferSet& buffers) = 0;
  virtual Method method() const { return Method::direct; }
};

struct Candidate {
  std::string config;
  std::shared_ptr<Launchable> launchable;
  std::string tuning;  ///< These two go into its `Result`.
  std::string note;
};

/// A source of kernels for one device, which it must not outlive.
class Provider {
 public:
  virtual ~Provider() = default;

  virtual std::string name() const = 0;
  virtual std::string version() const = 0;
  /// One or more ways to run `problem`, the provider's own choice first; the fastest correct one stands
  /// for it. Throws `unsupported` with the reason.
  virtual std::vector<Candidate> candidates(const Problem& problem) = 0;
};

}  // namespace warpsmith
