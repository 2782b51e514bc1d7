#include "base/files/database_formats.hpp"

#include <fstream>

#include "base/files/input_stream.hpp"
#include "base/files/paths.hpp"

namespace warpsmith {

std::string_view use_of_database(std::int64_t id) {
  if (id == results_format.id)
    return "it holds a run's results, for 'warpsmith report', 'compare' or 'merge'";
  if (id == trace_format.id) return "it holds a trace, for 'warpsmith analyze'";
  if (id == tuning_format.id) return "it holds tuned winners, for --tuning-db";
  return {};
}

std::string head_of_file(const Path& path) {
  if (!is_file(path)) return {};
  std::string head(DatabaseHeader::bytes, '\0');
  head.resize(std::ifstream(path, std::ios::binary).read(head.data(), DatabaseHeader::bytes).gcount());
  return head;
}

std::string unpacked_head_of_file(const Path& path) {
  std::string head = head_of_file(path);
  if (is_gzip(head)) head = InputStream(path).head().substr(0, DatabaseHeader::bytes);
  return head;
}

DatabaseHeader database_header(std::string_view head) {
  if (!is_sqlite(head) || head.size() < DatabaseHeader::bytes) return {};
  const auto field = [head](std::size_t offset, std::size_t size) {
    std::uintmax_t value = 0;
    for (const unsigned char byte : head.substr(offset, size)) value = value << 8 | byte;
    return value;
  };
  const std::uintmax_t page_bytes = field(16, 2) <= 1 ? 65536 : field(16, 2);
  const bool counts_pages = field(24, 4) == field(92, 4);
  return {.id = static_cast<std::int64_t>(field(68, 4)),
          .uses_log = field(18, 1) == 2 || field(19, 1) == 2,
          .page_bytes = page_bytes,
          .least_bytes = page_bytes * (counts_pages ? field(28, 4) : 1)};
}

bool has_format(std::string_view head, const DatabaseFormat& format) {
  return database_header(head).id == format.id;
}

}  // namespace warpsmith
