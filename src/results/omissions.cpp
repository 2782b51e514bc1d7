#include "results/omissions.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/json_input.hpp"
#include "base/text/printable.hpp"
#include "base/text/quantities.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t most_line_columns = 300;

}  // namespace

DamagedLines damaged_lines(const ProblemList& list, bool are_accepted) {
  DamagedLines damaged{.are_accepted = are_accepted};
  std::ranges::copy_if(list.skipped, std::back_inserter(damaged.lines), &SkippedLine::damaged);
  for (SkippedLine& line : damaged.lines) line.text = excerpt(line.text, most_line_columns);
  return damaged;
}

bool Omissions::is_complete() const {
  return (damaged.lines.empty() || damaged.are_accepted) && !is_unfinished() && !nothing_ran &&
         idle_candidates.empty();
}

std::vector<std::string> summarise(const Omissions& omissions) {
  std::vector<std::string> sentences;
  if (omissions.is_unfinished()) {
    sentences.push_back(fmt::format("the run has only {} of {}; the same command with --resume runs the rest",
                                    omissions.finished_cases, counted(omissions.planned_cases, "case")));
  }
  if (omissions.nothing_ran) sentences.emplace_back("nothing was done, since no case is supported");
  for (const std::string& candidate : omissions.idle_candidates)
    sentences.push_back(fmt::format("the candidate {} supports no case, so it was not checked", candidate));
  if (const auto& [lines, are_accepted] = omissions.damaged; !lines.empty()) {
    sentences.push_back(fmt::format(
        "{} {} left out{}", counted(std::ssize(lines), "damaged line"), lines.size() == 1 ? "was" : "were",
        are_accepted ? ", as --skip-damaged allows" : "; correct the list, or give --skip-damaged"));
  }
  return sentences;
}

std::vector<std::string> describe(const Omissions& omissions, std::size_t most_lines) {
  std::vector<std::string> sentences = summarise(omissions);
  const std::vector<SkippedLine>& lines = omissions.damaged.lines;
  for (std::size_t i = 0; i < std::min(lines.size(), most_lines); ++i)
    sentences.push_back(fmt::format("{}: {}: {}", lines[i].place(), lines[i].reason, lines[i].text));
  if (lines.size() > most_lines)
    sentences.push_back(fmt::format("and {} more, which the JSON lists", lines.size() - most_lines));
  return sentences;
}

void write_damaged_lines(Json& object, const DamagedLines& damaged) {
  object["skip_damaged"] = damaged.are_accepted;
  Json& lines = object["damaged_lines"] = Json::array();
  for (const SkippedLine& line : damaged.lines) {
    lines.push_back({{"line", line.text},
                     {"reason", line.reason},
                     {"file", line.file},
                     {"line_number", line.line_number}});
  }
}

DamagedLines read_damaged_lines(const Json& object) {
  try {
    DamagedLines damaged{.are_accepted = object.value("skip_damaged", false)};
    for (const Json& entry : object.value("damaged_lines", Json::array())) {
      SkippedLine& line = damaged.lines.emplace_back(SkippedLine{.damaged = true});
      entry.at("line").get_to(line.text);
      entry.at("reason").get_to(line.reason);
      entry.at("file").get_to(line.file);
      entry.at("line_number").get_to(line.line_number);
    }
    return damaged;
  } catch (const Json::exception& error) {
    fail(ErrorKind::bad_input, "'damaged_lines' or 'skip_damaged' cannot be read: {}", cause_of(error));
  }
}

void write_omissions(Json& document, const Omissions& omissions) {
  document["complete"] = omissions.is_complete();
  document["omissions"] = summarise(omissions);
  if (omissions.planned_cases > 0) {
    document["finished_cases"] = omissions.finished_cases;
    document["planned_cases"] = omissions.planned_cases;
  }
  if (!omissions.idle_candidates.empty()) document["idle_candidates"] = omissions.idle_candidates;
  write_damaged_lines(document, omissions.damaged);
}

Omissions read_omissions(const Json& document) {
  Omissions omissions{.damaged = read_damaged_lines(document)};
  try {
    omissions.finished_cases = document.value("finished_cases", std::int64_t{0});
    omissions.planned_cases = document.value("planned_cases", std::int64_t{0});
    omissions.idle_candidates = document.value("idle_candidates", std::vector<std::string>());
  } catch (const Json::exception& error) {
    fail(ErrorKind::bad_input, "the count of cases or 'idle_candidates' cannot be read: {}", cause_of(error));
  }
  return omissions;
}

}  // namespace warpsmith
