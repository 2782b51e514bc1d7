// One reader for each dialect of problem line. Each returns an entry with the line's own count. It throws
// `bad_input` for a damaged line, and `unsupported` for a sound line of another operation.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string_view>

#include "base/error.hpp"
#include "base/text/csv.hpp"
#include "problem/flags.hpp"
#include "problem/list.hpp"

namespace warpsmith {

using LineReader = ListEntry (*)(const std::string& verb, Flags flags, const Sweep& sweep);

/// For each kind of problem, by its verb, the reader of the lines that start with it.
std::map<std::string_view, LineReader>& line_readers();

/// Takes the flags by which rocMLIR names a GPU and a tuned configuration, neither of which changes the work.
/// Returns the line's entry, with no case yet, and with the configuration as a note that `bench` gives to
/// rocMLIR.
inline ListEntry read_rocmlir_tuning_flags(Flags& flags) {
  ListEntry entry{.count = 1};
  flags.ignore_if_bare({"perf_config"});
  for (const std::string& config : flags.all({"perf_config"})) {
    if (!config.empty()) entry.notes.insert("-perf_config " + config);
  }
  flags.ignore({"perf_config", "perf_priority", "supportssplitk", "arch", "num_cu", "num_chiplets"});
  return entry;
}

/// Takes the number of times that a line stands for, which is 1 if it has none of these flags.
inline std::int64_t read_count(Flags& flags, Flags::Names names) {
  constexpr std::int64_t max_count = 1'000'000'000'000;
  const std::int64_t count = flags.integer(names).value_or(1);
  if (count < 1 || count > max_count)
    fail(ErrorKind::bad_input, "a count is from 1 to {}, not {}", max_count, count);
  return count;
}

/// rocMLIR's GEMM line, with our flags for scalars, pitches and strides.
ListEntry read_gemm(Flags flags, const Sweep& sweep);

/// MIOpenDriver's convolution, or with no `verb` rocMLIR's. `log_prefix` is what a log has before the
/// command, in lower case.
ListEntry read_conv(std::string_view verb, Flags flags, const Sweep& sweep, std::string_view log_prefix = {});

/// rocMLIR's attention line, with our flags for what it lacks.
ListEntry read_attention(Flags flags, const Sweep& sweep);

ListEntry read_rocblas(Flags flags);
ListEntry read_hipblaslt(Flags flags);

/// A row of the CSV of PyTorch's TunableOp. One that only names a version gives nothing.
bool is_tunableop_row(std::string_view line);
std::optional<ListEntry> read_tunableop(std::string_view line);

/// Whether `text` has a line of cuBLASLt's own log.
bool is_cublaslt_log(std::string_view text);
ListEntry read_cublaslt(std::string_view line);

/// The table in `text`, if it has M, N and K columns.
std::optional<CsvTable> find_gemm_table(std::string_view text);
/// Those that might describe the work, unlike a name.
std::vector<std::string> unread_columns(const CsvTable& table);

/// Reads a table's rows in order. A row that has M, N and K is never passed over in silence: it is a problem,
/// or it throws.
class GemmRows {
 public:
  /// Both must outlive it.
  GemmRows(CsvTable& table, const Sweep& sweep) : table_(&table), sweep_(&sweep) {}

  /// Its count is the row's, if the table has such a column. Nothing for a comment, for a total that has no
  /// sizes, or for another header, which becomes the table's.
  std::optional<ListEntry> read(const CsvRow& row);

 private:
  using Sizes = std::array<std::int64_t, 3>;

  std::optional<Sizes> sizes_in(const CsvRow& row) const;
  bool is_passed_over(const CsvRow& row, const std::optional<Sizes>& sizes) const;

  CsvTable* table_;
  const Sweep* sweep_;
  std::optional<Sizes> above_;  ///< Those of the last row that was a problem.
};

}  // namespace warpsmith
