// What stands in for the pages that a trimmed reproducer leaves out. A kernel that reads them gives itself
// away by its results, and one that writes them by what is left there.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "device/device.hpp"
#include "reproducer/reproducer.hpp"

namespace warpsmith {

enum class Filler {
  faint,  ///< Random words of 0 and 1: harmless as indices, and unlike from place to place, so a copy shows.
  huge,   ///< A large positive number in every type, which a maximum cannot swallow.
  ones,   ///< NaN in every floating-point type, which a zero factor cannot swallow.
};

/// The gentlest first, so that a page of indices is found to matter before it can cause a fault.
inline constexpr std::array all_fillers{Filler::faint, Filler::huge, Filler::ones};

/// Fills on the device, since the ranges can be many gigabytes. They must start where a slice can, and
/// for `overwritten` on pages.
class PageFiller {
 public:
  explicit PageFiller(Device& device) : device_(device) {}

  void fill(const Buffer& region, const ByteRange& range, Filler filler);
  /// The offsets of the pages in `range` that no longer hold `filler`.
  std::vector<std::int64_t> overwritten(const Buffer& region, const ByteRange& range, Filler filler);

 private:
  const std::string& noise();

  Device& device_;
  std::string noise_;
  std::shared_ptr<Buffer> device_noise_;
};

}  // namespace warpsmith
