// Steps through one file of raw records.
#pragma once

#include <functional>
#include <string_view>

#include "base/files/files.hpp"
#include "base/gpu/agent_protocol.hpp"

namespace warpsmith {

struct RawRecord {
  raw::Type type;
  std::string_view bytes;

  /// Calls `use(record)`, or `use(record, text)` if it takes that, when this is a whole `Record`.
  template <typename Record, typename Use>
  void when(const Use& use) const {
    if (type != Record::type || bytes.size() < sizeof(Record)) return;
    Record record;
    bytes.copy(reinterpret_cast<char*>(&record), sizeof record);
    if constexpr (std::is_invocable_v<Use, Record>) {
      use(record);
    } else {
      use(record, bytes.substr(sizeof record));
    }
  }
};

/// A record that is cut short ends its chunk.
void for_each_raw_record(const Path& path, const std::function<void(const RawRecord&)>& use);

}  // namespace warpsmith
