#include "report/plot/breakdown_bars.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text/quantities.hpp"
#include "report/plot/axis.hpp"

namespace warpsmith {

Drawing draw_breakdown(const std::vector<DeviceBreakdown>& devices) {
  constexpr double left = 150;
  constexpr double width = 968;
  constexpr double row_height = 36;
  const std::vector<Series> parts{{"kernels", Ink::first},
                                  {"communication alone", Ink::third},
                                  {"copies and fills alone", Ink::good},
                                  {"idle", Ink::bad}};
  Drawing drawing{1120, static_cast<int>(row_height * static_cast<double>(devices.size())) + 30,
                  "The steady state of each device"};
  double y = 0;
  for (const DeviceBreakdown& device : devices) {
    const bool has_clocks = devices.front().host != devices.back().host;
    const std::string trace = has_clocks ? fmt::format("Trace {}, d", device.host + 1) : "D";
    drawing.label(
        {{0, y + 19}, fmt::format("{}evice {}", trace, device.ordinal), Anchor::start, Ink::faint, 12});
    const TimeSplit& split = device.split;
    const std::array times_ns{split.kernels_ns, split.communication_ns, split.copies_ns,
                              split.idle.total_ns()};
    double x = left;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const double share = times_ns.at(i) / std::max(split.wall_ns(), 1.0);
      if (share <= 0) continue;
      const std::string percent = fmt::format("{:.0f}%", 100 * share);
      drawing.box({{x, y},
                   {x + share * width, y + 28},
                   parts[i].ink,
                   parts[i].name + ": " + format_duration(times_ns.at(i))});
      for (const std::string& text : {parts[i].name + " " + percent, percent}) {
        if (text_width(text, 12) + 8 > share * width) continue;
        drawing.label({{x + share * width / 2, y + 18}, text, Anchor::middle, Ink::paper, 12});
        break;
      }
      x += share * width;
    }
    y += row_height;
  }
  draw_key(drawing, {left, y + 16}, parts);
  return drawing;
}

}  // namespace warpsmith
