#include "trace/trace.hpp"

#include <algorithm>

#include "trace/schema.hpp"

namespace warpsmith {
namespace {

template <typename Enum, std::size_t Count>
std::string_view name_among(Enum value, const std::array<const char*, Count>& names) {
  const auto index = static_cast<std::size_t>(value);
  return names[index < Count ? index : 0];
}

void add_new(std::vector<std::string>& messages, std::vector<std::string> more) {
  for (std::string& message : more) {
    if (std::ranges::count(messages, message) == 0) messages.push_back(std::move(message));
  }
}

}  // namespace

void append_trace(Trace& trace, Trace other) {
  if (trace.hosts.empty() && trace.totals.empty() && trace.warnings.empty() && trace.failures.empty()) {
    trace = std::move(other);
    return;
  }
  std::vector<StringId> strings(other.strings.size());
  for (StringId id = 0; id < strings.size(); ++id) strings[id] = trace.strings.intern(other.strings[id]);
  const schema::Sizes before(trace);
  schema::for_each<schema::Reference>(other, [&](const schema::Reference& field) {
    if (field.index == no_index) return;
    field.index =
        field.table == schema::Table::strings ? strings[field.index] : field.index + before[field.table];
  });
  schema::for_each_table(trace, [&]<typename Rows>(schema::Table table, const char* /*name*/, Rows& rows) {
    schema::for_each_table(other, [&]<typename More>(schema::Table theirs, const char* /*name*/, More& more) {
      if constexpr (std::is_same_v<Rows, More>) {
        if (theirs == table) rows.insert(rows.end(), more.begin(), more.end());
      }
    });
  });
  if (trace.command != other.command) trace.command.clear();
  if (trace.window_flags != other.window_flags) trace.window_flags.clear();
  add_new(trace.warnings, std::move(other.warnings));
  add_new(trace.failures, std::move(other.failures));
  trace.ended_well &= other.ended_well;
}

std::vector<std::string> without_arguments(std::vector<std::string> command) {
  if (command.size() > 1) command = {command.front(), "YOUR_ARGUMENTS"};
  return command;
}

std::string_view name(TransferKind kind) {
  return name_among(kind, std::array{"copy", "host to device", "device to host", "device to device",
                                     "host to host", "peer to peer", "fill"});
}

std::string_view name(MemoryKind kind) {
  return name_among(kind, std::array{"unknown", "pageable", "pinned", "device", "managed"});
}

}  // namespace warpsmith
