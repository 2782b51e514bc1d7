#include "workflow/reproducer/scalar_fields.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/gpu/kernel_name.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "replay/value_type.hpp"

namespace warpsmith {
namespace {

using FieldRole = ScalarField::Role;

constexpr std::size_t word_bytes = 4;

bool has_scalars(const Reproducer& reproducer, std::size_t index) {
  const CapturedArgument& argument = reproducer.arguments[index];
  const bool is_pointer = argument.value.size() == sizeof(void*) &&
                          std::ranges::count(reproducer.pointers, index, &CapturedPointer::argument) > 0;
  return argument.kind == CapturedArgument::Kind::value && !is_pointer;
}

ScalarField named_field(const Reproducer& reproducer, const std::string& name) {
  std::vector<std::string> known;
  for (std::size_t index = 0; index < reproducer.arguments.size(); ++index) {
    if (!has_scalars(reproducer, index)) continue;
    const CapturedArgument& argument = reproducer.arguments[index];
    const std::size_t bytes = argument.value.size();
    if (name == std::to_string(index) || (!name.empty() && name == argument.name))
      return {index, 0, bytes, FieldRole::any_value};
    for (std::size_t at = 0; at + word_bytes <= bytes; at += word_bytes) {
      if (name == fmt::format("{}+{}", index, at)) return {index, at, word_bytes, FieldRole::any_value};
    }
    known.push_back(argument.name.empty() ? std::to_string(index)
                                          : fmt::format("{} ({})", index, argument.name));
  }
  fail(ErrorKind::bad_input, "--any-value {} names no scalar; the arguments passed by value are {}",
       excerpt(name), known.empty() ? "none" : join(known, ", "));
}

}  // namespace

std::vector<ScalarField> scalar_fields(const Reproducer& reproducer,
                                       const std::vector<std::string>& any_values) {
  std::vector<ScalarField> fields;
  fields.reserve(any_values.size());
  for (const std::string& name : any_values) fields.push_back(named_field(reproducer, name));

  std::vector<std::string> mangled = parameter_types(demangle(reproducer.symbol));
  if (mangled.size() != reproducer.arguments.size()) mangled.assign(reproducer.arguments.size(), "");
  for (std::size_t index = 0; index < reproducer.arguments.size(); ++index) {
    const CapturedArgument& argument = reproducer.arguments[index];
    const std::string& declared = argument.type.empty() ? mangled[index] : argument.type;
    // A pointer that leads to no allocation, such as one past an array's end, may stand for a size.
    if (contains(declared, "*")) fields.push_back({index, 0, sizeof(void*), FieldRole::integer});
    const ValueType* type = pointee_type(declared + "*");
    if (type == nullptr) continue;
    const auto bytes = static_cast<std::size_t>(type->bytes);
    for (std::size_t at = 0; at + bytes <= argument.value.size(); at += bytes)
      fields.push_back({index, at, bytes, type->exponent_bits > 0 ? FieldRole::real : FieldRole::integer,
                        type->exponent_bits});
  }
  return fields;
}

}  // namespace warpsmith
