#include "replay/editing/definition.hpp"

#include <algorithm>
#include <cctype>
#include <optional>

#include "base/gpu/kernel_name.hpp"
#include "base/text/c_source.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

using Tokens = std::vector<std::string_view>;

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Words and single marks. Literals are left out.
Tokens tokens_of(std::string_view code) {
  Tokens tokens;
  for (std::size_t at = 0; at < code.size();) {
    const std::size_t start = at++;
    const char first = code[start];
    if (first == '"' || first == '\'') {
      while (at < code.size() && code[at] != first && code[at] != '\n') at += code[at] == '\\' ? 2 : 1;
      ++at;
    } else if (std::isspace(static_cast<unsigned char>(first)) == 0) {
      while (is_word(first) && at < code.size() && is_word(code[at])) ++at;
      tokens.push_back(code.substr(start, at - start));
    }
  }
  return tokens;
}

/// The qualifiers before `name`, if `head` (the tokens before a brace) declares a kernel of that name.
std::optional<Tokens> declared_qualifiers(const Tokens& head, std::string_view name) {
  int depth = 0;
  for (auto token = std::ranges::find(head, "__global__"); token != head.end(); ++token) {
    if (*token == "(") ++depth;
    if (*token == ")") --depth;
    if (depth != 0 || *token != name || token + 1 == head.end() || (token[1] != "(" && token[1] != "<"))
      continue;
    Tokens qualifiers;
    for (auto at = token; at - head.begin() >= 3 && at[-1] == ":"; at -= 3) {
      qualifiers.insert(qualifiers.begin(), at[-3]);
    }
    return qualifiers;
  }
  return std::nullopt;
}

}  // namespace

KernelIdentifier kernel_identifier(std::string_view symbol) {
  const std::string qualified = qualified_kernel_name(demangle(symbol));
  KernelIdentifier kernel;
  for (const std::string_view part : split(std::string_view(qualified).substr(0, qualified.find('<')), ':')) {
    if (part.empty() || part.starts_with('(')) continue;
    if (!kernel.name.empty()) kernel.namespaces.push_back(kernel.name);
    kernel.name = part;
  }
  return kernel;
}

Definition find_definition(std::string_view text, const KernelIdentifier& kernel) {
  Definition best = Definition::none;
  if (!contains(text, kernel.name) || !contains(text, "__global__")) return best;
  const std::string code = without_comments(text);
  Tokens namespaces;
  std::vector<std::size_t> outer_counts;  // How many namespaces were open at each open brace.
  Tokens head;
  for (const std::string_view token : tokens_of(code)) {
    if (token == "{") {
      outer_counts.push_back(namespaces.size());
      if (const auto qualifiers = declared_qualifiers(head, kernel.name)) {
        namespaces.insert(namespaces.end(), qualifiers->begin(), qualifiers->end());
        const bool same = std::ranges::equal(namespaces, kernel.namespaces);
        best = std::max(best, same ? Definition::in_namespace : Definition::by_name);
      }
      const auto keyword = std::ranges::find(head, "namespace");
      std::copy_if(keyword, head.end(), std::back_inserter(namespaces),
                   [](std::string_view word) { return word != "namespace" && word != ":"; });
    } else if (token == "}" && !outer_counts.empty()) {
      namespaces.resize(outer_counts.back());
      outer_counts.pop_back();
    }
    head.push_back(token);
    if (token == "{" || token == "}" || token == ";") head.clear();
  }
  return best;
}

}  // namespace warpsmith
