// The options `--format` and `-o`, and the writing of a command's result.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "report/format.hpp"

namespace warpsmith {
struct Omissions;
}

namespace warpsmith::cli {

/// Writes to standard output. A failed write throws.
void print(std::string_view text);

/// 0 if the work is complete. Otherwise it says on standard error what is missing, and gives 1.
int exit_code_for(const Omissions& omissions);

/// Throws `bad_input` if two options name one file, which need not exist. An empty name is no file.
void require_different_files(std::string_view first_option, const std::string& first,
                             std::string_view second_option, const std::string& second);

/// The parser writes into this object, so it stays where it is made. Ask it nothing before the parse.
class Output {
 public:
  /// The first of `allowed` is the default.
  Output(Options& options, std::vector<Format> allowed);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  /// Declares `--json`, another spelling of `--format json`.
  void add_json_flag(Options& options);

  /// Throws `bad_input` for a format that the command lacks.
  Format format() const;
  bool colour() const;
  /// Empty for standard output.
  const std::string& path() const;

  /// Whether `-o` was given, if only as `-`.
  bool is_named() const { return !requested_path_.empty(); }

  /// Changes the defaults. `path` is used only with `format`, and only without `-o`.
  void default_to(std::string path, Format format);

  /// Writes to `folder`, which is created: under the name that `-o` gave or else `stem`, with the format's
  /// extension.
  void put_in(const std::string& folder, const std::string& stem);

  /// Whether the file has the extension of a database.
  bool names_database() const;

  /// Call before the work. Throws `bad_input` if the format is wrong, or if the file cannot be written, is a
  /// database, or is one of `inputs` or a trace in a folder among them.
  void check(const std::vector<std::string>& inputs = {}) const;

  /// Replaces the file atomically, or prints. A failed write throws.
  void write(std::string_view text) const;

  /// Gives the exit code 1. Where the report went to a file, it first says what was found.
  int finding(std::string_view what) const;

 private:
  std::vector<Format> allowed_;
  std::string requested_format_;
  std::string requested_path_;
  Format default_format_;
  std::string default_path_;
  bool json_ = false;
};

}  // namespace warpsmith::cli
