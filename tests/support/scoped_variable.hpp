// Changes the environment for one test.
#pragma once

#include <cstdlib>

#include "base/files/files.hpp"

namespace warpsmith::test {

/// Sets an environment variable for as long as it exists.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name), former_(environment(name)) {
    setenv(name_, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { former_.empty() ? unsetenv(name_) : setenv(name_, former_.c_str(), 1); }

 private:
  const char* name_;
  std::string former_;
};

}  // namespace warpsmith::test
