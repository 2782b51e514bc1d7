// Finds the commands in text as people paste it: behind prompts, in Markdown, and wrapped by a terminal.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

/// What some words are, by themselves.
enum class LineReading { unreadable, unsupported, runnable };

struct CommandSyntax {
  std::function<LineReading(std::span<const std::string>)> reading;
  /// Whether one of them is the path of a driver, such as rocblas-bench.
  std::function<bool(std::span<const std::string>)> names_program;
  std::function<bool(std::string_view)> is_verb;
  /// Whether it is the first word of what a library logs before a driver's command.
  std::function<bool(std::string_view)> starts_log_line;
};

struct PastedLine {
  std::int64_t number = 0;  ///< Of its first line, from 1.
  std::string text;         ///< Without its prompt, its markup and its comment.
  bool has_prompt = false;
  bool is_wrapped = false;  ///< It was put together from several lines that had no backslash.
  /// The next line may be the end of its last value, or may be a program's output.
  bool may_be_cut = false;
};

/// Those that have any words.
std::vector<PastedLine> pasted_lines(std::string_view text, const CommandSyntax& syntax);

}  // namespace warpsmith
