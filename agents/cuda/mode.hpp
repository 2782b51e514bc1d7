// One way of treating a CUDA program: tracing it, capturing a launch, or swapping a kernel.
#pragma once

#include <cupti.h>

namespace warpsmith::agent::cuda {

/// It is never destroyed. What its functions throw is reported as an error. None is called in a child that
/// was forked after CUDA started, where CUDA does not work.
class Mode {
 public:
  virtual ~Mode() = default;

  /// Called inside cuInit, where the driver cannot be used yet. Enables the callbacks that the mode needs.
  virtual void start(CUpti_SubscriberHandle subscriber) = 0;
  /// On the program's threads. Driver calls that it makes itself do not come back to it; their resource
  /// callbacks do.
  virtual void on_callback(CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/, const void* /*data*/) {}
  virtual void at_exit() {}
};

}  // namespace warpsmith::agent::cuda
