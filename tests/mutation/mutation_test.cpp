// How many mutants of two dozen kernels `validate` catches, and how many correct rewrites it passes.
// WARPSMITH_MUTANTS is the number of mutants of each kernel, and WARPSMITH_MUTATION_SEED chooses them.
#include <atomic>
#include <cmath>
#include <iostream>
#include <mutex>
#include <numeric>

#include "base/numbers.hpp"
#include "base/process/parallel.hpp"
#include "base/process/subprocess.hpp"
#include "base/text/strings.hpp"
#include "mutation/mutants.hpp"
#include "mutation/subjects.hpp"
#include "replay/replayer.hpp"
#include "support/devices.hpp"
#include "support/made_reproducer.hpp"

namespace warpsmith::test {
namespace {

constexpr double timeout_s = 60;

/// Each operand after each data set, with its margins.
using Outputs = std::vector<std::string>;

/// Whether two results differ by far more than any rounding could.
bool differ(const Operand& operand, const std::string& one, const std::string& other) {
  const std::size_t end = one.size() - margin_bytes;
  if (one.compare(0, margin_bytes, other, 0, margin_bytes) != 0 || one.substr(end) != other.substr(end))
    return true;
  const ElementType type = element_type(operand);
  std::vector<double> expected(operand.count), actual(operand.count);
  load_numbers(type, &one[margin_bytes], 1, expected.data(), operand.count);
  load_numbers(type, &other[margin_bytes], 1, actual.data(), operand.count);
  const double rms =
      std::sqrt(std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0) / operand.count);
  const double rtol = is_integer(type) ? 0 : type == ElementType::f16 ? 5e-3 : 2e-5;
  return !std::ranges::equal(
      expected, actual, [&](double a, double b) { return std::abs(a - b) <= rtol * (rms + std::abs(a)); });
}

std::string rewritten(std::string body, const Rewrite& rewrite) {
  for (const auto& [from, to] : rewrite) body.replace(body.find(from), from.size(), to);
  return body;
}

/// Prints each exception when it is met, so that a run which is stopped early still shows them.
struct Tally {
  const char* exception;
  std::atomic<int> total = 0, right = 0;

  void add(bool is_right, const std::string& what) {
    ++total;
    right += is_right;
    if (!is_right) std::cout << fmt::format("{}: {}\n", exception, what) << std::flush;
  }
};

class Mutation : public DeviceTest {
 protected:
  bool is_cuda() { return device().info().id.starts_with("cuda"); }

  /// Empty if it crashes or hangs.
  Outputs run(std::size_t index, const std::string& body) {
    const Captured done = run_captured({.command = {executable_path().parent_path() / "subject_runner",
                                                    device().info().id, std::to_string(index)}},
                                       body, timeout_s);
    Outputs outputs;
    for (std::size_t at = 0; done.exit.succeeded() && at < done.out.size();) {
      for (const Operand& operand : subjects()[index].operands) {
        outputs.push_back(
            done.out.substr(at, operand.count * size_bytes(element_type(operand)) + 2 * margin_bytes));
        at += outputs.back().size();
      }
    }
    return outputs;
  }

  static bool behave_alike(const Subject& subject, const Outputs& original, const Outputs& other) {
    for (std::size_t i = 0; i < other.size(); ++i) {
      if (differ(subject.operands[i % subject.operands.size()], original[i], other[i])) return false;
    }
    return !other.empty();
  }

  /// Throws if it does not compile.
  Variant build(const Subject& subject, const std::string& body) {
    const std::string source = source_of(subject, body);
    const std::string binary = compile_cached(device().compiler(), {subject.name, source}).image;
    return is_cuda() ? Variant{.binary = binary} : Variant{.source = source};
  }

  Path capture(const Subject& subject, int data_set, const Outputs& outputs) {
    const Variant original = build(subject, subject.body);
    Reproducer launch{.runtime = is_cuda() ? "cuda" : "opencl",
                      .arch = device().info().arch,
                      .symbol = "k",
                      .shape = shape_of(subject),
                      .binary = original.binary,
                      .source = original.source};
    const std::vector<std::string> before = draw_operands(subject, data_set);
    std::vector<std::string> after;
    for (int i = 0; const Operand& operand : subject.operands) {
      after.push_back(outputs[data_set * before.size() + i].substr(margin_bytes, before[i].size()));
      launch.arguments.push_back(
          is_cuda() ? CapturedArgument{.value = std::string(sizeof(void*), '\0')}
                    : CapturedArgument{CapturedArgument::Kind::buffer, "", std::ssize(before[i])});
      launch.arguments.back().name = operand.name;
      launch.arguments.back().type = operand.type + "*";
      launch.pointers.push_back({i, 0, i, 0});
      ++i;
    }
    for (const Scalar& scalar : subject.scalars) launch.arguments.push_back({.value = bytes_of(scalar)});
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    return write_made(launch, before, after);
  }

  void examine(std::size_t index, std::int64_t mutant_count, unsigned seed) {
    const Subject& subject = subjects()[index];
    const Outputs original = run(index, subject.body);
    ASSERT_FALSE(original.empty()) << subject.name;
    // Every third kernel is captured in its warm-up, on zeros.
    const int data_set = (index + seed) % 3 == 0 ? 0 : static_cast<int>(1 + seed % (data_sets - 1));
    Replayer replayer({.worker_command = {executable_path().parent_path() / "warpsmith", "replay-worker"},
                       .folder = capture(subject, data_set, original),
                       .device = device().info().id,
                       .timeout_s = timeout_s});
    const auto validate = [&](const Variant& variant) {
      replayer.set_variant(variant, shape_of(subject));
      return settled(replayer.validate_variant(), false);
    };
    for (const Rewrite& rewrite : subject.rewrites) {
      const Validation verdict = validate(build(subject, rewritten(subject.body, rewrite)));
      rewrites_.add(verdict.passed, fmt::format("{}, {}: {}", subject.name, rewrite.front().second,
                                                join(verdict.details, "; ")));
      examined_.add(verdict.unexamined.empty(), subject.name + ": " + join(verdict.unexamined, "; "));
    }
    for (const Mutant& mutant : mutants_of(subject.body, seed * 100 + static_cast<unsigned>(index))) {
      Variant variant;
      try {
        variant = build(subject, mutant.body);
      } catch (const Error&) {
        continue;
      }
      const bool is_wrong = mutant.is_racy || !behave_alike(subject, original, run(index, mutant.body));
      changing_.add(is_wrong, fmt::format("{}, {}", subject.name, mutant.description));
      if (is_wrong)
        mutants_.add(!validate(variant).passed, fmt::format("{}, {}", subject.name, mutant.description));
      if (--mutant_count == 0) break;
    }
    std::cout << fmt::format("After {}: {}\n", subject.name, counts()) << std::flush;
  }

  std::string counts() const {
    return fmt::format(
        "{} of {} mutants change behaviour, and {} of those are caught; {} of {} correct rewrites pass",
        changing_.right.load(), changing_.total.load(), mutants_.right.load(), rewrites_.right.load(),
        rewrites_.total.load());
  }

  Tally rewrites_{"Failed"}, mutants_{"Missed"}, changing_{"Harmless"}, examined_{"Not examined"};
};

TEST_P(Mutation, WrongEditsFailAndCorrectOnesPass) {
  const std::int64_t mutant_count = parse_integer(environment("WARPSMITH_MUTANTS")).value_or(3);
  const auto seed = static_cast<unsigned>(parse_integer(environment("WARPSMITH_MUTATION_SEED")).value_or(1));
  parallel_for(subjects().size(), [&](std::size_t index) { examine(index, mutant_count, seed); });

  std::cout << fmt::format("On {}, {} kernels: {}\n", device().info().name, subjects().size(), counts());
  EXPECT_EQ(examined_.right, examined_.total);
  EXPECT_GE(mutants_.total, std::ssize(subjects()) * std::min<std::int64_t>(mutant_count, 8) / 2);
  EXPECT_GE(mutants_.right, 0.98 * mutants_.total);
  EXPECT_GE(rewrites_.right, 0.98 * rewrites_.total);
}

ON_CPU(Mutation);
ON_GPU(Mutation);

}  // namespace
}  // namespace warpsmith::test
