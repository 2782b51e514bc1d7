#include "problem/pasted_lines.hpp"

#include <algorithm>
#include <utility>

#include "base/text/strings.hpp"
#include "problem/flags.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t narrowest_terminal = 20;
constexpr int most_wrapped_lines = 64;

/// The length of "root@box:/opt# ", "[me@box build]$ ", "bash-5.2# " or "$ "; 0 if there is no prompt. A
/// lone "# " is a comment.
std::size_t prompt_length(std::string_view line) {
  const std::size_t mark = line.find_first_of("#$%");
  if (mark == std::string_view::npos || line.substr(mark + 1, 1) != " ") return 0;
  const std::string_view before = line.substr(0, mark);
  if (contains(before, " -") || before.starts_with('-')) return 0;
  const bool names_shell = contains(before, "@") || contains(before, "sh-") || contains(before, "~");
  if (line[mark] == '#') return names_shell && !before.ends_with(' ') ? mark + 2 : 0;
  return names_shell || before.empty() || before.ends_with(") ") ? mark + 2 : 0;
}

/// The spans between backticks that have flags enough for a problem; the whole line if none has.
std::vector<std::string_view> code_spans(std::string_view line) {
  std::vector<std::string_view> spans;
  if (contains(line, "`") && !line.starts_with('#')) {
    for (const std::string_view span : split(line, '`')) {
      if (std::ranges::count_if(split_words(span), is_flag) >= 3) spans.push_back(span);
    }
  }
  return spans.empty() ? std::vector{line} : spans;
}

/// Without the marks of a quotation or of a list's item.
std::string_view without_markup(std::string_view line) {
  for (line = trim(line); line.size() > 2 && line[1] == ' ' && contains(">*-", line.substr(0, 1));)
    line = trim(line.substr(2));
  return line;
}

/// The last word of each is left out, since it may be only the start of a flag. With `may_repeat`, a flag
/// that has the same value in both is not counted.
bool share_a_flag(std::span<const std::string> first, std::span<const std::string> second, bool may_repeat) {
  const std::span whole = first.first(first.size() - 1);
  // A problem has few flags, so the first ones show it.
  for (std::size_t i = 0; i < std::min<std::size_t>(second.size() - 1, 64); ++i) {
    const auto same = is_flag(second[i]) ? std::ranges::find(whole, second[i]) : whole.end();
    if (same == whole.end()) continue;
    const std::string& value = first[same - whole.begin() + 1];
    const bool may_be_equal =
        &value == &first.back() ? second[i + 1].starts_with(value) : second[i + 1] == value;
    if (!may_repeat || !may_be_equal) return true;
  }
  return false;
}

bool is_dashes(std::string_view word) { return word.find_first_not_of('-') == std::string_view::npos; }

struct Command : PastedLine {
  std::vector<std::string> words;
  bool is_closed = false;  ///< A comment or a redirection follows it, so its end was not cut off.
};

class Unwrapper {
 public:
  Unwrapper(const CommandSyntax& syntax, std::size_t widest) : syntax_(syntax), widest_(widest) {}

  /// Adds `next` to `command` if it is the rest of it. `above` is the line between them, as it was written.
  bool absorb(Command& command, std::string_view above, const Command& next) const {
    if (command.words.empty() || command.is_closed || next.words.empty() || next.has_prompt) return false;
    if (is_bare_log_prefix(command.words)) return absorb_after_prefix(command, above, next);
    if (!may_continue(command, next)) return false;
    const auto first_flag = std::ranges::find_if(next.words, is_flag) - next.words.begin();
    if (first_flag > 2) return false;

    Joined joined = join_lines(command, above, next, first_flag);
    const bool is_whole =
        syntax_.reading(command.words) != LineReading::unreadable && !is_dashes(command.words.back());
    // A blank at either end of a line is often lost when it is copied.
    const bool fills_terminal = above.size() + 2 >= widest_ && widest_ >= narrowest_terminal;
    const bool runs = joined.reading == LineReading::runnable;
    bool belongs = false;
    if (first_flag == 0) {
      const LineReading alone = syntax_.reading(next.words);
      belongs = runs || alone == LineReading::unreadable ||
                (!is_whole && joined.reading != LineReading::unreadable) ||
                (fills_terminal && (command.is_wrapped || (!is_whole && alone != LineReading::runnable)));
    } else if (first_flag < std::ssize(next.words)) {
      belongs = runs || fills_terminal || command.is_wrapped || !is_whole;
    } else if (joined.reading != LineReading::unreadable) {
      const bool ends_in_flag = is_flag(command.words.back());
      belongs =
          !is_whole || (ends_in_flag && runs) || (fills_terminal && (command.is_wrapped || ends_in_flag));
      command.may_be_cut = !belongs && fills_terminal &&
                           next.text.find_first_of("0123456789_") != std::string::npos &&
                           (runs || parse_real(next.text));
    }
    if (!belongs) return false;
    command.text = std::move(joined.text);
    command.words = std::move(joined.words);
    return command.is_wrapped = true;
  }

 private:
  struct Joined {
    std::string text;
    std::vector<std::string> words;
    LineReading reading;
  };

  bool is_bare_log_prefix(std::span<const std::string> words) const {
    return syntax_.starts_log_line(words.front()) && !syntax_.names_program(words) &&
           std::ranges::none_of(words, is_flag);
  }

  /// What a library logs before a command can give its direction, or say that it was only a search.
  bool absorb_after_prefix(Command& prefix, std::string_view above, const Command& next) const {
    const bool is_word_whole = above.ends_with(' ') || above.ends_with(':') || above.ends_with(']');
    std::string text = prefix.text + (is_word_whole ? " " : "") + next.text;
    std::vector<std::string> words = split_words(text);
    const bool ends_the_word = !is_word_whole && next.words.front().ends_with(':');
    if (syntax_.starts_log_line(next.words.front()) || !(ends_the_word || syntax_.names_program(words)))
      return false;
    prefix.text = std::move(text);
    prefix.words = std::move(words);
    return prefix.is_wrapped = true;
  }

  bool may_continue(const Command& command, const Command& next) const {
    const bool names_program = syntax_.names_program(command.words);
    if (syntax_.names_program(next.words) || share_a_flag(command.words, next.words, names_program))
      return false;
    // A verb can also be a flag's value, as in "-m conv", or follow the program's name.
    if (syntax_.is_verb(next.words.front())) {
      const std::span last = std::span(command.words).last(1);
      const bool lacks_value = is_flag(last[0]) && syntax_.reading(command.words) == LineReading::unreadable;
      if (!lacks_value && !syntax_.names_program(last)) return false;
    }
    return names_program || is_flag(command.words.front()) || syntax_.is_verb(command.words.front());
  }

  /// `bare_words` come before the first flag of `next`. A flag has at most one value, so their number mostly
  /// shows whether the line's end cut a word.
  Joined join_lines(const Command& command, std::string_view above, const Command& next,
                    std::ptrdiff_t bare_words) const {
    const auto joined_by = [&](const char* gap) {
      Joined joined{command.text + gap + next.text, {}, {}};
      joined.words = split_words(joined.text);
      joined.reading = syntax_.reading(joined.words);
      return joined;
    };
    const std::string& last = command.words.back();
    if (above.ends_with(' ') || syntax_.is_verb(next.words.front())) return joined_by(" ");
    if (is_dashes(last) || bare_words > (is_flag(last) ? 1 : 0)) return joined_by("");
    Joined apart = joined_by(" ");
    if (bare_words == 0 || apart.reading == LineReading::runnable) return apart;
    // The one word is a value, or the end of a flag that takes none.
    Joined together = joined_by("");
    return together.reading == LineReading::runnable ? together : apart;
  }

  const CommandSyntax& syntax_;
  std::size_t widest_;
};

}  // namespace

std::vector<PastedLine> pasted_lines(std::string_view text, const CommandSyntax& syntax) {
  const std::vector<std::string_view> lines = split(text, '\n');
  const Unwrapper unwrapper(syntax, std::ranges::max(lines, {}, &std::string_view::size).size());
  std::vector<PastedLine> found;
  const auto finish = [&](Command command) {
    if (!command.words.empty()) found.push_back(std::move(static_cast<PastedLine&>(command)));
  };
  Command last;
  int lines_of_last = 0;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view above = i > 0 ? lines[i - 1] : "";
    const std::string_view line = without_markup(lines[i]);
    const std::size_t prompt = prompt_length(line);
    for (const std::string_view span : code_spans(line.substr(prompt))) {
      Command own{{static_cast<std::int64_t>(i + 1), std::string(trim(without_comment(span)))}, {}};
      while (own.text.ends_with('\\')) {
        own.text.back() = ' ';
        if (i + 1 < lines.size()) own.text += without_markup(without_comment(lines[++i]));
      }
      own.words = split_words(own.text);
      own.has_prompt = prompt > 0;
      own.is_closed = without_comment(span).size() < span.size() ||
                      std::ranges::any_of(split(own.text, ' '), is_redirection);
      if (++lines_of_last < most_wrapped_lines && unwrapper.absorb(last, above, own)) {
        last.is_closed = own.is_closed;
        continue;
      }
      finish(std::exchange(last, std::move(own)));
      lines_of_last = 0;
    }
  }
  finish(std::move(last));
  return found;
}

}  // namespace warpsmith
