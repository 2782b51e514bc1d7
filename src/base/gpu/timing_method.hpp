// The ways in which `bench` and `tune` time a launch. docs/reference/method.md explains them.
#pragma once

namespace warpsmith {

enum class TimingMethod {
  in_program,    ///< What a launch adds after an ordinary kernel.
  back_to_back,  ///< The period of a chain of its own launches.
};

/// As results and winners record it.
constexpr const char* name(TimingMethod method) {
  return method == TimingMethod::in_program ? "in-program" : "back-to-back";
}

}  // namespace warpsmith
