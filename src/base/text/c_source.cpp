#include "base/text/c_source.hpp"

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t most_inlined_bytes = std::size_t{64} << 20;
constexpr std::size_t deepest_nesting = 200;

/// The position after the literal that opens at `start`. A lone quote ends with its line.
std::size_t end_of_literal(std::string_view text, std::size_t start) {
  std::size_t at = start + 1;
  for (; at < text.size() && text[at] != text[start] && text[at] != '\n'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return std::min(at + 1, text.size());
}

/// What follows the '#' of a directive; empty for any other line.
std::string_view directive_of(std::string_view line) {
  line = trim(line);
  return line.starts_with('#') ? trim(line.substr(1)) : std::string_view();
}

std::optional<Include> include_of(std::string_view directive) {
  constexpr std::string_view keyword = "include";
  if (!directive.starts_with(keyword)) return std::nullopt;
  const std::string_view name = trim(directive.substr(keyword.size()));
  const bool quoted = name.starts_with('"');
  const std::size_t end = name.find(quoted ? '"' : '>', 1);
  if ((!quoted && !name.starts_with('<')) || end == std::string_view::npos) return std::nullopt;
  return Include{std::string(name.substr(1, end - 1)), quoted};
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::string line_directive(std::size_t line, const Path& file) {
  std::string name = printable(file.string());
  std::ranges::replace_if(name, [](char c) { return c == '"' || c == '\\'; }, '_');
  return fmt::format("#line {} \"{}\"\n", line, name);
}

struct Inliner {
  const FindHeader& find;
  std::string out;
  std::vector<Path> open;

  void append(const SourceFile& file) {
    if (out.size() > most_inlined_bytes || open.size() > deepest_nesting) {
      fail(ErrorKind::bad_input, "the headers around {} include each other without end", file.path.string());
    }
    // Without comments, since one that opens on a replaced line would lose its start.
    const std::string code = without_comments(without_byte_order_mark(file.text));
    const std::vector<std::string_view> lines = split(code, '\n');
    const auto is_once = [](std::string_view line) { return directive_of(line) == "pragma once"; };
    const bool once = std::ranges::any_of(lines, is_once);
    if (once) out += fmt::format("#ifndef ONCE_{0}\n#define ONCE_{0}\n", content_hash(file.text));
    out += line_directive(1, file.path);
    open.push_back(file.path);
    bool shifted = false;
    for (std::size_t index = 0; index < lines.size(); ++index) {
      const std::string_view directive = directive_of(lines[index]);
      const auto include = include_of(directive);
      const auto header = include ? find(*include, file.path) : std::nullopt;
      if (header && std::ranges::find(open, header->path) == open.end()) append(*header);
      if (!header) out.append(is_once(lines[index]) ? "" : lines[index]).push_back('\n');
      shifted = shifted || header;
      // The compiler ignores a #line in a branch that it skips.
      const bool ends_branch = directive.starts_with("el") || directive.starts_with("endif");
      if (header || (shifted && ends_branch && !directive.ends_with('\\'))) {
        out += line_directive(index + 2, file.path);
      }
    }
    open.pop_back();
    if (once) out += "#endif\n";
  }
};

}  // namespace

std::string without_comments(std::string_view text) {
  std::string code(text);
  for (std::size_t at = 0; at < text.size();) {
    const bool block = text.substr(at, 2) == "/*";
    if (!block && text.substr(at, 2) != "//") {
      at = text[at] == '"' || text[at] == '\'' ? end_of_literal(text, at) : at + 1;
      continue;
    }
    std::size_t end = text.find(block ? "*/" : "\n", at + 2);
    while (!block && end != std::string_view::npos && text[end - 1] == '\\') end = text.find('\n', end + 1);
    end = end == std::string_view::npos ? text.size() : end + (block ? 2 : 0);
    const std::size_t line_start = text.rfind('\n', at) + 1;
    // A comment of several lines does not end the directive that it stands in.
    const bool in_directive =
        !directive_of(std::string_view(code).substr(line_start, at - line_start)).empty() ||
        (line_start >= 2 && code[line_start - 2] == '\\');
    const bool goes_on = !trim(text.substr(end, text.find('\n', end) - end)).empty();
    for (; at < end; ++at) {
      if (text[at] != '\n') code[at] = ' ';
      if (text[at] == '\n' && in_directive && goes_on && code[at - 1] == ' ') code[at - 1] = '\\';
    }
  }
  return code;
}

std::vector<Include> find_includes(std::string_view text) {
  std::vector<Include> includes;
  const std::string code = without_comments(without_byte_order_mark(text));
  for (const std::string_view line : split(code, '\n')) {
    if (auto include = include_of(directive_of(line))) includes.push_back(std::move(*include));
  }
  return includes;
}

Path find_header(const Include& include, const Path& from, const std::vector<Path>& folders) {
  std::vector<Path> places = folders;
  if (include.quoted) places.insert(places.begin(), from.parent_path());
  for (const Path& place : places) {
    std::error_code ignored;
    if (is_regular_file(place / include.name, ignored)) return (place / include.name).lexically_normal();
  }
  return {};
}

FindHeader headers_in(std::vector<Path> folders) {
  return
      [folders = std::move(folders)](const Include& include, const Path& from) -> std::optional<SourceFile> {
        const Path path = find_header(include, from, folders);
        if (path.empty()) return std::nullopt;
        return SourceFile{path, read_file(path)};
      };
}

std::string inline_includes(const SourceFile& file, const FindHeader& find) {
  Inliner inliner{find};
  inliner.append(file);
  return std::move(inliner.out);
}

std::vector<std::string> split_build_options(std::string_view options) {
  std::vector<std::string> words(1);
  bool quoted = false;
  for (const char c : options) {
    std::string& word = words.back();
    if (c == '"' && !word.ends_with('\\')) quoted = !quoted;
    if (quoted || std::isspace(static_cast<unsigned char>(c)) == 0) {
      word += c;
    } else if (!word.empty() && word != "-D" && word != "-U" && word != "-I") {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

Path include_folder(std::string_view option) {
  if (!option.starts_with("-I")) return {};
  std::string folder(option.substr(2));
  std::erase(folder, '"');
  return folder;
}

}  // namespace warpsmith
