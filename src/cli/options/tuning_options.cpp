#include "cli/options/tuning_options.hpp"

#include "base/files/paths.hpp"
#include "tuning/tuning_db.hpp"

namespace warpsmith::cli {

TuningOptions::TuningOptions(Options& options) {
  options.option("--tuning-db", "FILE", file_, "Use the winners in this database, not the default one");
  options.flag("--no-tuning", none_, "Use no tuning database");
}

Path TuningOptions::path() const {
  if (file_.empty()) return none_ ? Path() : default_tuning_path();
  if (none_) fail(ErrorKind::bad_input, "give --tuning-db or --no-tuning, not both");
  if (!is_there(file_))
    fail(ErrorKind::bad_input, "there is no tuning database {}; 'warpsmith tune' makes one", file_);
  return file_;
}

const std::string& TuningOptions::file_to_write() const {
  if (none_) fail(ErrorKind::bad_input, "tuning stores its winners; leave out --no-tuning");
  return file_;
}

}  // namespace warpsmith::cli
