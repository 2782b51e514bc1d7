// Our kinds of database, and how to tell them from their first bytes.
#pragma once

#include "base/files/sqlite.hpp"

namespace warpsmith {

inline constexpr DatabaseFormat results_format{"results", 0x57535253 /* "WSRS" */, 1};
inline constexpr DatabaseFormat trace_format{"traces", 0x57535452 /* "WSTR" */, 1};
inline constexpr DatabaseFormat tuning_format{"tuning", 0x57535455 /* "WSTU" */, 2};

/// For someone who gave the wrong file: what one of ours with this id holds, and what reads it. Empty if it
/// is not ours.
std::string_view use_of_database(std::int64_t id);

/// As much of a file as SQLite's header takes. Empty unless it is an ordinary file, so a pipe loses nothing.
std::string head_of_file(const Path& path);

/// The same, but of what it unpacks to if it is gzipped. Throws `bad_input` if that data is damaged.
std::string unpacked_head_of_file(const Path& path);

/// What SQLite's header says. Bytes that are not a whole one give these defaults.
struct DatabaseHeader {
  static constexpr std::size_t bytes = 100;

  std::int64_t id = 0;
  bool uses_log = false;  ///< Even a reader of such a file makes others beside it.
  std::uintmax_t page_bytes = 1;
  std::uintmax_t least_bytes = bytes;  ///< Of the file, unless it is truncated.
};

DatabaseHeader database_header(std::string_view head);

/// Whether a file that starts with `head` is a database of `format`, in any version.
bool has_format(std::string_view head, const DatabaseFormat& format);

}  // namespace warpsmith
