#include "workflow/suite/suite_problems.hpp"

#include <algorithm>
#include <regex>
#include <tuple>

#include "base/error.hpp"
#include "base/files/paths.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

std::regex filter_of(const SuiteRequest& request) {
  try {
    return std::regex(request.filter);
  } catch (const std::regex_error& error) {
    fail(ErrorKind::bad_input, "--filter '{}' is not a regular expression: {}", excerpt(request.filter),
         error.what());
  }
}

std::vector<SuiteProblem> problems_in(const Path& level) {
  std::vector<SuiteProblem> problems;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(level, error)) {
    const Path& path = entry.path();
    const std::string name = path.filename();
    if (std::error_code ignored; entry.is_directory(ignored)) {
      if (!name.starts_with('.') && name != "__pycache__") problems.push_back({name, path});
    } else if (const auto id = parse_integer(name.substr(0, name.find('_'))); id && name.ends_with(".py")) {
      problems.push_back({path.stem(), path, true, *id});
    }
  }
  if (error) {
    fail(ErrorKind::bad_input, "cannot list {}: {}; check --suite-root and --level", level.string(),
         error.message());
  }
  // Beside models, a folder with no script is their data, not a damaged problem.
  if (std::ranges::any_of(problems, &SuiteProblem::is_model)) {
    std::erase_if(problems,
                  [](const SuiteProblem& each) { return !each.is_model && !is_file(each.source()); });
  }
  return problems;
}

/// The last is the name that KernelBench's own scripts give what they generate.
std::vector<Path> candidate_names(const SuiteProblem& problem) {
  const std::string level = problem.path.parent_path().filename();
  const std::string number = level.starts_with("level") ? level.substr(5) : level;
  return {level / problem.path.filename(), problem.path.filename(),
          fmt::format("level_{}_problem_{}_sample_0_kernel.py", number, problem.id)};
}

void find_candidates(const Path& folder, std::vector<SuiteProblem>& problems) {
  if (!is_folder(folder))
    fail(ErrorKind::bad_input, "--candidates {} is not a folder", printable(folder.string()));
  for (SuiteProblem& problem : problems) {
    if (!problem.is_model) {
      fail(ErrorKind::bad_input, "--candidates needs problems that define Model, but {} is a folder",
           printable(problem.name));
    }
    for (const Path& name : candidate_names(problem)) {
      if (problem.candidate.empty() && is_file(folder / name))
        problem.candidate = absolute(folder / name).lexically_normal();
    }
  }
  if (std::ranges::all_of(problems, &Path::empty, &SuiteProblem::candidate)) {
    const std::vector<Path> names = candidate_names(problems.front());
    fail(ErrorKind::bad_input, "{} has no candidate for any problem; the first one's would be {}, {} or {}",
         printable(folder.string()), printable(names[0].string()), printable(names[1].string()),
         printable(names[2].string()));
  }
}

}  // namespace

std::vector<SuiteProblem> find_suite_problems(const SuiteRequest& request) {
  const std::regex filter = filter_of(request);
  const Path level = absolute(request.root / request.level).lexically_normal();
  std::vector<SuiteProblem> problems = problems_in(level);
  std::erase_if(problems, [&](const SuiteProblem& each) { return !std::regex_search(each.name, filter); });
  if (problems.empty()) {
    fail(ErrorKind::bad_input, "{} has no problem{}; each is a file ID_Name.py, or a folder with a run.sh",
         level.string(), request.filter.empty() ? "" : " that --filter matches");
  }
  std::ranges::sort(problems, {},
                    [](const SuiteProblem& each) { return std::tie(each.is_model, each.id, each.name); });
  if (!request.candidates.empty()) find_candidates(request.candidates, problems);
  return problems;
}

}  // namespace warpsmith
