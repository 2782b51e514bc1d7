#include "replay/signature.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/gpu/kernel_name.hpp"
#include "base/gpu/opencl_types.hpp"
#include "base/text/strings.hpp"
#include "replay/value_type.hpp"

namespace warpsmith {
namespace {

[[noreturn]] void signature_changed(const std::string& how) {
  fail(ErrorKind::bad_input,
       "the variant's signature has changed: {}; it gets the captured arguments, so it must take the same "
       "ones",
       how);
}

/// Without the qualifiers that do not change what is passed.
std::string essence(std::string_view declared) {
  std::string spaced;
  for (const char c : declared) spaced += c == '*' ? std::string(" * ") : std::string(1, c);
  std::string kept;
  for (std::string_view word : split(spaced, ' ')) {
    if (word.starts_with("__")) word.remove_prefix(2);
    if (word != "const" && word != "volatile" && !word.starts_with("restrict") && word != "private")
      kept += word;
  }
  return kept;
}

void require_same_type(std::size_t index, const std::string& original, const std::string& variant) {
  if (original.empty() || variant.empty() || essence(original) == essence(variant)) return;
  signature_changed(fmt::format("argument {} is {}, and was {}", index, variant, original));
}

/// An OpenCL binary names a type by its typedef. What that stood for was found at the capture, if the program
/// had source; without, only the address space and the pointer can be compared.
bool same_through_typedef(const Reproducer& reproducer, std::size_t index, const std::string& original,
                          const std::string& variant) {
  const std::size_t name_at = original.starts_with("__") ? original.find(' ') + 1 : 0;
  const std::string space = original.substr(0, name_at);
  if (reproducer.runtime != "opencl" || type_probes({original.substr(name_at)}).empty()) return false;
  if (!reproducer.source.empty())
    return essence(space + reproducer.arguments[index].type) == essence(variant);
  return variant.starts_with(space) && original.ends_with('*') == variant.ends_with('*');
}

}  // namespace

std::string find_counterpart(const std::string& original, const std::vector<std::string>& symbols) {
  // Names in an anonymous namespace hold a hash of their file, so they are compared demangled.
  const std::string wanted = demangle(original);
  std::vector<std::string> namesakes;
  std::vector<std::string> names;
  for (const std::string& symbol : symbols) {
    if (demangle(symbol) == wanted) return symbol;
    if (names.emplace_back(qualified_kernel_name(demangle(symbol))) == qualified_kernel_name(wanted))
      namesakes.push_back(symbol);
  }
  if (namesakes.empty() && symbols.size() == 1) namesakes = symbols;
  if (namesakes.empty()) {
    fail(ErrorKind::bad_input, "the variant has no kernel {}; it has {}", qualified_kernel_name(wanted),
         names.empty() ? "none" : join(names, ", "));
  }
  const std::vector<std::string> before = parameter_types(wanted);
  const std::vector<std::string> after = parameter_types(demangle(namesakes.front()));
  for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i)
    require_same_type(i, before[i], after[i]);
  return namesakes.front();
}

void require_same_parameters(const Reproducer& reproducer, const std::vector<KernelParameter>& original,
                             const std::vector<KernelParameter>& variant) {
  if (variant.size() != reproducer.arguments.size()) {
    signature_changed(fmt::format("it takes {} arguments, and the original {}", variant.size(),
                                  reproducer.arguments.size()));
  }
  for (std::size_t i = 0; i < std::min(original.size(), variant.size()); ++i) {
    if (original[i].bytes != 0 && variant[i].bytes != 0 && original[i].bytes != variant[i].bytes) {
      signature_changed(
          fmt::format("argument {} has {} bytes, and had {}", i, variant[i].bytes, original[i].bytes));
    }
    if (!same_through_typedef(reproducer, i, original[i].type, variant[i].type))
      require_same_type(i, original[i].type, variant[i].type);
  }
}

}  // namespace warpsmith
