#include "analyze/operators/operator_inputs.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "analyze/kernel_kinds.hpp"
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

double product_of_sizes(const std::vector<std::int64_t>& sizes) {
  double product = sizes.empty() ? 0 : 1;
  for (const std::int64_t size : sizes) product *= static_cast<double>(std::max<std::int64_t>(size, 0));
  return product;
}

}  // namespace

double OperatorInput::elements() const { return product_of_sizes(sizes) + listed_elements; }

double OperatorInput::stored_elements() const {
  std::vector<std::int64_t> stored = sizes;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (strides[axis] == 0) stored[axis] = std::min<std::int64_t>(stored[axis], 1);
  }
  return product_of_sizes(stored) + listed_elements;
}

int OperatorInput::element_bytes() const {
  for (const TorchType& known : torch_types) {
    if (known.name == type) return size_bytes(known.type);
  }
  if (type == "c10::complex<double>") return 16;
  if (mentions(type, {"long", "complex<float>"})) return 8;
  if (mentions(type, {"unsigned int", "complex<c10::Half>"})) return 4;
  if (contains(type, "short")) return 2;
  return mentions(type, {"bool", "char", "Float8", "Float4"}) ? 1 : 0;
}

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

std::vector<OperatorInput> inputs_of(const StringTable& strings, const TraceOperator& op, std::size_t least,
                                     std::string_view assumed_type) {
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
    if (shapes[i].is_array()) {
      for (const Json& member : shapes[i]) inputs[i].listed_elements += product_of_sizes(integers_in(member));
    }
    if (inputs[i].elements() > 0 && (inputs[i].type.empty() || inputs[i].type == "TensorList"))
      inputs[i].type = assumed_type;
  }
  return inputs;
}

std::string_view type_in_kernel_name(std::string_view kernel) {
  const std::string name = to_lower(kernel);
  // cuBLAS's nvjet kernels and Tensile's give each operand's type as a letter, where t and b are bf16.
  const auto is_nvjet_of = [&](std::string_view letters) {
    return name.starts_with("nvjet") && contains(name, letters);
  };
  if (mentions(name, {"e4m3", "e5m2", "float8"}) || is_nvjet_of("_qq")) return "c10::Float8_e4m3fn";
  if (mentions(name, {"bfloat16", "bf16", "_bbs_"}) || is_nvjet_of("_ts")) return "c10::BFloat16";
  if (mentions(name, {"half", "f16", "fp16", "_hhs_", "_hb_", "hgemm", "_h16816", "_h1688", "_h884",
                      "opaquetype<2"}) ||
      is_nvjet_of("_hs"))
    return "c10::Half";
  if (mentions(name, {"float", "f32", "fp32", "sgemm", "scudnn", "_s1688gemm", "_sb_", "opaquetype<4"}) ||
      is_nvjet_of("_ss"))
    return "float";
  return mentions(name, {"double", "dgemm", "f64"}) ? "double" : "";
}

}  // namespace warpsmith
