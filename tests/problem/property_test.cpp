#include <rapidcheck.h>

#include <cctype>

#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "problem/canonical.hpp"
#include "problem/list.hpp"
#include "support/kinds.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

std::int64_t between(std::int64_t least, std::int64_t most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}
bool coin() { return between(0, 1) == 1; }
InputType any_type() { return between(0, 8) == 0 ? tf32 : static_cast<ElementType>(between(0, 7)); }

std::vector<std::string> any_extras() {
  std::vector<std::string> extras(static_cast<std::size_t>(between(0, 2)));
  for (std::string& extra : extras) {
    for (auto length = between(1, 5); length > 0; --length) extra += static_cast<char>(between(1, 255));
  }
  return extras;
}

Problem any_gemm() {
  Gemm gemm = packed({any_type(),
                      any_type(),
                      any_type().stored,
                      coin(),
                      coin(),
                      between(1, 3),
                      between(1, 5),
                      between(1, 5000),
                      between(1, 5),
                      {static_cast<double>(between(-9, 9)) / 7, static_cast<double>(between(-1, 1)) / 3}});
  for (std::int64_t* pitch : {&gemm.lda, &gemm.ldb, &gemm.ldc, &gemm.ldd}) *pitch += between(0, 2);
  for (std::int64_t* stride : {&gemm.stride_a, &gemm.stride_b, &gemm.stride_c, &gemm.stride_d})
    *stride *= between(0, 2);
  gemm.extras = any_extras();
  return {canonical(gemm)};
}

Problem any_conv() {
  const auto layout = [] { return static_cast<ConvLayout>(between(0, 2)); };
  const auto axis = [] {
    return ConvAxis{between(9, 40), between(1, 3), between(0, 2),
                    between(1, 3),  between(1, 2), between(0, 1)};
  };
  const std::int64_t groups = between(1, 4);
  return {canonical(Conv{any_type(), static_cast<Direction>(1 << between(0, 2)), layout(), layout(), layout(),
                         coin(), coin(), between(1, 9), groups * between(1, 9), groups * between(1, 9),
                         groups, axis(), axis(), axis(), any_extras()})};
}

Problem any_problem() { return coin() ? any_gemm() : any_conv(); }

TEST(ProblemProperty, LinesRoundTrip) {
  EXPECT_TRUE(rc::check([] {
    const Problem problem = any_problem();
    RC_LOG() << problem.line();
    RC_ASSERT(static_cast<bool>(parse_problem(problem.line()) == problem));
  }));
}

TEST(ProblemProperty, RespellingChangesNothing) {
  EXPECT_TRUE(rc::check([] {
    const std::string line = any_problem().line();
    const std::vector<std::string> gaps{" ", "\t", "   ", " \\\r\n  ", "="};
    std::string text = coin() ? "\xEF\xBB\xBF" : "# A list.\r\n\r\n";
    const std::vector<std::string_view> words = split(line, ' ');
    for (std::size_t i = 0; i < words.size(); ++i) {
      const bool is_flag = i % 2 == 1;
      const bool keeps_case = (is_flag && words[i].size() == 2) || coin();
      for (const unsigned char c : words[i]) text += static_cast<char>(keeps_case ? c : std::toupper(c));
      text += gaps.at(static_cast<std::size_t>(between(0, is_flag ? 4 : 3)));
    }
    text += "# -m 1\r\n";
    RC_LOG() << text;
    RC_ASSERT(parse_problem(decode_text(text, "list")).line() == line);
  }));
}

TEST(ProblemProperty, DamageCostsOnlyItsOwnLine) {
  EXPECT_TRUE(rc::check([] {
    std::string damaged = any_problem().line();
    for (auto edits = between(1, 4); edits > 0; --edits) {
      damaged[static_cast<std::size_t>(between(1, std::ssize(damaged) - 1))] =
          static_cast<char>(between(32, 91));
    }
    const ProblemList list = parse_problem_list(damaged + "\n-m 7 -n 7 -k 7\n", "list");
    RC_ASSERT(list.entries.size() + list.skipped.size() == 2U);
    RC_ASSERT(list.entries.back().line == "gemm -g 1 -m 7 -n 7 -k 7");
  }));
}

}  // namespace
}  // namespace warpsmith
