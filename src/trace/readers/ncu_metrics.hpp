// Nsight Compute's names and units, reduced to one form: raw metric names, and units with no prefix.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace warpsmith {

struct BaseUnit {
  std::string name;  ///< "ns", "byte", "byte/s", "hz", "%", ...
  double scale = 1;  ///< What a value is multiplied by to be in it.
};

BaseUnit base_unit(std::string_view unit);

/// The raw name of a metric on the details page, or `label` itself if it has none. `unit` is a base unit.
std::string_view raw_metric_name(std::string_view label, std::string_view unit);

/// In a base unit.
struct NcuMetric {
  std::string unit;
  double value;
};
/// One launch's, by their raw names.
using NcuMetrics = std::map<std::string, NcuMetric, std::less<>>;

/// Whether a raw name is that of a launch's time, under any of its roll-ups.
bool is_duration_metric(std::string_view name);

/// From such a metric or, failing that, from a count of elapsed cycles and their rate.
std::optional<double> launch_duration_ns(const NcuMetrics& metrics);

}  // namespace warpsmith
