// Paints a drawing into pixels, with a font that is built in so that the result is the same on any machine.
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STB_TRUETYPE_IMPLEMENTATION
#define STBTT_STATIC
#include <stb/stb_image_write.h>
#include <stb/stb_truetype.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "report/plot/drawing.hpp"

asm(".pushsection .rodata\n"
    "warpsmith_font:\n"
    ".incbin \"" WARPSMITH_FONT
    "\"\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const unsigned char warpsmith_font[];

namespace warpsmith {
namespace {

constexpr int zoom = 2;

const stbtt_fontinfo* font() {
  static const stbtt_fontinfo loaded = [] {
    stbtt_fontinfo info{};
    if (stbtt_InitFont(&info, warpsmith_font, 0) == 0)
      fail(ErrorKind::failed, "the built-in font is damaged");
    return info;
  }();
  return &loaded;
}

double advance(int code, double size) {
  int units = 0;
  stbtt_GetCodepointHMetrics(font(), code, &units, nullptr);
  return units * static_cast<double>(stbtt_ScaleForMappingEmToPixels(font(), static_cast<float>(size)));
}

class Canvas {
 public:
  Canvas(int width, int height)
      : width_(width), height_(height), pixels_(static_cast<std::size_t>(3 * width * height), 255) {}

  void paint(const Box& box) {
    const auto overlap = [](double centre, double from, double to) {
      return std::clamp(std::min(centre + 0.5, zoom * to) - std::max(centre - 0.5, zoom * from), 0.0, 1.0);
    };
    cover(box.from, box.to, 0, box.ink, [&](double x, double y) {
      return overlap(x, box.from.x, box.to.x) * overlap(y, box.from.y, box.to.y);
    });
  }

  void paint(const Stroke& stroke) {
    const Point along{zoom * (stroke.to.x - stroke.from.x), zoom * (stroke.to.y - stroke.from.y)};
    const double squared_length = std::max(along.x * along.x + along.y * along.y, 1e-9);
    cover(stroke.from, stroke.to, stroke.width, stroke.ink, [&](double x, double y) {
      const Point offset{x - zoom * stroke.from.x, y - zoom * stroke.from.y};
      const double share = std::clamp((offset.x * along.x + offset.y * along.y) / squared_length, 0.0, 1.0);
      const double distance = std::hypot(offset.x - share * along.x, offset.y - share * along.y);
      return std::clamp(zoom * stroke.width / 2 + 0.5 - distance, 0.0, 1.0);
    });
  }

  void paint(const Label& label) {
    const double size = zoom * label.size;
    const float scale = stbtt_ScaleForMappingEmToPixels(font(), static_cast<float>(size));
    const auto baseline = static_cast<int>(std::lround(zoom * label.at.y));
    double pen = zoom * label.at.x - text_width(label.text, size) * static_cast<int>(label.anchor) / 2;
    for (const int code : code_points(printable(label.text))) {
      int width = 0;
      int height = 0;
      int left = 0;
      int top = 0;
      const double whole = std::floor(pen);
      unsigned char* const glyph = stbtt_GetCodepointBitmapSubpixel(
          font(), scale, scale, static_cast<float>(pen - whole), 0, code, &width, &height, &left, &top);
      for (int i = 0; glyph != nullptr && i < width * height; ++i)
        blend(static_cast<int>(whole) + left + i % width, baseline + top + i / width, label.ink,
              glyph[i] / 255.0);
      stbtt_FreeBitmap(glyph, nullptr);
      pen += advance(code, size);
    }
  }

  std::string png() const {
    std::string bytes;
    const auto append = [](void* target, void* data, int size) {
      static_cast<std::string*>(target)->append(static_cast<const char*>(data),
                                                static_cast<std::size_t>(size));
    };
    if (stbi_write_png_to_func(append, &bytes, width_, height_, 3, pixels_.data(), 0) == 0)
      fail(ErrorKind::failed, "cannot encode the PNG");
    return bytes;
  }

 private:
  /// Blends the pixels around two points by the `coverage` of their centres.
  void cover(Point a, Point b, double margin, Ink ink, const auto& coverage) {
    const auto pixel = [](double at, int size) {
      return static_cast<int>(std::clamp(zoom * at, 0.0, 1.0 * size));
    };
    const int right = pixel(std::max(a.x, b.x) + margin, width_);
    const int bottom = pixel(std::max(a.y, b.y) + margin, height_);
    for (int y = pixel(std::min(a.y, b.y) - margin, height_); y <= bottom; ++y) {
      for (int x = pixel(std::min(a.x, b.x) - margin, width_); x <= right; ++x)
        blend(x, y, ink, coverage(x + 0.5, y + 0.5));
    }
  }

  void blend(int x, int y, Ink ink, double share) {
    if (x < 0 || y < 0 || x >= width_ || y >= height_ || share <= 0) return;
    for (int channel = 0; channel < 3; ++channel) {
      unsigned char& value = pixels_[3 * (static_cast<std::size_t>(y) * width_ + x) + channel];
      const double wanted = colour_of(ink) >> (16 - 8 * channel) & 0xFFU;
      value = static_cast<unsigned char>(std::lround(value + (wanted - value) * share));
    }
  }

  int width_;
  int height_;
  std::vector<unsigned char> pixels_;
};

}  // namespace

double text_width(std::string_view text, double size) {
  double width = 0;
  for (const int code : code_points(printable(text))) width += advance(code, size);
  return width;
}

std::string to_png(const Drawing& drawing) {
  Canvas canvas(zoom * drawing.width, zoom * drawing.height);
  for (const auto& shape : drawing.shapes) std::visit([&](const auto& one) { canvas.paint(one); }, shape);
  return canvas.png();
}

}  // namespace warpsmith
