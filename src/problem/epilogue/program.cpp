#include "problem/epilogue/program.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

struct StepSyntax {
  std::string_view name;
  int arguments;
  bool has_type = false;
  std::string_view definition = {};  ///< In terms of `x`, which here is the argument.
};

/// In the order of `StepKind`. The tanh form of GELU is written with 1 + tanh(u) = 2 sigmoid(2u).
constexpr auto step_syntax = std::to_array<StepSyntax>({
    {"x", 0},
    {"a number", 0},
    {"scalar", 0, true},
    {"per_row", 0, true},
    {"per_column", 0, true},
    {"tensor", 0, true},
    {"store", 1, true},
    {"row_sums", 1},
    {"row_max", 1},
    {"row_logsumexp", 1},
    {"column_sums", 1},
    {"add", 2},
    {"sub", 2},
    {"mul", 2},
    {"div", 2},
    {"min", 2},
    {"max", 2},
    {"less", 2},
    {"less_equal", 2},
    {"equal", 2},
    {"where", 3},
    {"neg", 1},
    {"abs", 1},
    {"exp", 1},
    {"log", 1},
    {"sqrt", 1},
    {"tanh", 1},
    {"erf", 1},
    {"sigmoid", 1},
    {"normal_cdf", 1},
    {"round", 1, true},
    {"relu", 1, false, "max:x:0"},
    {"gelu", 1, false, "cdf=normal_cdf:x,mul:x:cdf"},
    {"gelu_tanh", 1, false, "a=mul:x:x,b=mul:a:0.071354816,c=add:b:1.5957691,u=mul:c:x,s=sigmoid:u,mul:x:s"},
    {"silu", 1, false, "s=sigmoid:x,mul:x:s"},
    {"relu_derivative", 1, false, "less:0:x"},
    {"gelu_derivative", 1, false,
     "cdf=normal_cdf:x,a=mul:x:x,b=mul:a:-0.5,c=sub:b:0.91893853,density=exp:c,d=mul:x:density,add:cdf:d"},
    {"gelu_tanh_derivative", 1, false,
     "a=mul:x:x,b=mul:a:0.071354816,c=add:b:1.5957691,u=mul:c:x,s=sigmoid:u,d=mul:a:0.21406445,"
     "slope=add:d:1.5957691,e=sub:1:s,f=mul:e:s,g=mul:f:x,h=mul:g:slope,add:s:h"},
    {"silu_derivative", 1, false, "s=sigmoid:x,a=sub:1:s,b=mul:a:s,c=mul:b:x,add:s:c"},
});
static_assert(step_syntax.size() == static_cast<std::size_t>(StepKind::silu_derivative) + 1);

const StepSyntax& syntax_of(StepKind kind) { return step_syntax.at(static_cast<std::size_t>(kind)); }

bool is_value_name(std::string_view word) {
  return !word.empty() && !parse_real(word) &&
         word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

/// Appends the steps of a text to a program.
class StepReader {
 public:
  StepReader(std::vector<EpilogueStep>& steps, std::size_t x) : steps_(steps), values_{{"x", x}} {}

  /// Returns the value of the last.
  std::size_t read_all(std::string_view text) {
    std::size_t last = 0;
    for (const std::string_view step : split(text, ',')) last = read(step);
    return last;
  }

 private:
  std::size_t read(std::string_view step) {
    step_ = step;
    const std::size_t equals = step.find('=');
    if (equals == std::string_view::npos) return evaluate(split(step, ':'));
    const std::string_view label = step.substr(0, equals);
    if (!is_value_name(label)) refuse("a name is made of letters, digits and '_', and is not a number");
    const std::size_t value = evaluate(split(step.substr(equals + 1), ':'));
    if (!values_.emplace(label, value).second) refuse("that name is taken");
    return value;
  }

  std::size_t evaluate(const std::vector<std::string_view>& words) {
    if (words.size() == 2 && words.front() == "copy") return argument(words.back());
    const auto* first = step_syntax.begin() + static_cast<int>(StepKind::scalar);
    const auto* found =
        std::ranges::find(first, step_syntax.end(), words.empty() ? "" : words.front(), &StepSyntax::name);
    if (found == step_syntax.end()) {
      std::vector<std::string> known{"copy"};
      for (; first != step_syntax.end(); ++first) known.emplace_back(first->name);
      refuse("a step is one of " + join(known, ", "));
    }
    if (std::ssize(words) != 1 + found->arguments + (found->has_type ? 1 : 0)) {
      std::string form(found->name);
      for (int i = 0; i < found->arguments; ++i) form += ":VALUE";
      refuse(fmt::format("write it as {}{}", form, found->has_type ? ":TYPE" : ""));
    }
    EpilogueStep step{static_cast<StepKind>(found - step_syntax.begin())};
    for (int i = 0; i < found->arguments; ++i) step.arguments.at(i) = argument(words[i + 1]);
    if (found->has_type) step.type = element_type(words.back());
    steps_.push_back(step);
    return writes_tensor(step.kind) ? step.arguments[0] : steps_.size() - 1;
  }

  std::size_t argument(std::string_view word) {
    if (const auto known = values_.find(word); known != values_.end()) return known->second;
    const std::optional<double> number = parse_real(word);
    if (!number) refuse(fmt::format("'{}' is not x, a number or the name of an earlier step", excerpt(word)));
    if (!std::isfinite(static_cast<float>(*number))) refuse("a number must be finite in f32");
    // Adding zero makes -0 into 0, so that equal programs have one text.
    steps_.push_back({.kind = StepKind::constant, .constant = static_cast<float>(*number) + 0.0F});
    return steps_.size() - 1;
  }

  ElementType element_type(std::string_view word) const {
    const std::optional<ElementType> type = parse_element_type(word);
    if (!type || type == ElementType::f64 || type == ElementType::i32)
      refuse("its type is f32, f16, bf16, fp8, bf8 or i8");
    return *type;
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    fail(ErrorKind::bad_input, "in the epilogue's step '{}', {}", excerpt(step_), reason);
  }

  std::vector<EpilogueStep>& steps_;
  std::map<std::string_view, std::size_t> values_;
  std::string_view step_;
};

/// A value that nothing uses is most often a misspelt name, and its input would be missing from the call.
void require_all_used(const EpilogueProgram& program) {
  std::vector<bool> is_used(program.steps.size());
  is_used[program.result] = true;
  for (const EpilogueStep& step : program.steps) {
    for (int i = 0; i < argument_count(step.kind); ++i) is_used[step.arguments.at(i)] = true;
  }
  for (std::size_t i = 0; i < is_used.size(); ++i) {
    if (!is_used[i] && !writes_tensor(program.steps[i].kind))
      fail(ErrorKind::bad_input, "the epilogue never uses {}{}", i == 0 ? "" : "the value of its ",
           name(program.steps[i].kind));
  }
}

EpilogueProgram read_program(std::string_view text) {
  EpilogueProgram program{{EpilogueStep{}}};
  program.result = StepReader(program.steps, 0).read_all(text);
  return program;
}

}  // namespace

std::string_view name(StepKind kind) { return syntax_of(kind).name; }
int argument_count(StepKind kind) { return syntax_of(kind).arguments; }

std::vector<EpilogueStep> EpilogueProgram::tensor_steps() const {
  std::vector<EpilogueStep> found;
  std::ranges::copy_if(steps, std::back_inserter(found), [](const EpilogueStep& step) {
    return reads_tensor(step.kind) || writes_tensor(step.kind);
  });
  return found;
}

EpilogueProgram EpilogueProgram::primitive() const {
  EpilogueProgram expanded;
  std::vector<std::size_t> places;
  for (EpilogueStep step : steps) {
    for (int i = 0; i < argument_count(step.kind); ++i) step.arguments.at(i) = places[step.arguments.at(i)];
    if (const std::string_view definition = syntax_of(step.kind).definition; !definition.empty()) {
      places.push_back(StepReader(expanded.steps, step.arguments[0]).read_all(definition));
    } else {
      places.push_back(expanded.steps.size());
      expanded.steps.push_back(step);
    }
  }
  if (!empty()) expanded.result = places[result];
  return expanded;
}

std::string EpilogueProgram::text() const {
  std::vector<std::string> values, written;
  std::size_t last = 0;
  for (int count = 0; const EpilogueStep& step : steps) {
    if (step.kind == StepKind::product || step.kind == StepKind::constant) {
      values.push_back(step.kind == StepKind::product ? "x" : fmt::format("{}", step.constant));
      continue;
    }
    last = writes_tensor(step.kind) ? step.arguments[0] : values.size();
    values.push_back(writes_tensor(step.kind) ? "" : fmt::format("v{}", ++count));
    std::string word = values.back() + (values.back().empty() ? "" : "=") + std::string(name(step.kind));
    for (int i = 0; i < argument_count(step.kind); ++i) word += ":" + values[step.arguments.at(i)];
    written.push_back(syntax_of(step.kind).has_type ? fmt::format("{}:{}", word, name(step.type)) : word);
  }
  if (last != result) written.push_back("copy:" + values[result]);
  return join(written, ",");
}

EpilogueProgram parse_epilogue(std::string_view text) {
  const EpilogueProgram given = read_program(text);
  if (given.steps.size() == 1) return {};
  require_all_used(given);
  // A copy can name a number, which the text then writes out wherever it is used.
  EpilogueProgram program = read_program(given.text());
  if (const std::size_t count = program.tensor_steps().size(); count > EpilogueProgram::most_tensors) {
    fail(ErrorKind::bad_input, "the epilogue has {} tensors, and can have {}", count,
         EpilogueProgram::most_tensors);
  }
  if (const std::size_t count = program.primitive().steps.size();
      count > EpilogueProgram::most_primitive_steps) {
    fail(ErrorKind::bad_input,
         "the epilogue has {} steps and numbers with its activations written out, and can have {}", count,
         EpilogueProgram::most_primitive_steps);
  }
  return program;
}

}  // namespace warpsmith
