// Reads lists of problems: our own, rocMLIR's, and the logs of MIOpen, rocBLAS, hipBLASLt and cuBLASLt.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "problem/problem.hpp"

namespace warpsmith {

/// Chooses the values of the fields that a line omits. An empty list keeps perfRunner's sweep.
struct Sweep {
  std::optional<std::string> operation;  ///< The verb of lines that have none; else by their flags.
  std::vector<InputType> types;
  std::vector<std::string> layouts;     ///< NCHW or NHWC; for a GEMM, NN, NT, TN or TT.
  std::vector<std::string> directions;  ///< fwd, bwd or wrw.
};

/// One distinct line.
struct ListEntry {
  std::string line;        ///< Canonical, with the swept fields still omitted.
  std::int64_t count = 0;  ///< How often it occurred.
  std::int64_t flops = 0;  ///< Of one of its cases.
  std::vector<Problem> cases;
  std::optional<std::int64_t> device_time_ns;  ///< Of all its occurrences in a trace.
  /// What the source did besides, such as adding a bias, that the line leaves out.
  std::set<std::string> notes;

  /// Adds a case, unless the entry has it already. The first gives `flops`.
  void add(const Problem& problem);
};

struct SkippedLine {
  std::string file;
  std::int64_t line_number = 0;  ///< 0 for an operator of a trace.
  std::string text;
  std::string reason;
  bool damaged = false;  ///< Meant as a problem but unreadable, as opposed to another operation.

  /// "list.txt:7", or only the file.
  std::string place() const;
};

struct ProblemList {
  std::vector<ListEntry> entries;  ///< In order of first occurrence.
  std::vector<SkippedLine> skipped;
  std::vector<std::string> warnings;  ///< About a file as a whole.
};

/// The verb of the kind of problem that a canonical line is of.
std::string_view kind_of_line(std::string_view line);

/// An entry that occurs once, for a canonical problem.
ListEntry entry_of(const Problem& problem);

/// Reads decoded text, which `source_name` names in messages. A bad line is skipped, never thrown.
ProblemList parse_problem_list(std::string_view text, const std::string& source_name,
                               const Sweep& sweep = {});

/// Reads the words after `--` as one line. The shell may have split them or not.
ProblemList parse_problem_words(const std::vector<std::string>& words, const Sweep& sweep = {});

/// Adds `more` to `list`. An entry that both have stays one, with the sum of their counts.
void append(ProblemList& list, ProblemList more);

struct CountedProblem {
  Problem problem;
  std::int64_t count = 0;  ///< Summed over the entries that have it.
};

/// Every case of the list once, in order of first occurrence.
std::vector<CountedProblem> distinct_cases(const ProblemList& list);

/// The list with an entry for each of its distinct cases.
ProblemList expanded(const ProblemList& list);

}  // namespace warpsmith
