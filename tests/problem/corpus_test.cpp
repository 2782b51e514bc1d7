#include <cstring>

#include "base/text/csv.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "problem/list.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

TEST(ProblemCorpus, TotalsMatchTheManifest) {
  if (test::corpus_folder().empty()) GTEST_SKIP() << "WARPSMITH_CORPUS is not set";
  const Path folder = test::corpus_folder() / "problems";
  const std::string manifest = read_file(folder / "MANIFEST.tsv");
  CsvReader rows(manifest, '\t');
  rows.next();
  int files = 0;
  for (; const auto row = rows.next(); ++files) {
    SCOPED_TRACE(row->cells[0]);
    const ProblemList list = parse_problem_list(read_text(folder / row->cells[0]), row->cells[0]);
    std::int64_t count = 0;
    std::int64_t total_flops = 0;
    for (const ListEntry& entry : list.entries) {
      count += entry.count;
      // The manifest counts the pairs that a causal mask hides too.
      std::string unmasked = entry.line;
      if (const std::size_t at = unmasked.find("-causal true"); at != std::string::npos)
        unmasked.replace(at, std::strlen("-causal true"), "-causal false");
      total_flops += entry.count * parse_problem_list(unmasked, "").entries.at(0).flops;
      EXPECT_EQ(parse_problem_list(entry.line, "").entries.at(0).cases, entry.cases) << entry.line;
      EXPECT_EQ(parse_problem(entry.cases.back().line()), entry.cases.back());
      EXPECT_EQ(entry.cases.back().unsupported_reason(), "") << entry.line;
    }
    EXPECT_EQ(count, parse_integer(row->cells[1]));
    EXPECT_EQ(total_flops, parse_integer(row->cells[2]));
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace warpsmith
