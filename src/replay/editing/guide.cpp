// A reproducer's README and Makefile.

#include "base/error.hpp"
#include "base/files/installation.hpp"
#include "base/gpu/kernel_name.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "replay/editing/recipe.hpp"
#include "replay/source.hpp"

namespace warpsmith {
namespace {

/// One word for the shell, inside a recipe.
std::string recipe_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) {
    if (c == '\'') {
      word += "'\\''";
    } else if (c == '$') {
      word += "$$";
    } else {
      word += c == '\n' ? '?' : c;
    }
  }
  return word + "'";
}

/// An indented block, in which Markdown gives no character a meaning.
std::string literal_block(std::string_view text) {
  std::string block;
  for (const std::string_view line : split(text, '\n')) block += "    " + printable(line) + "\n";
  return block;
}

std::string makefile(const SourceCopy& source) {
  const bool has_source = !source.file.empty();
  const std::string copy = has_source ? recipe_word(source.file.string()) : "";
  const std::string edited =
      has_source
          ? fmt::format("diff -r {} {} >/dev/null 2>&1 || set -- --variant \"$${{VARIANT:-$$copy}}\"; ",
                        pristine_folder_name, copy_folder_name)
          : "";
  return fmt::format(
      R"make(# make run | validate | recompile [VARIANT=file] [ARGS='more options'] [WARPSMITH=program]
export VARIANT WARPSMITH

# Finds the program, and leaves the variant's options in "$@".
define prepare
warpsmith=$${{WARPSMITH:-$$(command -v warpsmith || printf %s {})}}; \
command -v "$$warpsmith" >/dev/null || {{ echo 'put warpsmith on the PATH, or set WARPSMITH' >&2; exit 3; }}; \
copy={}; set --; [ -z "$$VARIANT" ] || set -- --variant "$$VARIANT"
endef

.PHONY: run validate recompile

run:
	@$(prepare); {}"$$warpsmith" replay . "$$@" $(ARGS)

validate:
	@$(prepare); {}"$$warpsmith" validate . "$$@" $(ARGS)

recompile:
	@$(prepare); "$$warpsmith" recompile . "$$@" $(ARGS)
)make",
      recipe_word(command_path().string()), copy, edited,
      has_source ? "set -- --variant \"$${VARIANT:-$$copy}\"; " : "");
}

std::string describe_arguments(const Reproducer& reproducer) {
  std::string text;
  for (std::size_t index = 0; index < reproducer.arguments.size(); ++index) {
    const CapturedArgument& argument = reproducer.arguments[index];
    if (argument.type.empty()) continue;
    text += printable(fmt::format("argument {}: {} {}", index, argument.type, argument.name));
    if (argument.bytes > 0 && argument.kind != CapturedArgument::Kind::value) {
      text += fmt::format(", {}{}", format_bytes(static_cast<double>(argument.bytes)),
                          argument.kind == CapturedArgument::Kind::local ? " local" : "");
    }
    text += "\n";
  }
  return text;
}

std::string readme(const Reproducer& reproducer, const SourceCopy& source) {
  const std::string launch =
      fmt::format("{}\nlaunch {} on {} ({})\n{}\n{}", printable(demangle(reproducer.symbol)),
                  reproducer.dispatch, printable(reproducer.device_name), printable(reproducer.arch),
                  describe(reproducer.shape), describe_arguments(reproducer));
  std::string text = "# One kernel launch, extracted by Warpsmith\n\n" + literal_block(trim(launch));
  if (source.file.empty()) {
    text += R"(
This folder has no source for the kernel. It still replays, and takes a variant of your own, as source or compiled.

| Command | Does |
|---|---|
| `make run` | Times the launch |
| `make validate` | Checks a replay against what the program computed |
| `make recompile VARIANT=file` | Builds a variant into `build/` |
)";
  } else {
    text += "\nEdit the kernel in\n\n" + literal_block(source.file.string());
    text += source.file.extension() == ".py" ? "\nIts constants and options are in `src/pinned.py`"
                                             : "\nIts compiler flags are in `src/flags.txt`";
    text += R"(, and `diff -r .original src` shows your edits.

| Command | Does |
|---|---|
| `make recompile` | Builds the copy into `build/`, and shows the compiler's errors |
| `make validate` | Checks the copy's results against what the program computed |
| `make run` | Times the launch; once you have edited the copy, that too, beside it |
)";
  }
  if (!source.note.empty()) text += "\nNote:\n\n" + literal_block(source.note);
  return text + R"(
`VARIANT=file` picks another variant, and `ARGS='--grid 64 --block 128'` passes options on. A variant keeps the
kernel's name and parameters. To run one inside the untouched program:

    warpsmith swap THIS_FOLDER --variant FILE -- PROGRAM...

The folder can be moved. `capture/` holds the program's kernel and memory, and is checksummed: leave it as it is.
)";
}

}  // namespace

void write_guide(const Path& folder, const Reproducer& reproducer, const SourceCopy& source) {
  write_file_atomically(folder / "README.md", readme(reproducer, source));
  write_file_atomically(folder / "Makefile", makefile(source));
}

}  // namespace warpsmith
