#include "report/sweep/progress.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/files/files.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "report/table.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t bar_width = 24;

std::size_t terminal_width(int fd) {
  winsize size{};
  return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 4 ? size.ws_col : 80;
}

}  // namespace

bool is_terminal(int fd) { return isatty(fd) == 1 && environment("TERM") != "dumb"; }
bool takes_colour(int fd) { return is_terminal(fd) && environment("NO_COLOR").empty(); }

std::size_t output_width(int fd) {
  if (const std::int64_t columns = parse_integer(environment("COLUMNS")).value_or(0); columns > 0)
    return static_cast<std::size_t>(columns);
  return isatty(fd) == 1 ? terminal_width(fd) : 0;
}

Progress::Progress(std::int64_t total, int fd) : total_(total), fd_(fd), is_terminal_(is_terminal(fd)) {}

Progress::~Progress() {
  if (!bar_.empty()) write_all(fd_, "\r\x1b[K");
}

void Progress::update(std::int64_t done, std::string_view label) {
  done = std::max<std::int64_t>(done, 0);
  if (done >= total_) {
    bar_.clear();
    redraw("");
    return;
  }
  if (!is_terminal_) {
    redraw(fmt::format("[{}/{}] {}\n", done + 1, total_, printable(label)));
    return;
  }
  std::string left;
  if (done > 0) {
    const long seconds =
        std::lround(elapsed_.seconds() / static_cast<double>(done) * static_cast<double>(total_ - done));
    left = fmt::format("  {}:{:02} left", seconds / 60, seconds % 60);
  }
  const std::string filled(static_cast<std::size_t>(bar_width * done / total_), '#');
  const std::string line = fmt::format("[{:.<{}}] {}/{}{}  {}", filled, bar_width, done, total_, left, label);
  // A line that wrapped could not be redrawn.
  bar_ = render_line({excerpt(line, terminal_width(fd_) - 1), Tone::faint}, Format::text, takes_colour(fd_));
  redraw("");
}

void Progress::note(std::string_view line) { redraw(printable(line) + '\n'); }

void Progress::redraw(const std::string& above) const {
  write_all(fd_, is_terminal_ ? "\r\x1b[K" + above + bar_ : above);
}

}  // namespace warpsmith
