#include "base/text/command_words.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {

std::vector<std::string> split_command(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  const auto word = [&]() -> std::string& {
    if (!std::exchange(in_word, true)) words.emplace_back();
    return words.back();
  };
  const auto among = [](char c, std::string_view set) { return contains(set, {&c, 1}); };
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (quote != 0 && c == quote) {
      quote = 0;
    } else if (c == '\\' && quote != '\'' && i + 1 < line.size() &&
               (quote == 0 || among(line[i + 1], "\"\\$`\n"))) {
      if (line[++i] != '\n') word() += line[i];
    } else if (quote != '\'' && among(c, quote == 0 ? "|&;<>$`" : "$`")) {
      fail(ErrorKind::bad_input,
           "the '{}' in the command '{}' needs a shell; quote it, or use: -- sh -c '...'", c, excerpt(line));
    } else if (quote == 0 && among(c, "'\"")) {
      quote = c;
      word();
    } else if (quote == 0 && among(c, " \t\r\n")) {
      in_word = false;
    } else {
      word() += c;
    }
  }
  if (quote != 0)
    fail(ErrorKind::bad_input, "the command '{}' has a {} that is never closed", excerpt(line), quote);
  if (!words.empty() && words.front().find('=') < words.front().find('/')) words.insert(words.begin(), "env");
  return words;
}

std::string shell_quote(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+=./:,@%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

}  // namespace warpsmith
