#include "workflow/lists/blas_profile.hpp"

#include <yaml.h>

#include <algorithm>
#include <cctype>
#include <memory>
#include <set>

#include "base/error.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

using Fields = std::vector<std::pair<std::string, std::string>>;

/// The keys and the values of a list's only item, or of a bare mapping.
Fields fields_of(std::string_view item) {
  yaml_parser_t parser;
  yaml_parser_initialize(&parser);
  const std::unique_ptr<yaml_parser_t, decltype(&yaml_parser_delete)> owner(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(item.data()), item.size());
  Fields fields;
  std::optional<std::string> key;
  for (int collections = 0;;) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0)
      fail(ErrorKind::bad_input, "its YAML is damaged: {}", parser.problem != nullptr ? parser.problem : "");
    const std::unique_ptr<yaml_event_t, decltype(&yaml_event_delete)> own_event(&event, yaml_event_delete);
    if (event.type == YAML_STREAM_END_EVENT) return fields;
    collections += event.type == YAML_MAPPING_START_EVENT || event.type == YAML_SEQUENCE_START_EVENT ? 1 : 0;
    if (event.type == YAML_ALIAS_EVENT || collections > (item.starts_with('-') ? 2 : 1))
      fail(ErrorKind::bad_input, "it has a list or a reference where a profile has a value");
    if (event.type != YAML_SCALAR_EVENT) continue;
    std::string text(reinterpret_cast<const char*>(event.data.scalar.value), event.data.scalar.length);
    if (key) {
      fields.emplace_back(*std::exchange(key, std::nullopt), std::move(text));
    } else {
      key = std::move(text);
    }
  }
}

/// So that it stays one word of a command.
std::string as_word(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-' && c != '+'; }, '_');
  return text;
}

/// The flags of rocblas-bench for "rocblas_sgemm_batched" or "rocblas_gemm_ex".
std::string rocblas_function_flags(std::string_view name) {
  if (name.starts_with("rocblas_")) name.remove_prefix(8);
  const bool has_precision = !name.empty() && name.substr(1).starts_with("gemm");
  return has_precision ? fmt::format(" -r={} -f={}", name.front(), name.substr(1))
                       : fmt::format(" -f={}", name);
}

/// The driver that runs an item, and its flags. The libraries name an item's keys after those.
std::pair<std::string, std::string> command_of(const Fields& fields) {
  std::string driver = "hipblaslt-bench", flags;
  for (const auto& [key, value] : fields) {
    if (key == "rocblas_function") {
      driver = "rocblas-bench";
      flags += rocblas_function_flags(as_word(value));
    } else if (!value.empty()) {
      flags += fmt::format(" --{}={}", as_word(key), as_word(value));
    }
  }
  return {driver, flags};
}

bool is_indented(std::string_view line) { return line.starts_with(' ') && !trim(line).starts_with("- "); }

}  // namespace

ProblemList parse_list_or_profile(std::string_view text, const std::string& source_name, const Sweep& sweep) {
  if (!contains(text, "function")) return parse_problem_list(text, source_name, sweep);
  const std::vector<std::string_view> lines = split(text, '\n');
  // Each item's command takes the place of its first line, so that messages have the file's line numbers.
  std::vector<std::string> commands(lines.size());
  std::vector<bool> is_item(lines.size());
  std::set<std::string> drivers;
  std::vector<SkippedLine> damaged;
  for (std::size_t first = 0, end = 1; first < lines.size(); first = end++) {
    const std::string_view start = trim(lines[first]);
    if (!start.starts_with("- ") && !start.starts_with('{')) continue;
    while (!start.ends_with('}') && end < lines.size() && is_indented(lines[end])) ++end;
    const std::string_view item(start.begin(), lines[end - 1].end());
    if (!contains(item, "function:") && !contains(item, "function\":")) continue;
    std::fill_n(is_item.begin() + static_cast<std::ptrdiff_t>(first), end - first, true);
    try {
      const auto [driver, flags] = command_of(fields_of(item));
      drivers.insert(driver);
      commands[first] = driver + flags;
    } catch (const Error& error) {
      damaged.push_back(
          {source_name, static_cast<std::int64_t>(first + 1), std::string(start), error.what(), true});
    }
  }
  for (std::size_t i = 0; i < lines.size(); ++i) {
    // A library that logs commands as well has counted them in its profile.
    const auto is_named = [&](const std::string& driver) { return contains(lines[i], driver); };
    const bool starts_document = trim(lines[i]) == "---" && !drivers.empty();
    if (!is_item[i] && !starts_document && std::ranges::none_of(drivers, is_named)) commands[i] = lines[i];
  }
  ProblemList list = parse_problem_list(join(commands, "\n"), source_name, sweep);
  for (SkippedLine& skipped : list.skipped) {
    const auto at = static_cast<std::size_t>(skipped.line_number - 1);
    if (is_item[at]) skipped.text = trim(lines[at]);
  }
  append(list, {.skipped = std::move(damaged)});
  return list;
}

}  // namespace warpsmith
