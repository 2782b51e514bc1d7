// Shows how far a long job has come, on standard error.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/stopwatch.hpp"

namespace warpsmith {

/// Whether `fd` is a terminal that takes escape codes.
bool is_terminal(int fd);
/// Whether it is one, and `NO_COLOR` is not set.
bool takes_colour(int fd);
/// The columns that output to `fd` should fit in: `COLUMNS`, or else a terminal's own. 0 for any number.
std::size_t output_width(int fd);

/// A bar that redraws itself on a terminal and is gone at the end; elsewhere, a plain line for each update.
class Progress {
 public:
  explicit Progress(std::int64_t total, int fd = 2);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// `done` items are finished, and the one that `label` names is next. With all done, the bar is removed.
  void update(std::int64_t done, std::string_view label);
  /// Prints a line that stays, above the bar.
  void note(std::string_view line);

 private:
  void redraw(const std::string& above) const;

  std::int64_t total_;
  int fd_;
  bool is_terminal_;
  std::string bar_;
  Stopwatch elapsed_;
};

}  // namespace warpsmith
