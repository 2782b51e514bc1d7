// Writes this process's raw records. The file is mapped, so a record survives any end of the process from
// the moment that it is written, with no system call. Any thread may call these.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/gpu/agent_protocol.hpp"

namespace warpsmith::agent {

/// After a failure, which is reported, further records are discarded.
void write_record(raw::Type type, std::string_view body, std::string_view text) noexcept;

template <typename Record>
void write_record(const Record& record, std::string_view text = {}) noexcept {
  write_record(Record::type, {reinterpret_cast<const char*>(&record), sizeof record}, text);
}

/// The number of `name` in this process's file. It means nothing in a forked child.
std::uint32_t name_id(std::string_view name);

}  // namespace warpsmith::agent
