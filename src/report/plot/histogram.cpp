#include "report/plot/histogram.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text/quantities.hpp"

namespace warpsmith {
namespace {

constexpr double left = 72;
constexpr double right = 850;
constexpr double top = 104;
constexpr double bars_bottom = 464;
constexpr double panel_left = 884;
constexpr double panel_right = 1096;

std::string percent(double value) {
  return fmt::format("{:.{}f}%", value, value < 1 ? 2 : value < 1000 ? 1 : 0);
}

struct Bar {
  double slot = 0;  ///< Its left edge, in widths of a bar.
  std::int64_t count = 0;
  bool is_slower = false;
  std::string range;
};

/// An outliers' bar stands this many slots clear of the others.
constexpr double gap_slots = 1.5;

std::vector<Bar> bars_of(const Bins& bins, const Distribution& spread) {
  std::vector<Bar> bars;
  const auto edge = [&](std::size_t i) { return bins.start + bins.width * static_cast<double>(i); };
  if (bins.under > 0)
    bars.push_back(
        {-1 - gap_slots, bins.under, true, fmt::format("{} to {:g}%", percent(spread.percents[0]), edge(0))});
  for (std::size_t i = 0; i < bins.counts.size(); ++i) {
    bars.push_back({static_cast<double>(i), bins.counts[i], edge(i) + bins.width / 2 < 100,
                    fmt::format("{:g}% to {:g}%", edge(i), edge(i + 1))});
  }
  if (bins.over > 0) {
    bars.push_back({static_cast<double>(bins.counts.size()) + gap_slots, bins.over, false,
                    fmt::format("{:g}% to {}", edge(bins.counts.size()), percent(spread.percents.back()))});
  }
  return bars;
}

/// Returns the count at the top of the axis.
double draw_count_axis(Drawing& drawing, std::int64_t tallest) {
  const double step = round_step(std::max(static_cast<double>(tallest) / 5, 1.0));
  const double most = static_cast<double>(tallest) * 1.08;
  for (int i = 0; i * step <= most; ++i) {
    const double y = bars_bottom - (bars_bottom - top) * i * step / most;
    drawing.stroke({{left, y}, {right, y}, 1, Ink::grid});
    drawing.label({{left - 8, y + 4}, fmt::format("{:.0f}", i * step), Anchor::end, Ink::faint, 12});
  }
  drawing.label({{left - 8, top - 12}, "Pairs", Anchor::end, Ink::faint, 12});
  return most;
}

void draw_bars(Drawing& drawing, const Distribution& spread) {
  const Bins bins = bins_of(spread);
  const std::vector<Bar> bars = bars_of(bins, spread);
  const std::int64_t tallest = std::ranges::max(bars, {}, &Bar::count).count;
  const double most = draw_count_axis(drawing, tallest);
  const double first = bars.front().slot - 0.3;
  const double slot_width = (right - left) / (bars.back().slot + 1.3 - first);
  const auto x_of = [&](double slot) { return left + (slot - first) * slot_width; };

  const double even_slot = std::round((100 - bins.start) / bins.width);
  drawing.stroke({{x_of(even_slot), top - 6}, {x_of(even_slot), bars_bottom}, 1.5, Ink::text});
  const double room = text_width("← slower", 12) + 8;
  if (x_of(even_slot) - room > left)
    drawing.label({{x_of(even_slot) - 8, top - 12}, "← slower", Anchor::end, Ink::bad, 12});
  if (x_of(even_slot) + room < panel_left)
    drawing.label({{x_of(even_slot) + 8, top - 12}, "faster →", Anchor::start, Ink::good, 12});
  const double size = std::min(12.0, std::floor((slot_width - 1) / text_width(std::to_string(tallest), 1)));
  for (const Bar& bar : bars) {
    if (bar.count == 0) continue;
    const double y = bars_bottom - std::max((bars_bottom - top) * static_cast<double>(bar.count) / most, 2.0);
    drawing.box({{x_of(bar.slot) + 1, y},
                 {x_of(bar.slot + 1) - 1, bars_bottom},
                 bar.is_slower ? Ink::bad : Ink::good,
                 bar.range + ": " + counted(bar.count, "pair")});
    drawing.label(
        {{x_of(bar.slot + 0.5), y - 5}, std::to_string(bar.count), Anchor::middle, Ink::text, size});
  }

  drawing.stroke({{left, bars_bottom}, {right, bars_bottom}, 1, Ink::faint});
  const auto tick = [&](double slot, const std::string& text) {
    drawing.label({{x_of(slot), bars_bottom + 19}, text, Anchor::middle, Ink::faint, 12});
  };
  const auto slots = static_cast<int>(bins.counts.size());
  const double end = bins.start + bins.width * slots;
  const double widest = text_width(fmt::format("{:g}", end - bins.width) + "00", 12);
  const auto every = static_cast<int>(round_step(std::max(widest / slot_width, 1.0)));
  for (int slot = static_cast<int>(even_slot) % every; slot <= slots; slot += every) {
    drawing.stroke({{x_of(slot), bars_bottom}, {x_of(slot), bars_bottom + 4}, 1, Ink::faint});
    tick(slot, fmt::format("{:g}", bins.start + bins.width * slot));
  }
  if (bins.under > 0) tick(bars.front().slot + 0.5, fmt::format("<{:g}", bins.start));
  if (bins.over > 0) tick(bars.back().slot + 0.5, fmt::format("≥{:g}", end));
}

void draw_statistics(Drawing& drawing, const Distribution& spread) {
  double y = top + 6;
  for (const auto& [title, value] : spread_lines(spread)) {
    drawing.label({{panel_left, y}, title, Anchor::start, Ink::faint});
    drawing.label({{panel_right, y}, value, Anchor::end});
    drawing.stroke({{panel_left, y + 11}, {panel_right, y + 11}, 1, Ink::grid});
    y += 31;
  }
}

}  // namespace

Bins bins_of(const Distribution& spread) {
  const std::vector<double>& values = spread.percents;
  // Quartiles that are not interpolated, so that an outlier among a few values cannot stretch them.
  const double lower = values[(values.size() + 1) / 4];
  const double upper = values[values.size() - 1 - (values.size() + 1) / 4];
  const double reach = std::max(4 * (upper - lower), 10.0);
  const double low = std::min(*std::ranges::lower_bound(values, lower - reach), 99.0);
  const double high = std::max(*(std::ranges::upper_bound(values, upper + reach) - 1), 101.0);
  // Long counts need wide bars.
  const double most_bars = values.size() < 1000 ? 32 : values.size() < 20000 ? 24 : 19;
  Bins bins{.width = round_step(std::max((high - low) / most_bars, values.size() < 50 ? 0.5 : 0.1))};
  const auto slot_of = [&](double value) { return std::floor((value - 100) / bins.width); };
  const double first = slot_of(low);
  const double last = slot_of(high);
  bins.start = 100 + first * bins.width;
  bins.counts.resize(static_cast<std::size_t>(last - first + 1));
  for (const double value : values) {
    const double slot = slot_of(value);
    ++(slot < first  ? bins.under
       : slot > last ? bins.over
                     : bins.counts[static_cast<std::size_t>(slot - first)]);
  }
  return bins;
}

std::vector<std::pair<std::string, std::string>> spread_lines(const Distribution& spread) {
  const auto count = std::ssize(spread.percents);
  std::vector<std::pair<std::string, std::string>> lines{
      {"Pairs", std::to_string(count)},
      {"Geometric mean", percent(spread.geometric_mean)},
      {"Mean", percent(spread.mean)},
      {"Standard deviation", count > 1 ? percent(spread.standard_deviation) : "-"},
      {"Minimum", percent(spread.percents.front())},
      {"Lower quartile", percent(spread.lower_quartile)},
      {"Median", percent(spread.median)},
      {"Upper quartile", percent(spread.upper_quartile)},
      {"Maximum", percent(spread.percents.back())},
      {"Below 100%", std::to_string(spread.below)},
      {"Above 100%", std::to_string(spread.above)}};
  if (const auto even = count - spread.below - spread.above)
    lines.emplace_back("At 100%", std::to_string(even));
  return lines;
}

Drawing draw_histogram(const Comparison& comparison) {
  const Distribution& spread = *comparison.spread;
  const std::string& kernel = comparison.settings.kernel;
  const std::string subject = kernel.empty() ? "The candidate" : fitted(kernel, 18, 620);
  Drawing drawing{
      1120, 524,
      fmt::format("{} runs at {} of the baseline's speed", subject, percent(spread.geometric_mean))};
  drawing.label({{24, 34}, drawing.title, Anchor::start, Ink::text, 18});
  drawing.label({{24, 57},
                 fmt::format("{} against {} ({})", fitted(comparison.candidate_name, 13, 430),
                             fitted(comparison.baseline_name, 13, 430), comparison.format),
                 Anchor::start,
                 Ink::faint});
  draw_bars(drawing, spread);
  drawing.label({{(left + right) / 2, bars_bottom + 44},
                 fmt::format("Candidate's speed{}, in percent of the baseline's",
                             comparison.settings.relative_to_vendor ? " relative to the vendor" : ""),
                 Anchor::middle,
                 Ink::faint});
  draw_statistics(drawing, spread);
  return drawing;
}

}  // namespace warpsmith
