// What many tests need: the corpus, scratch files and the built programs.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/files/files.hpp"

namespace warpsmith::test {

/// The folder that `WARPSMITH_CORPUS` names; empty without it, and the test should then skip itself.
Path corpus_folder();

/// A new empty folder, removed when the test program ends.
Path scratch_folder();

/// Writes a file into a new scratch folder.
Path scratch_file(const std::string& name, std::string_view content);

/// The message of the error that `work` throws. Fails the test if it throws none, or one of another kind.
std::string error_of(ErrorKind kind, const std::function<void()>& work);

/// Skips a test for lack of `what`, or fails it if `variable` says that it must be there.
void skip_unless_required(const char* variable, const std::string& what);

struct Output {
  int exit_code = 0;  ///< 128 plus the signal for a program that was killed.
  std::string out;
  std::string err;
};

Output run_program(const std::vector<std::string>& command, std::string_view input = {});
/// Runs the `warpsmith` that was built beside this test program.
Output run_warpsmith(std::vector<std::string> arguments, std::string_view input = {});

std::string gzipped(std::string_view content);

}  // namespace warpsmith::test
