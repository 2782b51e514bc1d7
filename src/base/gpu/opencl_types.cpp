#include "base/gpu/opencl_types.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

namespace warpsmith {
namespace {

constexpr std::string_view probe_prefix = "warpsmith_type_of_";
constexpr std::size_t first_answer = 2;  // A size of 1 means none of them.

const std::vector<std::string>& number_types() {
  static const auto* const types = [] {
    auto* names = new std::vector<std::string>;
    for (const char* scalar :
         {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double", "half"}) {
      for (const char* width : {"", "2", "3", "4", "8", "16"}) names->push_back(std::string(scalar) + width);
    }
    return names;
  }();
  return *types;
}

/// Empty unless `type` is a typedef's name or a pointer to one.
std::string typedef_in(const std::string& type) {
  std::string name = type.substr(0, type.find('*'));
  const bool is_word =
      std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
  const bool is_built_in = std::ranges::count(number_types(), name) > 0 || name == "void" ||
                           (name.starts_with("image") && name.ends_with("_t")) || name == "sampler_t";
  return is_word && !is_built_in ? name : "";
}

}  // namespace

std::string type_probes(const std::vector<std::string>& types) {
  std::set<std::string> names;
  for (const std::string& type : types) names.insert(typedef_in(type));
  names.erase("");
  std::string text;
  for (const std::string& name : names) {
    text += "\n\n__kernel __attribute__((reqd_work_group_size(1\n";
    for (std::size_t index = 0; index < number_types().size(); ++index) {
      const std::string& type = number_types()[index];
      const bool is_half_vector = type.starts_with("half") && type != "half";
      const char* condition = type.starts_with("double") ? "defined(cl_khr_fp64)"
                              : is_half_vector           ? "defined(cl_khr_fp16)"
                                                         : "1";
      text += fmt::format("#if {}\n+ {} * __builtin_types_compatible_p({}, {})\n#endif\n", condition,
                          index + first_answer - 1, name, type);
    }
    text += fmt::format(", 1, 1))) void {}{}(void) {{}}\n", probe_prefix, name);
  }
  return text;
}

bool is_type_probe(std::string_view kernel_name) { return kernel_name.starts_with(probe_prefix); }

std::string resolve_type(const std::string& type,
                         const std::function<std::size_t(const std::string&)>& group_size) {
  const std::string name = typedef_in(type);
  const std::size_t answer = name.empty() ? 0 : group_size(std::string(probe_prefix) + name);
  if (answer < first_answer || answer - first_answer >= number_types().size()) return type;
  return number_types()[answer - first_answer] + type.substr(name.size());
}

}  // namespace warpsmith
