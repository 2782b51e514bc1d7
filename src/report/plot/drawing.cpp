#include "report/plot/drawing.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "base/text/printable.hpp"
#include "report/table.hpp"

namespace warpsmith {
namespace {

struct Paint {
  std::string_view name;
  std::uint32_t colour;
};

/// In the order of `Ink`.
constexpr std::array<Paint, 11> paints{{{"paper", 0xFFFFFF},
                                        {"text", 0x1B2130},
                                        {"faint", 0x5D6678},
                                        {"grid", 0xE2E5EC},
                                        {"bad", 0xD13B3B},
                                        {"good", 0x1E8E4E},
                                        {"neutral", 0x9AA3B5},
                                        {"first", 0x2F6FDE},
                                        {"second", 0xE08A1E},
                                        {"third", 0x8E54C9},
                                        {"fourth", 0x159AA0}}};

std::string painted(std::string_view property, Ink ink) {
  return fmt::format(R"(class="{0}-{1}" {0}="#{2:06x}")", property, name(ink), colour_of(ink));
}

std::string tooltip(const std::string& hint) {
  return hint.empty() ? "" : "<title>" + escape_html(hint) + "</title>";
}

std::string element(const Box& box) {
  return fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" {}>{}</rect>)", box.from.x,
                     box.from.y, box.to.x - box.from.x, box.to.y - box.from.y, painted("fill", box.ink),
                     tooltip(box.hint));
}

std::string element(const Stroke& stroke) {
  return fmt::format(
      R"(<line x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}" stroke-width="{}" {}>{}</line>)",
      stroke.from.x, stroke.from.y, stroke.to.x, stroke.to.y, stroke.width, painted("stroke", stroke.ink),
      tooltip(stroke.hint));
}

std::string element(const Label& label) {
  constexpr std::array anchors{"start", "middle", "end"};
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" font-size="{}" text-anchor="{}" {}>{}</text>)",
                     label.at.x, label.at.y, label.size, anchors.at(static_cast<std::size_t>(label.anchor)),
                     painted("fill", label.ink), escape_html(label.text));
}

}  // namespace

std::string_view name(Ink ink) { return paints.at(static_cast<std::size_t>(ink)).name; }
std::uint32_t colour_of(Ink ink) { return paints.at(static_cast<std::size_t>(ink)).colour; }

Ink series_ink(std::size_t number) {
  constexpr std::array inks{Ink::first, Ink::second, Ink::third, Ink::fourth};
  return inks.at(number % inks.size());
}

std::string to_svg(const Drawing& drawing) {
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" )"
      R"(aria-label="{2}" font-family="DejaVu Sans, Verdana, sans-serif" stroke-linecap="round">)"
      "\n{3}\n",
      drawing.width, drawing.height, escape_html(drawing.title),
      element(Box{{}, {1.0 * drawing.width, 1.0 * drawing.height}, Ink::paper}));
  for (const auto& shape : drawing.shapes)
    svg += std::visit([](const auto& one) { return element(one); }, shape) + '\n';
  return svg + "</svg>\n";
}

std::string fitted(std::string_view text, double size, double width) {
  std::size_t columns = 300;
  while (columns > 4 && text_width(excerpt(text, columns), size) > width) --columns;
  return excerpt(text, columns);
}

double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least * (1 - 1e-9)) return factor * power;
  }
  return 10 * power;
}

}  // namespace warpsmith
