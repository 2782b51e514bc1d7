#include "cli/output.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files/files.hpp"
#include "base/files/paths.hpp"
#include "base/text/strings.hpp"
#include "report/sweep/progress.hpp"
#include "results/omissions.hpp"
#include "trace/read.hpp"

namespace warpsmith::cli {
namespace {

bool has_extension(const Path& file, std::initializer_list<std::string_view> extensions) {
  return std::ranges::count(extensions, to_lower(file.extension().native())) > 0;
}

/// Any other file there, such as an earlier report, may be replaced.
bool is_trace_in_folder(const Path& file, const Path& folder) {
  if (!is_file(file) || !is_folder(folder) || !is_inside(canonical(file), canonical(folder))) return false;
  try {
    read_traces({file});
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Output::Output(Options& options, std::vector<Format> allowed)
    : allowed_(std::move(allowed)), default_format_(allowed_.at(0)) {
  options.option("--format", "FORMAT", requested_format_, "One of " + format_names(allowed_));
  options.option("-o,--output", "FILE", requested_path_,
                 "Write to a file, whose extension implies the format");
}

void Output::add_json_flag(Options& options) { options.flag("--json", json_, "The same as --format json"); }

Format Output::format() const {
  return choose_format(json_ ? "json" : requested_format_, requested_path_, allowed_, default_format_);
}

bool Output::colour() const { return path().empty() && takes_colour(STDOUT_FILENO); }

const std::string& Output::path() const {
  static const std::string standard_output;
  if (requested_path_ == "-") return standard_output;
  return requested_path_.empty() && format() == default_format_ ? default_path_ : requested_path_;
}

void Output::default_to(std::string path, Format format) {
  default_path_ = std::move(path);
  default_format_ = format;
}

void Output::put_in(const std::string& folder, const std::string& stem) {
  if (requested_path_ == "-" || Path(requested_path_).is_absolute()) {
    fail(ErrorKind::bad_input, "with -d, -o takes a name within that folder");
  }
  const Format chosen = format();
  const std::string extension = "." + std::string(chosen == Format::text       ? "txt"
                                                  : chosen == Format::markdown ? "md"
                                                                               : name(chosen));
  Path file = Path(folder) / (requested_path_.empty() ? stem : requested_path_);
  if (file.extension() != extension) file += extension;
  make_writable_folder(folder);
  requested_path_ = file;
}

bool Output::names_database() const { return has_extension(path(), {".sqlite", ".db"}); }

void Output::check(const std::vector<std::string>& inputs) const {
  const Format chosen = format();
  if (path().empty()) return;
  require_replaceable(path(), inputs);
  const bool is_implied = requested_format_.empty() && !json_;
  if (is_implied && (names_database() || has_extension(path(), {".wstrace"}))) {
    fail(ErrorKind::bad_input,
         "-o writes a report here, and {} names a database; a run is kept with --store, and winners with "
         "--tuning-db",
         path());
  }
  for (const std::string& input : inputs) {
    if (is_trace_in_folder(path(), input))
      fail(ErrorKind::bad_input, "the output would replace a trace in the input {}; choose another name",
           input);
  }
  if (is_implied && chosen == Format::text && !format_of_file(path()) &&
      !has_extension(path(), {"", ".log", ".out"}))
    warn(fmt::format("the extension of {} names no format, so it gets text; --format chooses another",
                     path()));
}

void Output::write(std::string_view text) const {
  if (path().empty()) return print(text);
  write_file_atomically(path(), text);
}

int Output::finding(std::string_view what) const {
  if (!path().empty()) warn(fmt::format("{}; see {}", what, path()));
  return 1;
}

int exit_code_for(const Omissions& omissions) {
  if (omissions.is_complete()) return 0;
  std::ranges::for_each(summarise(omissions), warn);
  return 1;
}

void require_different_files(std::string_view first_option, const std::string& first,
                             std::string_view second_option, const std::string& second) {
  if (first.empty() || second.empty()) return;
  std::error_code error;
  const Path resolved = weakly_canonical(std::filesystem::absolute(first), error);
  if (!error && resolved == weakly_canonical(std::filesystem::absolute(second), error))
    fail(ErrorKind::bad_input, "{} and {} name the same file; give each its own", first_option,
         second_option);
}

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text))
    fail(ErrorKind::failed, "cannot write to standard output: {}", errno_text());
}

}  // namespace warpsmith::cli
