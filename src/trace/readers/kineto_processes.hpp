// The processes of a Kineto trace, which has several if a script merged the files of a job's ranks.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "trace/readers/recording.hpp"

namespace warpsmith {

/// An event on a device has the device for its `pid`, and each process counts its correlations from 1. So
/// whose work it is must be told from a label that the script put into the `pid`, as in "[TP01] 0", or from
/// the order of the events.
class KinetoProcesses {
 public:
  explicit KinetoProcesses(TraceRecording& out) : out_(&out) {}

  /// The process of an event on the host. The profiler's own events have no true `pid`, and pass none.
  Index of_host_event(std::string_view pid);
  Index of_call(std::string_view pid);
  /// The stream of an event on a device. Its process is not valid before `assign_streams`.
  Index stream(std::string_view pid, std::int64_t device_ordinal, std::int64_t id);

  /// Returns false if the file has several processes and does not show which of them used some device.
  bool assign_streams();
  bool are_several() const { return callers_.size() > 1; }

 private:
  /// The `pid` of events on a device.
  struct DeviceLabel {
    std::string text;
    Index written_after = no_index;  ///< The process whose events came last before each of its own, if one.
    std::map<std::int64_t, Index> devices;
  };

  std::vector<Index> owners_by_label() const;
  std::vector<Index> owners_by_order() const;

  TraceRecording* out_;
  std::map<std::string, Index, std::less<>> processes_;
  std::map<Index, std::string> callers_;
  std::map<std::string, Index, std::less<>> label_places_;
  std::vector<DeviceLabel> labels_;
  Index current_ = no_index;
  Index last_caller_ = no_index;
  std::size_t caller_turns_ = 0;
};

}  // namespace warpsmith
