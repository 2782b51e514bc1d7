#include "report/plot/results_plots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "base/error.hpp"
#include "base/text/quantities.hpp"
#include "base/text/strings.hpp"
#include "report/plot/axis.hpp"

namespace warpsmith {
namespace {

constexpr int plot_width = 1120;

struct Dot {
  double value = 0;
  Ink ink = Ink::text;
  std::string hint;
};

struct Strip {
  std::string title;
  double centre = 0;
  std::string centre_text;
  std::vector<Dot> dots;
};

/// Rows of dots on one logarithmic axis, which takes in `anchor`.
Drawing draw_strips(const std::vector<Strip>& strips, const std::string& title, double anchor,
                    const std::function<std::string(double)>& tick_text) {
  constexpr double row_height = 44;
  const double bottom = 6 + row_height * static_cast<double>(strips.size());
  Drawing drawing{plot_width, static_cast<int>(bottom) + 76, title};
  LogAxis axis{anchor, anchor, 0, plot_width - 110};
  for (const Strip& strip : strips) {
    axis.from = std::max(axis.from, std::min(text_width(strip.title, 13), 260.0) + 24);
    axis.low = std::min(axis.low, std::ranges::min(strip.dots, {}, &Dot::value).value);
    axis.high = std::max(axis.high, std::ranges::max(strip.dots, {}, &Dot::value).value);
  }
  const double margin = std::max(std::pow(axis.high / axis.low, 0.05), 1.02);
  axis.low /= margin;
  axis.high *= margin;
  for (const double tick : axis.ticks(64)) {
    drawing.stroke({{axis.at(tick), 2}, {axis.at(tick), bottom}, 1, Ink::grid});
    drawing.label({{axis.at(tick), bottom + 18}, tick_text(tick), Anchor::middle, Ink::faint, 12});
  }
  drawing.stroke({{axis.at(anchor), 2}, {axis.at(anchor), bottom}, 1, Ink::faint});
  double y = 6 + row_height / 2;
  for (const Strip& strip : strips) {
    drawing.label({{0, y + 4}, fitted(strip.title, 13, 260)});
    drawing.label({{plot_width - 2, y + 4}, strip.centre_text, Anchor::end});
    double scatter = 0.5;
    for (const Dot& dot : strip.dots) {
      const Point at{axis.at(dot.value), y + 24 * (scatter - 0.5)};
      drawing.stroke({at, at, strip.dots.size() > 60 ? 5.0 : 8.0, dot.ink, dot.hint});
      scatter = std::fmod(scatter + 0.618, 1.0);  // The golden ratio spreads any number of dots evenly.
    }
    drawing.stroke({{axis.at(strip.centre), y - 16}, {axis.at(strip.centre), y + 16}, 2.5, Ink::text});
    y += row_height;
  }
  drawing.label({{(axis.from + axis.to) / 2, bottom + 42}, title, Anchor::middle, Ink::faint});
  return drawing;
}

std::string case_name(const Result& result) { return result.label.empty() ? result.problem : result.label; }

struct Placed {
  const Result* result;
  std::string type;
  double intensity;  ///< FLOPs for each byte.
  double tflops;
};

std::vector<Placed> place_cases(const Summary& summary) {
  std::vector<Placed> placed;
  for (const CaseSummary& each : summary.cases) {
    const Result& result = each.result;
    if (result.status != Status::ok || !each.median_ns || result.flops <= 0) continue;
    try {
      const Problem problem = parse_problem(result.problem);
      placed.push_back(
          {&result, std::string(name(problem.signature().input_type)),
           static_cast<double>(result.flops) / static_cast<double>(problem.signature().moved_bytes()),
           *tflops(result.flops, *each.median_ns)});
    } catch (const Error&) {
      continue;  // It is not a problem line, so its bytes are unknown.
    }
  }
  return placed;
}

void draw_grid(Drawing& drawing, const LogAxis& x, const LogAxis& y) {
  for (const double tick : x.ticks(60)) {
    drawing.stroke({{x.at(tick), y.from}, {x.at(tick), y.to}, 1, Ink::grid});
    drawing.label({{x.at(tick), y.from + 18}, fmt::format("{:g}", tick), Anchor::middle, Ink::faint, 12});
  }
  for (const double tick : y.ticks(28)) {
    drawing.stroke({{x.from, y.at(tick)}, {x.to, y.at(tick)}, 1, Ink::grid});
    drawing.label({{x.from - 8, y.at(tick) + 4}, fmt::format("{:g}", tick), Anchor::end, Ink::faint, 12});
  }
  drawing.label({{x.from - 8, y.to - 12}, "TFLOP/s", Anchor::end, Ink::faint, 12});
  drawing.label({{(x.from + x.to) / 2, y.from + 42},
                 "FLOPs for each byte that must be moved",
                 Anchor::middle,
                 Ink::faint});
}

}  // namespace

std::optional<Drawing> draw_family_ratios(const Summary& summary) {
  const auto judged =
      std::ranges::count_if(summary.providers, [](const auto& one) { return one.overall.compared > 0; });
  std::vector<Strip> strips;
  for (const ProviderSummary& provider : summary.providers) {
    for (const GroupSummary& group : provider.families) {
      if (!group.geomean_speedup) continue;
      Strip& strip =
          strips.emplace_back(Strip{(judged > 1 ? provider.provider + ", " : "") + group.family,
                                    *group.geomean_speedup, fmt::format("{:.3f}x", *group.geomean_speedup)});
      for (const CaseSummary& each : summary.cases) {
        const Result& result = each.result;
        if (result.provider != provider.provider || result.family != group.family) continue;
        if (result.status != Status::ok || !each.speedup) continue;
        const Ink decided = each.outcome == Outcome::win ? Ink::good : Ink::bad;
        strip.dots.push_back({each.speedup->value,
                              each.outcome.value_or(Outcome::tie) == Outcome::tie ? Ink::neutral : decided,
                              fmt::format("{}: {:.3f}x", case_name(result), each.speedup->value)});
      }
    }
  }
  if (strips.empty()) return std::nullopt;
  Drawing drawing =
      draw_strips(strips, "Speed-up over the vendor: a dot for each case, and a bar at the geometric mean", 1,
                  [](double tick) { return fmt::format("{:g}x", tick); });
  draw_key(drawing, {0, drawing.height - 8.0},
           {{"win", Ink::good}, {"tie", Ink::neutral}, {"loss", Ink::bad}});
  return drawing;
}

std::optional<Drawing> draw_samples(const std::vector<Result>& results) {
  constexpr std::size_t most_dots = 500;
  std::vector<Strip> strips;
  for (const Result& result : results) {
    if (!has_time(result)) continue;
    const double centre = median(result.samples_ns);
    const Ink ink = series_ink(strips.size());
    Strip& strip = strips.emplace_back(Strip{result.provider, centre, format_duration(centre)});
    for (std::size_t i = 0; i < result.samples_ns.size(); i += 1 + result.samples_ns.size() / most_dots)
      strip.dots.push_back({result.samples_ns[i], ink});
  }
  if (strips.empty()) return std::nullopt;
  Drawing drawing = draw_strips(strips, "Time of a launch: samples as dots, and a bar at the median",
                                strips.front().centre, format_duration);
  drawing.height -= 24;  // It has no key.
  return drawing;
}

std::optional<Drawing> draw_roofline(const Summary& summary, const RunInfo& run) {
  const std::vector<Placed> placed = place_cases(summary);
  const double bandwidth = run.bandwidth_bytes_per_s / 1e12;
  std::map<double, std::set<std::string>> roofs;  // The types that have each ceiling, in TFLOP/s.
  for (const Placed& one : placed) {
    const auto peak = run.peak_flops_per_s.find(one.type);
    if (peak != run.peak_flops_per_s.end() && peak->second > 0) roofs[peak->second / 1e12].insert(one.type);
  }
  if (roofs.empty() || bandwidth <= 0) return std::nullopt;
  const double lowest = roofs.begin()->first;
  const double highest = roofs.rbegin()->first;
  const auto [least, most] = std::ranges::minmax(placed, {}, &Placed::intensity);
  const auto [slowest, fastest] = std::ranges::minmax(placed, {}, &Placed::tflops);
  const LogAxis x{std::min(least.intensity / 1.5, lowest / bandwidth / 4),
                  std::max(most.intensity * 1.5, highest / bandwidth * 3), 72, plot_width - 20};
  const LogAxis y{std::min(slowest.tflops / 1.5, x.low * bandwidth), std::max(fastest.tflops, highest) * 1.6,
                  400, 30};

  Drawing drawing{plot_width, 476, "The roofline"};
  draw_grid(drawing, x, y);
  drawing.stroke(
      {{x.from, y.at(x.low * bandwidth)}, {x.at(highest / bandwidth), y.at(highest)}, 2, Ink::faint});
  const double halfway = std::sqrt(x.low * lowest / bandwidth);
  drawing.label({{x.at(halfway) + 10, y.at(halfway * bandwidth) - 14},
                 format_number(bandwidth * 1000) + " GB/s",
                 Anchor::end,
                 Ink::faint,
                 12});
  for (const auto& [peak, types] : roofs) {
    drawing.stroke({{x.at(peak / bandwidth), y.at(peak)}, {x.to, y.at(peak)}, 2, Ink::faint});
    drawing.label(
        {{x.to, y.at(peak) - 7},
         fmt::format("{}: {} TFLOP/s", join({types.begin(), types.end()}, ", "), format_number(peak)),
         Anchor::end,
         Ink::faint,
         12});
  }
  // Later providers get smaller dots, so that both of two equal rates show.
  std::vector<Series> key;
  for (const ProviderSummary& provider : summary.providers) {
    const double width = std::max(13.0 - 5 * static_cast<double>(key.size()), 5.0);
    key.push_back({provider.provider, series_ink(key.size())});
    for (const Placed& one : placed) {
      if (one.result->provider != provider.provider) continue;
      const Point at{x.at(one.intensity), y.at(one.tflops)};
      drawing.stroke({at, at, width, key.back().ink,
                      fmt::format("{}, {}: {} TFLOP/s", case_name(*one.result), provider.provider,
                                  format_number(one.tflops))});
    }
  }
  draw_key(drawing, {x.from, drawing.height - 8.0}, key);
  return drawing;
}

}  // namespace warpsmith
