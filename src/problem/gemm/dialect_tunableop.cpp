// A row of PyTorch's TunableOp, tuned or not: "GemmTunableOp_Half_TN,tn_320_48_640_ld_640_640_320,...". Its
// sizes are BLAS's, so it becomes the flags of hipblaslt-bench.
#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "problem/dialects.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view operator_suffix = "TunableOp_";

/// Whichever separator a spreadsheet has saved them with.
std::vector<std::string> cells_of(std::string_view line) {
  const std::size_t separator = line.find_first_of(",;\t|");
  if (separator == std::string_view::npos) return {std::string(line)};
  return CsvReader(line, line[separator]).next().value_or(CsvRow{}).cells;
}

}  // namespace

bool is_tunableop_row(std::string_view line) {
  if (line.starts_with('"')) line.remove_prefix(1);
  const std::string_view first = line.substr(0, line.find_first_of(",;\t|\" "));
  return contains(first, operator_suffix) || (first == "Validator" && first != line);
}

std::optional<ListEntry> read_tunableop(std::string_view line) {
  const std::vector<std::string> cells = cells_of(line);
  const std::size_t suffix = cells.empty() ? std::string::npos : cells[0].find(operator_suffix);
  if (suffix == std::string::npos) return std::nullopt;
  const std::string operation = cells[0].substr(0, suffix);
  if (!is_one_of(operation, {"Gemm", "GemmAndBias", "GemmStridedBatched"}))
    fail(ErrorKind::unsupported, "another operation (TunableOp's {})", excerpt(operation));
  const std::string_view signature = cells.size() > 1 ? cells[1] : std::string_view();
  const std::vector<std::string_view> fields = split(signature, '_');
  const std::size_t pitches_at = operation == "GemmStridedBatched" ? 6 : 4;
  const bool has_pitches = fields.size() == pitches_at + 4 && fields[pitches_at] == "ld";
  if ((fields.size() != pitches_at && !has_pitches) || fields[0].size() != 2)
    fail(ErrorKind::bad_input, "'{}' is not a signature such as tn_320_48_640_ld_640_640_320",
         excerpt(signature));

  std::string type = cells[0].substr(suffix + operator_suffix.size());
  type = type.substr(0, type.rfind('_'));
  Flags flags;
  flags.add("precision", type == "tf32" ? "f32" : type);
  if (type == "tf32") flags.add("compute_type", "xf32");
  flags.add("transa", fields[0].substr(0, 1));
  flags.add("transb", fields[0].substr(1));
  for (std::size_t i = 0; const char* name : {"m", "n", "k"}) flags.add(name, fields[++i]);
  if (pitches_at == 6) flags.add("batch_count", fields[5]);
  if (has_pitches) {
    for (std::size_t i = pitches_at; const char* name : {"lda", "ldb", "ldc"}) flags.add(name, fields[++i]);
    flags.add("ldd", fields.back());
  }
  if (operation == "GemmAndBias") flags.add("bias_vector", std::nullopt);
  return read_hipblaslt(std::move(flags));
}

}  // namespace warpsmith
