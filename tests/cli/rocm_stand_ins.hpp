// A ROCm installation and a rocMLIR build in a scratch folder, whose programs are all stand-ins.
#pragma once

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/text/strings.hpp"
#include "support/support.hpp"

namespace warpsmith::test {

class RocmStandIns : public testing::Test {
 protected:
  void SetUp() override {
    if (exists(Path("/dev/kfd"))) GTEST_SKIP() << "the real GPU would take the place of the stand-in";
    for (const char* name : {"rocminfo", "MIOpenDriver", "rocblas-bench", "hipblaslt-bench", "ckProfiler",
                             "rocprofv3", "hip_program"}) {
      stand_in(rocm / "bin" / name);
    }
    for (const char* name :
         {"bin/rocmlir-gen", "bin/rocmlir-driver", "external/llvm-project/llvm/bin/mlir-runner",
          "external/llvm-project/llvm/lib/libmlir_rocm_runtime.so"}) {
      stand_in(mlir / name);
    }
    create_directories(folder);
  }

  static void stand_in(const Path& program) {
    create_directories(program.parent_path());
    create_symlink(executable_path().parent_path() / "../lib/mock/rocm_tools.sh", program);
  }

  /// Runs in `folder`, with `variables` and with a new log.
  std::vector<std::string> command(const std::vector<std::string>& words) const {
    write_file_atomically(log, "");
    std::vector<std::string> all{"/usr/bin/env",
                                 "-C",
                                 folder,
                                 "-u",
                                 "CUDA_VISIBLE_DEVICES",
                                 "PATH=/usr/bin:/bin",
                                 "ROCM_PATH=" + rocm.string(),
                                 "WORKSPACE=" + folder.string(),
                                 "STAND_IN_LOG=" + log.string(),
                                 fmt::format("STAND_IN_UUID={:016}", getpid())};
    all.insert(all.end(), variables.begin(), variables.end());
    all.push_back(executable_path().parent_path() / "warpsmith");
    all.insert(all.end(), words.begin(), words.end());
    return all;
  }

  /// The log's lines for one program: "NAME ARGUMENTS | VARIABLES | FOLDER".
  std::vector<std::string> calls(const std::string& program) const {
    std::vector<std::string> lines;
    const std::string text = read_file(log);
    for (const std::string_view line : split(text, '\n')) {
      if (line.starts_with(program + " ")) lines.emplace_back(line);
    }
    return lines;
  }

  Path root = scratch_folder();
  Path rocm = root / "ro cm; $(false)";
  Path mlir = root / "rocMLIR build";
  Path folder = root / "work";
  Path log = root / "calls.log";
  std::vector<std::string> variables;
};

}  // namespace warpsmith::test
