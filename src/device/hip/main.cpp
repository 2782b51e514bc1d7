// lib/warpsmith/hiprtc LIBRARY OUTPUT OPTION...: compiles standard input, with the log on standard error.
#include <sys/resource.h>

#include <cstdio>
#include <iostream>
#include <iterator>

#include "base/error.hpp"
#include "base/files/files.hpp"
#include "base/process/library.hpp"
#include "device/hip/hiprtc.hpp"

namespace warpsmith::hip {
namespace {

using Program = struct OpaqueProgram*;

template <typename... Parameters>
int call(const Library& library, const char* function, Parameters... arguments) {
  return reinterpret_cast<int (*)(Parameters...)>(library.require(function))(arguments...);
}

std::string fetch(const Library& library, Program program, const std::string& getter) {
  std::size_t size = 0;
  call(library, (getter + "Size").c_str(), program, &size);
  std::string bytes(size, '\0');
  if (size > 0 && call(library, getter.c_str(), program, bytes.data()) != 0)
    fail(ErrorKind::failed, "{} failed", getter);
  return bytes;
}

int compile(const char* library_path, const char* output, int count, char** options) {
  const Library library({library_path}, "install ROCm again");
  const std::string text(std::istreambuf_iterator<char>(std::cin), {});
  Program program = nullptr;
  if (call(library, "hiprtcCreateProgram", &program, text.c_str(), "kernel.hip", 0, nullptr, nullptr) != 0)
    fail(ErrorKind::failed, "hiprtcCreateProgram failed");
  const int status = call(library, "hiprtcCompileProgram", program, count, options);
  std::fputs(fetch(library, program, "hiprtcGetProgramLog").c_str(), stderr);
  if (status != 0) return compile_error_exit;
  write_file_atomically(output, fetch(library, program, "hiprtcGetCode"));
  return 0;
}

}  // namespace
}  // namespace warpsmith::hip

int main(int count, char** words) {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  try {
    if (count < 3) warpsmith::fail(warpsmith::ErrorKind::bad_input, "this is a part of warpsmith; run that");
    return warpsmith::hip::compile(words[1], words[2], count - 3, words + 3);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
