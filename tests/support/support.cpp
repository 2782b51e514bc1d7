#include "support/support.hpp"

#include <cstdlib>

#include "base/process/subprocess.hpp"

namespace warpsmith::test {

Path corpus_folder() { return environment("WARPSMITH_CORPUS"); }

Path scratch_folder() {
  static const TemporaryFolder root;
  static int made = 0;
  Path folder = root.path() / std::to_string(made++);
  std::filesystem::create_directory(folder);
  return folder;
}

Path scratch_file(const std::string& name, std::string_view content) {
  Path path = scratch_folder() / name;
  write_file_atomically(path, content);
  return path;
}

std::string error_of(ErrorKind kind, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "no error was thrown";
  return {};
}

void skip_unless_required(const char* variable, const std::string& what) {
  if (environment(variable) == "1") FAIL() << variable << " is set, but " << what;
  GTEST_SKIP() << what;
}

Output run_program(const std::vector<std::string>& command, std::string_view input) {
  const Captured captured = run_captured({.command = command}, input, 500);
  return {captured.exit.shell_code(), captured.out, captured.err};
}

Output run_warpsmith(std::vector<std::string> arguments, std::string_view input) {
  arguments.insert(arguments.begin(), executable_path().parent_path() / "warpsmith");
  return run_program(arguments, input);
}

std::string gzipped(std::string_view content) { return run_program({"gzip"}, content).out; }

}  // namespace warpsmith::test
