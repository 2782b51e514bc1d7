#include "report/html/timeline_data.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <map>
#include <nlohmann/json.hpp>

#include "analyze/work.hpp"
#include "base/text/printable.hpp"
#include "report/html/host_lanes.hpp"
#include "report/html/page.hpp"

namespace warpsmith {
namespace {

/// With more streams than this, each device's share one lane.
constexpr std::size_t most_stream_lanes = 24;
constexpr std::size_t coloured_kernels = 4;
constexpr std::size_t longest_name = 300;

struct Item {
  Span span;
  std::size_t name = 0;
};

/// A clock, a device's ordinal, a process and a stream's id.
using LaneKey = std::tuple<Index, std::int64_t, Index, std::int64_t>;

/// Each name of work once, with its ink. The costliest kernels come first.
class Names {
 public:
  Names(const Trace& trace, const Ranking& ranking) : trace_(trace) {
    std::map<std::string_view, std::size_t> ranks;
    for (const Hotspot& hotspot : ranking.hotspots) {
      const std::size_t rank = json_.size();
      ranks[hotspot.name] =
          add(hotspot.short_name, rank < coloured_kernels ? series_ink(rank) : Ink::neutral);
    }
    for (const KernelShape& shape : trace.shapes) of_shapes_.push_back(ranks[trace.strings[shape.name]]);
  }

  std::size_t of(WorkId id) {
    const TraceTransfer* const transfer = transfer_at(trace_, id);
    if (transfer == nullptr) return of_shapes_[trace_.launches[id].shape];
    const auto [found, is_new] = of_transfers_.try_emplace(transfer->kind);
    if (is_new) found->second = add(name(transfer->kind), Ink::good);
    return found->second;
  }

  std::size_t of(const HostLane::Item& item) {
    const auto [found, is_new] = of_host_items_.try_emplace({item.name, item.shapes, item.ink});
    if (is_new) {
      const std::string& shapes = trace_.strings[item.shapes];
      found->second = add(trace_.strings[item.name] + (shapes.empty() ? "" : " " + shapes), item.ink);
    }
    return found->second;
  }

  const Json& json() const { return json_; }

 private:
  std::size_t add(std::string_view text, Ink ink) {
    json_.push_back({{"text", excerpt(text, longest_name)}, {"ink", name(ink)}});
    return json_.size() - 1;
  }

  const Trace& trace_;
  Json json_ = Json::array();
  std::vector<std::size_t> of_shapes_;
  std::map<TransferKind, std::size_t> of_transfers_;
  std::map<std::tuple<StringId, StringId, Ink>, std::size_t> of_host_items_;
};

/// Base64 of three LEB128 numbers an item: the time since the last start, the duration and the name.
std::string pack(std::vector<Item>& items, std::int64_t origin_ns) {
  std::ranges::sort(items, {}, [](const Item& item) { return item.span.start_ns; });
  std::string bytes;
  const auto put = [&](std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
    bytes += static_cast<char>(value);
  };
  for (const Item& item : items) {
    put(item.span.start_ns - std::exchange(origin_ns, item.span.start_ns));
    put(std::max<std::int64_t>(item.span.duration_ns(), 0));
    put(item.name);
  }
  namespace base64 = boost::beast::detail::base64;
  std::string text(base64::encoded_size(bytes.size()), '\0');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

/// Within a script element, "</script>" or "<!--" in a name would be taken as markup.
std::string script_text(const Json& json) {
  std::string text;
  for (const char c : to_text(json)) text += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return text;
}

/// Each is cut to the time in which its clock's devices worked, since a program's start-up can be far longer.
void add_host_lanes(const Trace& trace, const std::map<Index, Span>& working, Names& names, Json& lanes) {
  for (const HostLane& lane : host_lanes(trace)) {
    const auto clock = working.find(lane.host);
    if (clock == working.end()) continue;
    const Span& shown = clock->second;
    std::vector<Item> items;
    for (const HostLane::Item& item : lane.items) {
      const Span span{std::max(item.span.start_ns, shown.start_ns), std::min(item.span.end_ns, shown.end_ns)};
      if (span.duration_ns() >= 0) items.push_back({span, names.of(item)});
    }
    if (items.empty()) continue;
    lanes.push_back({{"title", lane.title},
                     {"host", true},
                     {"count", items.size()},
                     {"work", pack(items, shown.start_ns)}});
  }
}

std::string key_html(const Trace& trace, const Ranking& ranking) {
  std::string html = R"(<ul class="key">)";
  const auto add = [&](Ink ink, std::string_view text) {
    html += fmt::format(R"html(<li><i style="background: var(--{})"></i>{}</li>)html", name(ink),
                        escape_html(excerpt(text)));
  };
  for (std::size_t i = 0; i < std::min(coloured_kernels, ranking.hotspots.size()); ++i)
    add(series_ink(i), ranking.hotspots[i].short_name);
  if (ranking.hotspots.size() > coloured_kernels) add(Ink::neutral, "other kernels");
  if (!ranking.transfers.empty()) add(Ink::good, "copies and fills");
  if (std::ranges::any_of(trace.calls, &TraceCall::blocking)) add(Ink::bad, "calls that wait");
  return html + "</ul>\n";
}

}  // namespace

std::string timeline_html(const Trace& trace, const Ranking& ranking) {
  Names names(trace, ranking);
  std::vector<std::vector<Item>> streams(trace.streams.size());
  std::map<Index, Span> working;  // By clock: from its first work to its last.
  for (WorkId id = 0; id < work_count(trace); ++id) {
    const DeviceWork& work = work_at(trace, id);
    const Index host = trace.devices[device_of(trace, work)].host;
    if (!work.span.timed() || !trace.hosts[host].has_timeline) continue;
    streams[work.stream].push_back({work.span, names.of(id)});
    Span& all = working.try_emplace(host, work.span).first->second;
    all = {std::min(all.start_ns, work.span.start_ns), std::max(all.end_ns, work.span.end_ns)};
  }
  if (working.empty() || ranking.breakdown.empty()) return {};

  const bool by_stream =
      streams.size() - std::ranges::count(streams, 0U, &std::vector<Item>::size) <= most_stream_lanes;
  std::map<LaneKey, std::vector<Item>> lanes;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    if (streams[i].empty()) continue;
    const TraceStream& stream = trace.streams[i];
    const TraceDevice& device = trace.devices[stream.device];
    auto& lane =
        lanes[{device.host, device.ordinal, by_stream ? stream.process : 0, by_stream ? stream.id : 0}];
    lane.insert(lane.end(), streams[i].begin(), streams[i].end());
  }
  Span steady{std::numeric_limits<std::int64_t>::max(), 0};  // It spans those of all devices.
  for (const DeviceBreakdown& device : ranking.breakdown) {
    const std::int64_t origin_ns = working.at(device.host).start_ns;
    steady = {std::min(steady.start_ns, device.steady.span.start_ns - origin_ns),
              std::max(steady.end_ns, device.steady.span.end_ns - origin_ns)};
  }
  Json data{{"steady", {steady.start_ns, steady.end_ns}}};
  add_host_lanes(trace, working, names, data["lanes"]);
  for (auto& [key, items] : lanes) {
    const auto& [host, ordinal, process, stream] = key;
    const std::string title =
        fmt::format("{}evice {}{}", working.size() > 1 ? fmt::format("Trace {}, d", host + 1) : "D", ordinal,
                    by_stream ? fmt::format(", stream {}", stream) : "");
    data["lanes"].push_back(
        {{"title", title}, {"count", items.size()}, {"work", pack(items, working[host].start_ns)}});
  }
  data["names"] = names.json();
  return fmt::format(
      R"(<div class="timeline"><div class="tools"><button>Zoom in</button><button>Zoom out</button>
<button>Steady state</button><button>All</button><span class="range"></span></div>
<canvas role="img" aria-label="The host's and the devices' work over time"></canvas><output></output>
{}<p class="faint">Scroll to zoom, drag to move, and point at anything for its name. Where items are too close
to tell apart, height shows how busy the lane was. The steady state is shaded.{}</p>
<script type="application/json">{}</script></div>
)",
      key_html(trace, ranking), working.size() > 1 ? " Each trace starts at its own first work." : "",
      script_text(data));
}

}  // namespace warpsmith
