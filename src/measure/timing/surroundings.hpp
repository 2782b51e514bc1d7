// What surrounds a timed launch on a GPU, so that it meets the conditions of a program.
#pragma once

#include <memory>
#include <vector>

#include "device/launchable.hpp"

namespace warpsmith {

class EmptyLaunch final : public Launchable {
 public:
  explicit EmptyLaunch(Device& device, LaunchShape shape = {});
  void enqueue(const BufferSet& buffers) override;

 private:
  Device& device_;
  LaunchShape shape_;
  std::shared_ptr<Kernel> kernel_;
};

/// A small elementwise kernel that, like most of a framework's, neither starts early nor lets the next do so.
class OrdinaryLaunch final : public Launchable {
 public:
  explicit OrdinaryLaunch(Device& device);
  void enqueue(const BufferSet& buffers) override;

  /// Call it before a sample. An H100's stream can fall into a state in which every kernel of every graph
  /// starts 0.3 us later, depending on what the process has loaded. A programmatic dependent launch outside a
  /// graph ends that state, so without this the time of one provider would depend on which others ran.
  void reset_stream();

 private:
  Device& device_;
  std::shared_ptr<Kernel> kernel_;
  std::shared_ptr<Buffer> values_;
  EmptyLaunch dependent_;
};

/// The kernels of both.
std::vector<KernelSource> surrounding_sources();

}  // namespace warpsmith
