#include "cli/command.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <set>

#include "base/build_id.hpp"
#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "cli/other_tools.hpp"

namespace warpsmith::cli {
namespace {

struct Registration {
  const char* summary;
  Action (*declare)(Options&);
};

std::map<std::string, Registration>& registry() {
  static std::map<std::string, Registration> commands;
  return commands;
}

/// CLI11 wants the words reversed, and would read "-o=FILE" as the file "=FILE".
std::vector<std::string> words_for_parser(const std::vector<std::string>& words) {
  std::vector<std::string> prepared;
  for (const std::string& word : words) {
    if (word.size() > 3 && word[0] == '-' && word[1] != '-' && word[2] == '=') {
      prepared.push_back(word.substr(0, 2));
      prepared.push_back(word.substr(3));
    } else {
      prepared.push_back(word);
    }
  }
  std::ranges::reverse(prepared);
  return prepared;
}

bool has_option(const CLI::App& command, const std::string& name) {
  return command.get_option_no_throw(name) != nullptr;
}

/// CLI11's own message has the words backwards. A bare word most likely lacks its "--".
std::string unexpected(const CLI::App& app, const std::string& name, bool takes_trailing) {
  const std::vector<std::string> extras = app.remaining(true);
  std::string text = fmt::format("'{}' was not expected", excerpt(join(extras, " "), 200));
  if (extras.empty() || extras.front().starts_with('-')) return text;
  const CLI::App& command = *app.get_subcommand(name);
  if (has_option(command, "--cmd")) return text + "; the program goes after --";
  if (has_option(command, "--variant")) return text + "; an edited kernel goes after --variant";
  return takes_trailing
             ? text + "; a list goes after -c, a problem after --, and commas join an option's values"
             : text;
}

/// A problem's reader would pass over such an option, or take it for a feature that no kernel has.
void require_no_option(const CLI::App& command, const std::vector<std::string>& problem) {
  // The command lines of rocBLAS, hipBLASLt, MIOpen and rocMLIR have options of these names too.
  std::set<std::string> theirs{"--operation", "--arch", "--layout"};
  if (std::ranges::any_of(problem, [](const std::string& word) { return contains(word, "-bench"); }))
    theirs.insert("--device");
  for (auto word = problem.begin(); word != problem.end(); ++word) {
    const std::string name = word->substr(0, word->find('='));
    const bool is_misplaced =
        name == "-o" ? word + 1 == problem.end() || !parse_integer(word[1])
                     : name.starts_with("--") && !theirs.contains(name) && has_option(command, name);
    if (is_misplaced)
      fail(ErrorKind::bad_input, "{} is among the problem's words; options go before --", name);
  }
}

/// Allocates nothing.
int out_of_memory() {
  std::fputs("warpsmith: out of memory; raise the limit of the shell or the job, or give less input\n",
             stderr);
  return 3;
}

int parse_and_run(std::vector<std::string> words) {
  const auto dashes = std::ranges::find(words, "--");
  const std::vector<std::string> trailing(dashes == words.end() ? dashes : dashes + 1, words.end());
  words = in_our_words({words.begin(), dashes});
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }

  CLI::App app("Warpsmith: a workbench for GPU kernel performance.", "warpsmith");
  app.set_version_flag("--version", fmt::format("warpsmith {}", build_id()));
  app.require_subcommand(1);
  app.get_formatter()->column_width(32);
  app.footer("Exit codes: 0 fine; 1 a finding; 2 bad input or usage; 3 something missing from the machine.");

  Action action;
  std::vector<std::string>* trailing_target = nullptr;
  for (const auto& [name, registration] : registry()) {
    CLI::App* command = app.add_subcommand(name, registration.summary);
    if (*registration.summary == '\0') command->group("");
    if (words.empty() || words.front() != name) continue;
    Options options(*command);
    action = registration.declare(options);
    trailing_target = options.trailing_target();
  }
  if (!action && !words.empty() && !words.front().starts_with('-')) {
    fail(ErrorKind::bad_input, "there is no command '{}'; 'warpsmith --help' lists them", words.front());
  }

  try {
    app.parse(words_for_parser(words));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    if (words.empty()) std::fputs(app.help().c_str(), stderr);
    const bool has_extras = action && dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr;
    fail(ErrorKind::bad_input, "{}; see 'warpsmith {}--help'",
         has_extras ? unexpected(app, words.front(), trailing_target != nullptr) : error.what(),
         action ? words.front() + " " : "");
  }
  if (trailing_target != nullptr) {
    const CLI::App& command = *app.get_subcommand(words.front());
    if (!has_option(command, "--cmd")) require_no_option(command, trailing);
    *trailing_target = trailing;
  } else if (!trailing.empty()) {
    fail(ErrorKind::bad_input, "'{}' takes nothing after --", words.front());
  }
  return action();
}

}  // namespace

void Options::flag(const std::string& names, bool& target, const std::string& help) {
  app_->add_flag(names, target, help)->group(group_);
}

void Options::option(const std::string& names, const std::string& value, std::string& target,
                     const std::string& help) {
  app_->add_option(names, target, help)->type_name(value)->group(group_);
}

void Options::option(const std::string& names, const std::string& value, std::vector<std::string>& target,
                     const std::string& help) {
  app_->add_option(names, target, help)->type_name(value)->group(group_);
}

void Options::repeated(const std::string& names, const std::string& value, std::vector<std::string>& target,
                       const std::string& help) {
  app_->add_option(names, target, help)->type_name(value)->group(group_)->allow_extra_args(false);
}

void Options::list(const std::string& names, const std::string& value, std::vector<std::string>& target,
                   const std::string& help) {
  app_->add_option(names, target, help)
      ->option_text(value + ",...")
      ->group(group_)
      ->delimiter(',')
      ->allow_extra_args(false);
}

void Options::integer(const std::string& names, const std::string& value, std::optional<std::int64_t>& target,
                      std::int64_t minimum, const std::string& help) {
  const auto store = [&target, names, minimum](const std::string& text) {
    target = parse_integer(text);
    if (!target || *target < minimum) {
      fail(ErrorKind::bad_input, "{} takes a whole number of at least {}, not '{}'", names, minimum, text);
    }
  };
  app_->add_option_function<std::string>(names, store, help)->type_name(value)->group(group_);
}

void Options::real(const std::string& names, const std::string& value, std::optional<double>& target,
                   double minimum, const std::string& help) {
  const auto store = [&target, names, minimum](const std::string& text) {
    target = parse_real(text);
    if (!target || !std::isfinite(*target) || *target < minimum) {
      fail(ErrorKind::bad_input, "{} takes a number of at least {}, not '{}'", names, minimum, text);
    }
  };
  app_->add_option_function<std::string>(names, store, help)->type_name(value)->group(group_);
}

void Options::trailing(const std::string& value, std::vector<std::string>& target) {
  trailing_ = &target;
  app_->description(fmt::format("{}\nAfter the options: -- {}", app_->get_description(), value));
}

void Options::footer(const std::string& text) { app_->footer(text); }

Command::Command(const char* name, const char* summary, Action (*declare)(Options&)) noexcept {
  registry().emplace(name, Registration{summary, declare});
}

int run(int argc, char** argv) {
  // The JSON library allocates as it frees a value, which can fail where nothing may be thrown.
  static const std::terminate_handler usual = std::set_terminate([] {
    try {
      if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
    } catch (const std::bad_alloc&) {
      std::_Exit(out_of_memory());
    } catch (...) {
      usual();
    }
    usual();
  });
  try {
    return parse_and_run({argv + 1, argv + argc});
  } catch (const Error& error) {
    warn(error.what());
    return error.exit_code();
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::exception& error) {
    warn(error.what());
    return 1;
  }
}

void warn(const std::string& message) {
  std::string text = "warpsmith: ";
  for (const std::string_view line : split(message, '\n')) text += printable(line) + "\n";
  std::fputs(text.c_str(), stderr);
}

}  // namespace warpsmith::cli
