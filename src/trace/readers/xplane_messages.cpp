#include "trace/readers/xplane_messages.hpp"

#include <algorithm>
#include <protozero/pbf_reader.hpp>

namespace warpsmith {
namespace {

/// Calls `visit` with the number of each field, and its value if that is an integer, a string or a message.
template <typename Visit>
void for_each_field(std::string_view message, const Visit& visit) {
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    const std::uint32_t field = reader.tag();
    if (reader.wire_type() == protozero::pbf_wire_type::varint) {
      visit(field, reader.get_int64(), std::string_view());
    } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view bytes = reader.get_view();
      visit(field, 0, std::string_view(bytes.data(), bytes.size()));
    } else {
      reader.skip();
    }
  }
}

/// From an entry of a map of metadata. Both the entry's value and the metadata's name are field 2.
void add_metadata_name(std::map<std::int64_t, std::string_view>& names, std::string_view entry) {
  std::int64_t id = 0;
  std::string_view name;
  for_each_field(entry, [&](std::uint32_t field, std::int64_t number, std::string_view metadata) {
    if (field == 1) id = number;
    if (field != 2) return;
    for_each_field(metadata, [&](std::uint32_t inner, std::int64_t /*number*/, std::string_view text) {
      if (inner == 2) name = text;
    });
  });
  names[id] = name;
}

std::string_view metadata_name(const std::map<std::int64_t, std::string_view>& names, std::int64_t id) {
  const auto found = names.find(id);
  return found != names.end() ? found->second : std::string_view();
}

}  // namespace

const XStat* find_stat(const std::vector<XStat>& stats, std::string_view name) {
  const auto found = std::ranges::find(stats, name, &XStat::name);
  return found != stats.end() ? &*found : nullptr;
}

XSpace::XSpace(std::string_view message) {
  enum : std::uint8_t { plane = 1, error = 2, warning = 3 };
  for_each_field(message, [&](std::uint32_t field, std::int64_t /*number*/, std::string_view bytes) {
    if (field == plane) planes.emplace_back(bytes);
    if (field == error || field == warning) complaints.push_back(bytes);
  });
}

XPlane::XPlane(std::string_view message) {
  enum : std::uint8_t { own_name = 2, line = 3, event_metadata = 4, stat_metadata = 5, own_stat = 6 };
  for_each_field(message, [&](std::uint32_t field, std::int64_t /*number*/, std::string_view bytes) {
    if (field == own_name) name_ = bytes;
    if (field == line) lines_.push_back(bytes);
    if (field == event_metadata) add_metadata_name(event_names_, bytes);
    if (field == stat_metadata) add_metadata_name(stat_names_, bytes);
    if (field == own_stat) stats_.push_back(bytes);
  });
}

XStat XPlane::stat_in(std::string_view message) const {
  enum : std::uint8_t { metadata = 1, unsigned_value = 3, signed_value = 4, string_value = 5, reference = 7 };
  XStat stat;
  for_each_field(message, [&](std::uint32_t field, std::int64_t number, std::string_view bytes) {
    if (field == metadata) stat.name = metadata_name(stat_names_, number);
    if (field == unsigned_value || field == signed_value) stat.number = number;
    if (field == string_value) stat.text = bytes;
    if (field == reference) stat.text = metadata_name(stat_names_, number);
  });
  return stat;
}

std::vector<XStat> XPlane::stats() const {
  std::vector<XStat> decoded(stats_.size());
  std::ranges::transform(stats_, decoded.begin(), [&](std::string_view bytes) { return stat_in(bytes); });
  return decoded;
}

void XPlane::decode_event(std::string_view message, XEvent& event) const {
  enum : std::uint8_t { metadata = 1, offset = 2, duration = 3, own_stat = 4 };
  event.kind = event.offset_ps = event.duration_ps = 0;
  event.stats.clear();
  for_each_field(message, [&](std::uint32_t field, std::int64_t number, std::string_view bytes) {
    if (field == metadata) event.kind = number;
    if (field == offset) event.offset_ps = number;
    if (field == duration) event.duration_ps = number;
    if (field == own_stat) event.stats.push_back(stat_in(bytes));
  });
  event.name = metadata_name(event_names_, event.kind);
}

void XPlane::for_each_event(const std::function<void(const XEvent&)>& visit) const {
  enum : std::uint8_t { id = 1, start = 3, own_event = 4 };
  for (const std::string_view line : lines_) {
    XEvent event;
    // Fields may come in any order, so the line's own are read first.
    for_each_field(line, [&](std::uint32_t field, std::int64_t number, std::string_view /*bytes*/) {
      if (field == id) event.line = number;
      if (field == start) event.line_start_ns = number;
    });
    for_each_field(line, [&](std::uint32_t field, std::int64_t /*number*/, std::string_view bytes) {
      if (field != own_event) return;
      decode_event(bytes, event);
      visit(event);
    });
  }
}

}  // namespace warpsmith
