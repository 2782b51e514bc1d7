// The options that say which tuning database a command reads.
#pragma once

#include <string>

#include "base/files/files.hpp"
#include "cli/command.hpp"

namespace warpsmith::cli {

/// Declares `--tuning-db` and `--no-tuning`.
class TuningOptions {
 public:
  explicit TuningOptions(Options& options);

  bool names_a_file() const { return !file_.empty(); }
  /// Empty for none. The default database need not exist; one that was named must.
  Path path() const;
  /// For a command that stores winners: the file named, which need not exist, or empty for the default.
  const std::string& file_to_write() const;

 private:
  std::string file_;
  bool none_ = false;
};

}  // namespace warpsmith::cli
