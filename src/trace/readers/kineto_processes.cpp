#include "trace/readers/kineto_processes.hpp"

#include <algorithm>
#include <set>

#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view digits = "0123456789";

/// The label once for each of its numbers, with that number blanked.
std::vector<std::string> patterns_of(std::string_view label) {
  constexpr std::size_t longest_label = 200;
  std::vector<std::string> patterns;
  if (label.size() > longest_label || parse_real(label)) return patterns;
  for (std::size_t at = 0; (at = label.find_first_of(digits, at)) != std::string_view::npos;) {
    const std::size_t end = std::min(label.find_first_not_of(digits, at), label.size());
    patterns.push_back(std::string(label).replace(at, end - at, "#"));
    at = end;
  }
  return patterns;
}

/// 500 from "500", "500.0" or "[TP01] 500"; 0 if it ends in no number.
std::int64_t number_in_label(std::string_view label) {
  if (label.ends_with(".0")) label.remove_suffix(2);
  return parse_integer(label.substr(label.find_last_not_of(digits) + 1)).value_or(0);
}

}  // namespace

Index KinetoProcesses::of_host_event(std::string_view pid) {
  std::vector<TraceProcess>& rows = out_->trace.processes;
  if (rows.empty()) rows.emplace_back();
  if (pid.empty() || pid == "0" || pid == "-1") return current_ == no_index ? 0 : current_;
  auto found = processes_.find(pid);
  if (found == processes_.end()) {
    found = processes_.emplace(pid, processes_.size()).first;
    rows.resize(processes_.size());
    rows.back() = {0, number_in_label(pid), parse_real(pid) ? 0 : out_->text(pid)};
  }
  return current_ = found->second;
}

Index KinetoProcesses::of_call(std::string_view pid) {
  const Index process = of_host_event(pid);
  if (std::exchange(last_caller_, process) != process) {
    callers_.try_emplace(process, pid);
    ++caller_turns_;
  }
  return process;
}

Index KinetoProcesses::stream(std::string_view pid, std::int64_t device_ordinal, std::int64_t id) {
  // A plain number says no more than the device's own, and copies can have another than kernels.
  const bool is_plain = pid.find_first_not_of("-.0123456789") == std::string_view::npos;
  const std::string text = is_plain ? std::to_string(device_ordinal) : std::string(pid);
  const auto [place, is_new] = label_places_.try_emplace(text, labels_.size());
  if (is_new) labels_.push_back({text, current_});
  DeviceLabel& label = labels_[place->second];
  if (label.written_after != current_) label.written_after = no_index;
  // Ranks on different machines, or that each see one GPU, use the same ordinals.
  const auto [device, is_new_device] = label.devices.try_emplace(device_ordinal);
  if (is_new_device) device->second = out_->add_device(device_ordinal);
  return out_->builder.stream(place->second, device->second, id);
}

std::vector<Index> KinetoProcesses::owners_by_label() const {
  std::map<std::string, Index> known;
  const auto note = [&](const std::string& key, Index process) {
    if (const auto [entry, is_new] = known.try_emplace(key, process); !is_new) entry->second = no_index;
  };
  for (const auto& [process, label] : callers_) {
    if (!parse_real(label)) note(label, process);
    for (const std::string& pattern : patterns_of(label)) note(pattern, process);
  }
  std::vector<Index> owners;
  for (const DeviceLabel& label : labels_) {
    std::set<Index> matches;
    for (const std::string& key :
         known.contains(label.text) ? std::vector{label.text} : patterns_of(label.text)) {
      if (const auto found = known.find(key); found != known.end()) matches.insert(found->second);
    }
    owners.push_back(matches.size() == 1 ? *matches.begin() : no_index);
  }
  return owners;
}

/// For files that were joined end to end: each process's calls are together, with its devices' events.
std::vector<Index> KinetoProcesses::owners_by_order() const {
  std::vector<Index> owners(labels_.size());
  std::ranges::transform(labels_, owners.begin(), &DeviceLabel::written_after);
  const std::set<Index> distinct(owners.begin(), owners.end());
  const bool fits = caller_turns_ == callers_.size() &&
                    std::ranges::equal(distinct, callers_, {}, {}, &decltype(callers_)::value_type::first);
  return fits ? owners : std::vector(labels_.size(), no_index);
}

bool KinetoProcesses::assign_streams() {
  const Index first = callers_.empty() ? 0 : callers_.begin()->first;
  const auto is_complete = [](const std::vector<Index>& owners) {
    return std::ranges::count(owners, no_index) == 0;
  };
  std::vector<Index> owners = are_several() ? owners_by_label() : std::vector(labels_.size(), first);
  if (!is_complete(owners)) owners = owners_by_order();
  const bool is_told = is_complete(owners);
  // Work whose owner is unknown gets a process that made no calls, so that it is linked to none by mistake.
  const Index stranger = is_told ? 0 : of_host_event("unknown");
  if (!labels_.empty()) of_host_event("");
  for (TraceStream& stream : out_->trace.streams)
    stream.process = is_told ? owners[stream.process] : stranger;
  return is_told;
}

}  // namespace warpsmith
