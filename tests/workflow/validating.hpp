// A fixture that validates variants of a small OpenCL kernel, on a reproducer whose memory the test chooses.
#pragma once

#include "base/text/strings.hpp"
#include "support/made_reproducer.hpp"
#include "workflow/reproducer/replay.hpp"

namespace warpsmith::test {

inline constexpr int count = 256;

inline std::string floats(float scale, float shift = 0) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = scale * static_cast<float>(i + 1) + shift;
  return bytes_of(values);
}

/// A kernel of two buffers, `in` and `out`.
class Validating : public testing::Test {
 protected:
  std::string source(const std::string& body) const {
    return fmt::format(
        "kernel void k(global {0}* in, global {1}* out) {{ const int i = get_global_id(0); {2} }}", in_type,
        out_type, body);
  }

  void capture(const std::string& body, const std::vector<std::string>& before, const std::string& out_after,
               const std::string& arch = "cpu") {
    const auto buffer = [&](std::size_t region, const char* name, const std::string& type) {
      return CapturedArgument{.kind = CapturedArgument::Kind::buffer,
                              .bytes = std::ssize(before[region]),
                              .name = name,
                              .type = type + "*"};
    };
    folder = write_made({.runtime = "opencl",
                         .arch = arch,
                         .symbol = "k",
                         .shape = {.grid = {count / 16, 1, 1}, .block = {16, 1, 1}},
                         .arguments = {buffer(0, "in", in_type), buffer(1, "out", out_type)},
                         .pointers = {{0, 0, 0, 0}, {1, 0, 1, 0}},
                         .source = source(body)},
                        before, {before[0], out_after});
  }

  Replay run(const std::string& body, BufferRules rules = {},
             const std::optional<TimingSettings>& timing = {}) {
    return replay({.settings = {{executable_path().parent_path() / "warpsmith", "replay-worker"},
                                folder,
                                "",
                                std::move(rules),
                                timeout_s,
                                {},
                                detects_races},
                   .variant = {.file = body.empty() ? Path() : scratch_file("variant.cl", source(body))},
                   .accept_inconclusive = accepts_inconclusive},
                  timing);
  }

  /// "pass" or "fail", then the details.
  std::string verdict(const std::string& body, BufferRules rules = {}) {
    const Validation validation = run(body, std::move(rules)).validation;
    return (validation.passed ? "pass: " : "fail: ") + join(validation.details, "; ") +
           join(validation.unexamined, "; ");
  }

  std::string in_type = "float";
  std::string out_type = "float";
  bool accepts_inconclusive = false;
  double timeout_s = 300;
  bool detects_races = false;
  Path folder;
};

}  // namespace warpsmith::test
