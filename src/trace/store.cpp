#include "trace/store.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "base/files/database_formats.hpp"
#include "base/hash.hpp"
#include "trace/schema.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t chunk_rows = 1 << 16;
constexpr std::size_t most_fields = 32;
/// Times within this of zero can be subtracted from one another.
constexpr std::int64_t most_time_ns = std::int64_t{1} << 61;

constexpr const char* tables = R"(
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA page_size = 16384;
CREATE TABLE texts (id INTEGER PRIMARY KEY, list TEXT NOT NULL, text TEXT NOT NULL);
CREATE TABLE chunks (id INTEGER PRIMARY KEY, name TEXT NOT NULL, rows INTEGER NOT NULL, hash TEXT NOT NULL,
                     data BLOB NOT NULL))";

/// Calls `code` with each of the row's fields as 64 bits, and stores back what it leaves there.
template <typename Row, typename Code>
void code_row(Row& row, const Code& code) {
  std::size_t column = 0;
  const auto code_number = [&]<typename Number>(Number& number) {
    using Wide = std::conditional_t<std::is_floating_point_v<Number>, double, std::uint64_t>;
    auto bits = std::bit_cast<std::uint64_t>(static_cast<Wide>(number));
    code(column++, bits);
    number = static_cast<Number>(std::bit_cast<Wide>(bits));
  };
  schema::for_each_field(row, [&]<typename Field>(Field& field) {
    if constexpr (std::is_same_v<Field, schema::Reference>) {
      code_number(field.index);
    } else if constexpr (std::is_same_v<Field, Span>) {
      code_number(field.start_ns);
      code_number(field.end_ns);
    } else {
      code_number(field);
    }
  });
}

/// Each field is its difference from the row before, zigzag encoded, in seven bits a byte.
template <typename Row>
std::string pack(std::span<const Row> rows) {
  std::string bytes;
  std::array<std::uint64_t, most_fields> previous{};
  for (Row row : rows) {
    code_row(row, [&](std::size_t column, std::uint64_t& bits) {
      const std::uint64_t difference = bits - std::exchange(previous.at(column), bits);
      std::uint64_t rest = (difference << 1) ^ (0 - (difference >> 63));
      for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
      bytes += static_cast<char>(rest);
    });
  }
  return bytes;
}

/// False unless `bytes` holds exactly `count` rows.
template <typename Row>
bool unpack(std::string_view bytes, std::int64_t count, std::vector<Row>& rows) {
  std::array<std::uint64_t, most_fields> previous{};
  std::size_t at = 0;
  for (; count > 0 && at < bytes.size(); --count) {
    code_row(rows.emplace_back(), [&](std::size_t column, std::uint64_t& bits) {
      std::uint64_t zigzag = 0;
      for (int shift = 0; shift < 64 && at++ < bytes.size(); shift += 7) {
        const auto byte = static_cast<std::uint8_t>(bytes[at - 1]);
        zigzag |= std::uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80) break;
      }
      bits = previous.at(column) += (zigzag >> 1) ^ (0 - (zigzag & 1));
    });
  }
  return count == 0 && at == bytes.size();
}

void fill(Database& database, const Trace& trace) {
  Statement text = database.prepare("INSERT INTO texts (list, text) VALUES (?, ?)");
  for (StringId id = 1; id < trace.strings.size(); ++id) text.bind("strings", trace.strings[id]).step();
  for (const std::string& word : trace.command) text.bind("command", word).step();
  for (const std::string& word : trace.window_flags) text.bind("window", word).step();
  for (const std::string& warning : trace.warnings) text.bind("warnings", warning).step();
  for (const std::string& failure : trace.failures) text.bind("failures", failure).step();
  if (trace.ended_well) text.bind("ending", "the program ended well").step();

  Statement chunk =
      database.prepare("INSERT INTO chunks (name, rows, hash, data) VALUES (?, ?, ?, CAST(? AS BLOB))");
  schema::for_each_table(trace, [&](schema::Table /*table*/, const char* name, const auto& rows) {
    for (std::size_t first = 0; first < rows.size(); first += chunk_rows) {
      const std::size_t count = std::min(chunk_rows, rows.size() - first);
      const std::string bytes = pack(std::span(rows).subspan(first, count));
      chunk.bind(name, static_cast<std::int64_t>(count), content_hash(bytes), bytes).step();
    }
  });
}

bool is_consistent(Trace& trace) {
  const schema::Sizes sizes(trace);
  bool consistent = true;
  schema::for_each<schema::Reference>(trace, [&](const schema::Reference& field) {
    consistent &= field.index < sizes[field.table] || (field.optional && field.index == no_index);
  });
  schema::for_each<Span>(trace, [&](const Span& span) {
    consistent &= span.timed() ? -most_time_ns < span.start_ns && span.start_ns <= span.end_ns &&
                                     span.end_ns < most_time_ns
                               : span.end_ns == no_time;
  });
  return consistent;
}

}  // namespace

void write_trace(const Trace& trace, const Path& path) {
  const TemporaryFolder scratch;
  const Path draft = scratch.path() / "trace";
  {
    Database database = Database::open_for_writing(draft);
    database.execute(tables);
    database.set_format(trace_format);
    database.transaction([&] { fill(database, trace); });
  }
  write_file_atomically(path, read_file(draft, no_input_limit));
}

Trace read_trace(Database database, const std::string& source_name) {
  database.require_format(trace_format);
  const auto require = [&](bool intact, std::string_view part) {
    if (!intact)
      fail(ErrorKind::bad_input, "{} is damaged in its {}; copy or record it again", source_name, part);
  };
  Trace trace;
  for (Statement row = database.prepare("SELECT list, text FROM texts ORDER BY id"); row.step();) {
    if (const std::string list = row.text(0); list == "strings") {
      const std::size_t expected = trace.strings.size();
      require(trace.strings.intern(row.text(1)) == expected, "names");
    } else if (list == "ending") {
      trace.ended_well = true;
    } else {
      (list == "command"    ? trace.command
       : list == "window"   ? trace.window_flags
       : list == "failures" ? trace.failures
                            : trace.warnings)
          .push_back(row.text(1));
    }
  }
  // A row takes at least a byte, so a damaged count cannot ask for much more memory than the file has.
  Statement size = database.prepare("SELECT sum(max(0, min(rows, length(data)))) FROM chunks WHERE name = ?");
  Statement chunk = database.prepare("SELECT rows, hash, data FROM chunks WHERE name = ? ORDER BY id");
  schema::for_each_table(trace, [&](schema::Table /*table*/, const char* name, auto& rows) {
    size.bind(name).step();
    rows.reserve(size.integer(0));
    for (chunk.bind(name); chunk.step();) {
      const std::string bytes = chunk.text(2);
      require(content_hash(bytes) == chunk.text(1) && unpack(bytes, chunk.integer(0), rows), name);
    }
  });
  require(is_consistent(trace), "times or references");
  return trace;
}

}  // namespace warpsmith
