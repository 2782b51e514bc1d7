#include "report/sweep/perfrunner.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "problem/by_kind.hpp"
#include "problem/conv/conv.hpp"
#include "problem/gemm/gemm.hpp"
#include "problem/problem.hpp"
#include "results/summary.hpp"

namespace warpsmith {
namespace {

struct Row {
  std::string problem;
  std::vector<std::pair<std::string, std::string>> key;  ///< By column.
  bool key_is_complete = false;
  std::map<std::string, double> rates;  ///< By provider.
};

/// A layout in the tensor's own letters, which `letters` gives for N, C, H and W.
std::string tensor_layout(ConvLayout layout, std::string_view letters) {
  std::string order(name(layout));
  for (char& letter : order) letter = letters[std::string_view("NCHW").find(letter)];
  return order;
}

void describe_gemm(const Gemm& gemm, const std::string& chip, Row& row) {
  row.key = {{"DataType", std::string(name(gemm.a_type))},
             {"Chip", chip},
             {"TransA", gemm.trans_a ? "True" : "False"},
             {"TransB", gemm.trans_b ? "True" : "False"}};
  for (const auto& [column, value] :
       {std::pair{"G", gemm.batch}, {"M", gemm.m}, {"K", gemm.k}, {"N", gemm.n}}) {
    row.key.emplace_back(column, std::to_string(value));
  }
  row.key_is_complete =
      gemm == make_gemm(gemm.a_type, gemm.m, gemm.n, gemm.k, gemm.trans_a, gemm.trans_b, gemm.batch);
}

void describe_conv(const Conv& conv, const std::string& chip, Row& row) {
  row.key = {{"Direction", std::string(name(conv.direction))},
             {"DataType", std::string(name(conv.type))},
             {"Chip", chip},
             {"FilterLayout", tensor_layout(conv.filter_layout, "kcyx")},
             {"InputLayout", tensor_layout(conv.in_layout, "nchw")},
             {"OutputLayout", tensor_layout(conv.out_layout, "nkhw")}};
  const std::pair<const char*, std::int64_t> sizes[] = {{"N", conv.n},
                                                        {"C", conv.c},
                                                        {"H", conv.h.input},
                                                        {"W", conv.w.input},
                                                        {"K", conv.k},
                                                        {"Y", conv.h.filter},
                                                        {"X", conv.w.filter},
                                                        {"DilationH", conv.h.dilation},
                                                        {"DilationW", conv.w.dilation},
                                                        {"StrideH", conv.h.stride},
                                                        {"StrideW", conv.w.stride},
                                                        {"PaddingH", conv.h.pad},
                                                        {"PaddingW", conv.w.pad}};
  for (const auto& [column, value] : sizes) row.key.emplace_back(column, std::to_string(value));
  row.key_is_complete =
      conv.groups == 1 && !conv.transposed && !conv.is_3d && conv.extras.empty() && conv.epilogue.empty();
}

std::vector<Row> collect_rows(const Summary& summary, const std::string& chip) {
  static const ByKind<void(const std::string&, Row&)> describe("perfRunner", describe_gemm, describe_conv);
  std::vector<Row> rows;
  std::map<std::string, std::size_t> positions;
  for (const CaseSummary& each : summary.cases) {
    const Result& result = each.result;
    const auto [found, is_new] = positions.emplace(result.problem, rows.size());
    if (is_new) {
      Row& row = rows.emplace_back(Row{result.problem});
      try {
        describe(parse_problem(row.problem), chip, row);
      } catch (const Error&) {
        row.key = {{"Chip", chip}};  // Not a problem line, so the Problem column names it.
      }
    }
    if (result.status != Status::ok || !each.median_ns) continue;
    if (const auto rate = tflops(result.flops, *each.median_ns))
      rows[found->second].rates[result.provider] = *rate;
  }
  return rows;
}

/// A provider's rate, divided by that of `over` if one is named; empty if either has none.
Cell rate_cell(const Row& row, const std::string& provider, const std::string& over = "") {
  if (!row.rates.contains(provider) || (!over.empty() && !row.rates.contains(over))) return {};
  return {fmt::format("{}", row.rates.at(provider) / (over.empty() ? 1 : row.rates.at(over)))};
}

}  // namespace

Table perfrunner_table(const Results& results) {
  const Summary summary = summarise(results.results);
  const std::vector<Row> rows = collect_rows(summary, results.run.device.arch);
  Table table{.rows = std::vector<std::vector<Cell>>(rows.size())};
  const auto add_column = [&](const std::string& title, const auto& cell_of) {
    if (std::ranges::find(table.columns, title, &Column::title) != table.columns.end()) return;
    table.columns.push_back({title});
    for (std::size_t i = 0; i < rows.size(); ++i) table.rows[i].push_back(cell_of(rows[i]));
  };

  const bool alone = summary.providers.size() == 1;
  if (alone) add_column("", [&](const Row& row) { return Cell{std::to_string(&row - rows.data())}; });
  for (const Row& source : rows) {
    for (const auto& field : source.key) {
      add_column(field.first, [&field](const Row& row) {
        const auto found =
            std::ranges::find_if(row.key, [&](const auto& own) { return own.first == field.first; });
        return found == row.key.end() ? Cell{} : Cell{found->second};
      });
    }
  }
  for (const ProviderSummary& each : summary.providers) {
    add_column(alone ? "TFlops" : each.provider + " TFlops",
               [&](const Row& row) { return rate_cell(row, each.provider); });
  }
  for (const ProviderSummary& each : summary.providers) {
    for (const ProviderSummary& baseline : summary.providers) {
      if (each.is_baseline || !baseline.is_baseline) continue;
      add_column(each.provider + "/" + baseline.provider,
                 [&](const Row& row) { return rate_cell(row, each.provider, baseline.provider); });
    }
  }
  if (rows.empty() || !std::ranges::all_of(rows, &Row::key_is_complete)) {
    add_column("Problem", [](const Row& row) { return Cell{row.problem}; });
  }
  return table;
}

}  // namespace warpsmith
