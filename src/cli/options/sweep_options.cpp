#include "cli/options/sweep_options.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "problem/gemm/gemm.hpp"
#include "report/sweep/problems_report.hpp"

namespace warpsmith::cli {
namespace {

constexpr std::string_view type_names = "f32, f16x3, tf32, f16, bf16, fp8, bf8, i8";

/// The one of `choices` that `text` is, in any case.
std::string choose(std::string_view option, const std::string& text,
                   const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, to_lower(trim(text)), to_lower);
  if (found != choices.end()) return *found;
  fail(ErrorKind::bad_input, "{} takes {}, not '{}'", option, join(choices, ", "), excerpt(text));
}

/// A type, which may have its output's after it, as in "i8_i32".
InputType perfrunner_type(const std::string& text) {
  const std::vector<std::string_view> parts = split(text, '_');
  const std::optional<InputType> type = parse_input_type(parts.front());
  if (type &&
      (parts.size() == 1 || text == fmt::format("{}_{}", parts.front(), name(default_out_type(*type)))))
    return *type;
  fail(ErrorKind::bad_input,
       "--data-type takes {}, i8_i32 or fp8_f32, not '{}'; for another output, give the lines -out_datatype",
       type_names, excerpt(text));
}

}  // namespace

SweepOptions::SweepOptions(Options& options) {
  options.option("--op,--operation", "OP", operation_,
                 "gemm, conv or attention: what lines with no verb must be");
  options.list("--dtype", "TYPE", types_, fmt::format("For lines with no type: {}", type_names));
  options.option("--data-type", "TYPE", perfrunner_types_,
                 "The same, as perfRunner has it: with spaces between them");
  options.list("--layout", "LAYOUT", layouts_, "For lines with no layout: NN, NT, TN, TT; NCHW, NHWC");
  options.list("--direction", "DIR", directions_,
               "For convolutions and attention with no direction: fwd, bwd, wrw");
  options.flag("--skip-damaged", skips_damaged_, "Exit with 0 although lines are damaged");
}

Sweep SweepOptions::sweep() const {
  Sweep sweep;
  if (operation_ == "fusion" || operation_ == "gemm_gemm" || operation_ == "conv_gemm") {
    fail(ErrorKind::bad_input,
         "there is no --op {}: time each product on a line of its own, with -bias, -activation or -epilogue "
         "for "
         "the pointwise work after it",
         operation_);
  }
  if (!operation_.empty()) sweep.operation = choose("--op", operation_, {"gemm", "conv", "attention"});
  for (const std::string& text : types_) {
    const std::optional<InputType> type = parse_input_type(trim(text));
    if (!type) fail(ErrorKind::bad_input, "--dtype takes {}, not '{}'", type_names, excerpt(text));
    sweep.types.push_back(*type);
  }
  for (const std::string& text : perfrunner_types_) sweep.types.push_back(perfrunner_type(text));
  std::vector<std::string> layouts;
  if (sweep.operation != "conv") layouts = {"NN", "NT", "TN", "TT"};
  if (sweep.operation != "gemm") layouts.insert(layouts.end(), {"NCHW", "NHWC"});
  for (const std::string& text : layouts_) sweep.layouts.push_back(choose("--layout", text, layouts));
  for (const std::string& text : directions_) {
    sweep.directions.push_back(choose("--direction", text, {"fwd", "bwd", "wrw"}));
  }
  return sweep;
}

void warn_of_skipped(const ProblemList& list) {
  for (const std::string& warning : skipped_warnings(list)) warn(warning);
}

}  // namespace warpsmith::cli
