#include "mutation/mutants.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <regex>

#include "base/text/strings.hpp"

namespace warpsmith::test {
namespace {

struct Slip {
  const char* pattern;
  const char* replacement;  ///< As for `std::regex_replace`.
};

/// One list for each kind. None changes the step of a loop, which would only make it endless.
const std::vector<std::vector<Slip>> kinds{
    {{R"(SYNC\(\);)", ""}, {"ATOMIC_ADD", "PLAIN_ADD"}},
    {{R"( \+ )", " - "}, {" - ", " + "}, {R"( \* )", " + "}, {" / ", " * "}, {" -= ", " += "}},
    {{" < ", " <= "}, {" > ", " >= "}, {" >= ", " > "}, {" == ", " != "}},
    {{R"( [-+]= (?=.*;))", " = "}},
    {{"fmax", "fmin"}, {"fmin", "fmax"}, {"fabs", ""}, {"floor", "trunc"}, {"-INFINITY", "0.0f"}},
    {{R"(\b0\.0f)", "0.001f"}, {R"(\b(?!0\.0f)\d+(\.\d+|e-\d+)f)", "($& * 1.01f)"}},
    {{R"([ \[](\d+)(?=[\]; ,]))", "$& + 1"}, {R"(\bn\b)", "(n - 1)"}, {R"(\[(i|j|t|b)\])", "[$1 ^ 1]"}},
    {{R"(\n +(if \([^)]*\) )?(\w+(\[[^=]*\])? [-+]?= .*|return);)", ""}},
    {{R"((float \w+ =|sum \+=) (?!0|-INF)(.*);)", "$1 COARSE($2);"}},
};

std::vector<Mutant> apply(const std::vector<Slip>& slips, const std::string& body) {
  std::vector<Mutant> mutants;
  for (const Slip& slip : slips) {
    const std::regex pattern(slip.pattern);
    for (std::sregex_iterator match(body.begin(), body.end(), pattern), end; match != end; ++match) {
      const std::string replacement = match->format(slip.replacement);
      mutants.push_back(
          {std::string(body).replace(match->position(), match->length(), replacement),
           fmt::format("line {}: '{}' to '{}'", std::count(body.begin(), (*match)[0].second, '\n'),
                       trim(match->str()), trim(replacement)),
           &slips == &kinds.front()});
    }
  }
  return mutants;
}

}  // namespace

std::vector<Mutant> mutants_of(const std::string& body, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<std::vector<Mutant>> by_kind;
  for (const std::vector<Slip>& slips : kinds)
    std::ranges::shuffle(by_kind.emplace_back(apply(slips, body)), random);
  std::ranges::shuffle(by_kind, random);
  std::vector<Mutant> all;
  while (std::erase_if(by_kind, [](const auto& mutants) { return mutants.empty(); }), !by_kind.empty()) {
    for (std::vector<Mutant>& mutants : by_kind) {
      all.push_back(std::move(mutants.back()));
      mutants.pop_back();
    }
  }
  return all;
}

}  // namespace warpsmith::test
