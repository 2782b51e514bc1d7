// One reader for each dialect of problem line. Each returns an entry with a count of one. It throws
// `bad_input` for a damaged line, and `unsupported` for a sound line of another operation.
#pragma once

#include <optional>
#include <string_view>

#include "base/csv.hpp"
#include "problem/flags.hpp"
#include "problem/list.hpp"

namespace warpsmith {

/// rocMLIR's GEMM line, with our flags for scalars, pitches and strides.
ListEntry read_gemm(Flags flags, const Sweep& sweep);

/// MIOpenDriver's convolution, or with no `verb` rocMLIR's. `log_prefix` is what a log has before the
/// command, in lower case.
ListEntry read_conv(std::string_view verb, Flags flags, const Sweep& sweep, std::string_view log_prefix = {});

ListEntry read_rocblas(Flags flags);
ListEntry read_hipblaslt(Flags flags);

/// Whether `text` has a line of cuBLASLt's own log.
bool is_cublaslt_log(std::string_view text);
ListEntry read_cublaslt(std::string_view line);

/// The table in `text`, if it has M, N and K columns.
std::optional<CsvTable> find_gemm_table(std::string_view text);
/// Those that might describe the work, unlike a name.
std::vector<std::string> unread_columns(const CsvTable& table);
/// Its count is the row's, if the table has such a column. Nothing for a row of totals, or for another
/// header, which becomes the table's.
std::optional<ListEntry> read_gemm_row(CsvTable& table, const CsvRow& row, const Sweep& sweep);

}  // namespace warpsmith
