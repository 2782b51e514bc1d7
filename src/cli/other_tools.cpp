#include "cli/other_tools.hpp"

#include <string_view>

#include "base/error.hpp"

namespace warpsmith::cli {
namespace {

struct Alternative {
  std::string_view command;
  std::string_view flag;  ///< The start of its name; empty for the whole command.
  std::string_view advice;
};

constexpr Alternative alternatives[]{
    {"diff", "", "'warpsmith compare OLD NEW' shows the differences, and exits with 1 on a regression"},
    {"analyze", "--baseline", "'warpsmith compare OLD NEW' compares two traces"},
    {"analyze", "--llm", "no language model is called; 'warpsmith mcp' serves these commands to your own"},
    {"analyze", "--att", "thread traces are not read; ROCprof Compute Viewer shows them"},
    {"bench", "--test_dir", "MLIR files are not run; give a product's line -bias, -activation or -epilogue"},
    {"bench", "--scale-type",
     "GEMMs with block scales are not run; time them with perfRunner or hipblaslt-bench"}};

}  // namespace

std::vector<std::string> in_our_words(std::vector<std::string> words) {
  if (!words.empty() && (words.front() == "-v" || words.front() == "--verbose")) words.erase(words.begin());
  if (words.empty()) return words;
  if (words.front() == "ci") words.front() = "compare";
  if (words.front() == "doctor") words.front() = "devices";
  const std::string command = words.front();
  if (command == "analyze")
    std::erase_if(words,
                  [](const std::string& word) { return word == "--verbose" || word == "--no-progress"; });
  for (std::string& word : words) {
    const std::string name = word.substr(0, word.find('='));
    // The parser has no short names of two letters.
    if (command == "bench" && name == "-qt") word.replace(0, name.size(), "--quick_tuning_db");
    for (const auto& [its_command, flag, advice] : alternatives) {
      if (its_command == command && name.starts_with(flag))
        fail(ErrorKind::bad_input, "there is no {} here: {}", name, advice);
    }
  }
  return words;
}

}  // namespace warpsmith::cli
