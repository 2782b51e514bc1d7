// Writes where each device's wall time went.
#pragma once

#include <string>
#include <vector>

#include "analyze/breakdown.hpp"
#include "base/json.hpp"
#include "report/format.hpp"

namespace warpsmith {

Json breakdown_json(const std::vector<DeviceBreakdown>& devices);

/// Paragraphs of text or Markdown; none if there are no devices.
std::vector<std::string> render_breakdown(const std::vector<DeviceBreakdown>& devices, Format format,
                                          bool colour, std::size_t width);

/// Empty if there are no devices.
std::string breakdown_html(const std::vector<DeviceBreakdown>& devices);

}  // namespace warpsmith
