#include "workflow/tracing/operator_inputs.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/json_input.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

struct TorchType {
  std::string_view name;
  std::string_view number;
  ElementType type;
};

constexpr auto torch_types = std::to_array<TorchType>({{"signed char", "1", ElementType::i8},
                                                       {"int", "3", ElementType::i32},
                                                       {"c10::Half", "5", ElementType::f16},
                                                       {"float", "6", ElementType::f32},
                                                       {"double", "7", ElementType::f64},
                                                       {"c10::BFloat16", "15", ElementType::bf16},
                                                       {"c10::Float8_e5m2", "23", ElementType::bf8},
                                                       {"c10::Float8_e4m3fn", "24", ElementType::fp8}});

std::vector<std::int64_t> integers_in(const Json& list) {
  std::vector<std::int64_t> values;
  if (!list.is_array()) return values;
  for (const Json& item : list) {
    if (!is_int64(item)) return {};
    values.push_back(item.get<std::int64_t>());
  }
  return values;
}

}  // namespace

ElementType OperatorInput::element_type() const {
  for (const TorchType& known : torch_types) {
    if (known.name == type) return known.type;
  }
  fail(ErrorKind::unsupported, "its type is '{}'", excerpt(type));
}

std::optional<ElementType> OperatorInput::named_type() const {
  for (const TorchType& known : torch_types) {
    if (known.number == value) return known.type;
  }
  return std::nullopt;
}

std::vector<std::int64_t> OperatorInput::integers() const {
  std::string_view list = value;
  if (list.starts_with('[') && list.ends_with(']')) list = list.substr(1, list.size() - 2);
  std::vector<std::int64_t> values;
  for (const std::string_view item : split(list, ',')) {
    const std::string word = to_lower(trim(item));
    const std::optional<std::int64_t> number = parse_integer(word == "true"    ? "1"
                                                             : word == "false" ? "0"
                                                                               : word);
    if (!number) return {};
    values.push_back(*number);
  }
  return values;
}

std::vector<OperatorInput> inputs_of(const StringTable& strings, const TraceOperator& op, std::size_t least) {
  const auto list = [&](StringId id) {
    Json parsed = parse_json_or_null(strings[id]);
    return parsed.is_array() ? parsed : Json::array();
  };
  const auto text = [](const Json& item) {
    return item.is_string() ? item.get<std::string>() : std::string();
  };
  // Indexing past the end of these gives null.
  Json shapes = list(op.shapes);
  Json strides = list(op.strides);
  Json types = list(op.types);
  Json values = list(op.values);
  std::vector<OperatorInput> inputs(std::max(least, shapes.size()));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = {integers_in(shapes[i]), integers_in(strides[i]), text(types[i]), text(values[i])};
    if (inputs[i].strides.size() != inputs[i].sizes.size()) inputs[i].strides.clear();
  }
  return inputs;
}

}  // namespace warpsmith
