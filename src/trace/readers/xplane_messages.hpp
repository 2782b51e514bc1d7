// Decodes the protobuf messages of XLA's profiler (xplane.proto). All text points into the file's bytes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

namespace warpsmith {

/// A named value. One that is no integer has 0 for its number, and one that is no string has no text.
struct XStat {
  std::string_view name;
  std::int64_t number = 0;
  std::string_view text;
};

/// Null if there is none of that name.
const XStat* find_stat(const std::vector<XStat>& stats, std::string_view name);

struct XEvent {
  std::int64_t line = 0;  ///< A stream on a device, and a thread on the host.
  std::int64_t line_start_ns = 0;
  std::int64_t offset_ps = 0;
  std::int64_t duration_ps = 0;
  std::int64_t kind = 0;  ///< Events of one kind have one name.
  std::string_view name;
  std::vector<XStat> stats;
};

/// A device's timelines, or the host's. Decoding throws `protozero::exception` for damaged bytes.
class XPlane {
 public:
  explicit XPlane(std::string_view message);

  std::string_view name() const { return name_; }
  std::vector<XStat> stats() const;
  void for_each_event(const std::function<void(const XEvent&)>& visit) const;

 private:
  XStat stat_in(std::string_view message) const;
  void decode_event(std::string_view message, XEvent& event) const;

  std::string_view name_;
  std::vector<std::string_view> lines_;
  std::vector<std::string_view> stats_;
  std::map<std::int64_t, std::string_view> event_names_;
  std::map<std::int64_t, std::string_view> stat_names_;
};

/// A whole file.
struct XSpace {
  explicit XSpace(std::string_view message);

  std::vector<XPlane> planes;
  std::vector<std::string_view> complaints;  ///< The profiler's errors and warnings.
};

}  // namespace warpsmith
