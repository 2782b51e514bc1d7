#include "replay/spans.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/gpu/kernel_name.hpp"
#include "base/text/strings.hpp"
#include "reproducer/pages.hpp"

namespace warpsmith {
namespace {

/// A pointer, with what the signature says of it.
struct Owner {
  std::int64_t begin;
  std::int64_t end;
  std::string label;
  std::vector<std::string> keys;
  std::string declared;
};

std::vector<std::vector<Owner>> owners_by_region(const Reproducer& reproducer) {
  std::vector<std::string> declared = parameter_types(demangle(reproducer.symbol));
  if (declared.size() != reproducer.arguments.size()) declared.assign(reproducer.arguments.size(), "");
  std::vector<std::vector<Owner>> owners(reproducer.regions.size());
  for (const CapturedPointer& pointer : reproducer.pointers) {
    const auto index = static_cast<std::size_t>(pointer.argument);
    const CapturedArgument& argument = reproducer.arguments[index];
    const std::int64_t room =
        reproducer.regions[static_cast<std::size_t>(pointer.region)].bytes - pointer.offset;
    Owner owner{.begin = pointer.offset,
                .end = pointer.offset + (argument.bytes > 0 ? std::min(argument.bytes, room) : room),
                .label = fmt::format("argument {}", index),
                .keys = {std::to_string(index)},
                .declared = argument.type.empty() ? declared[index] : argument.type};
    if (argument.value.size() > sizeof(void*)) {
      owner.keys.insert(owner.keys.begin(), fmt::format("{}+{}", index, pointer.at));
      owner.label = "argument " + owner.keys.front();
      owner.declared.clear();
    } else if (!argument.name.empty()) {
      owner.keys.push_back(argument.name);
      owner.label += fmt::format(" ({})", argument.name);
    }
    owners[static_cast<std::size_t>(pointer.region)].push_back(std::move(owner));
  }
  return owners;
}

/// The pointer that starts last before the span owns it. Aliases lend it their names.
void describe_span(MemorySpan& span, const MemoryRegion& region, const std::vector<Owner>& owners) {
  if (!region.symbol.empty()) span.keys = {demangle(region.symbol)};
  span.label = !region.symbol.empty() ? "variable " + span.keys.front()
               : region.address != 0
                   ? fmt::format("the allocation at {:#x}", region.address)
                   : fmt::format("buffer {}, outside the arguments' part of it", span.region);
  std::vector<const Owner*> covering;
  for (const Owner& owner : owners) {
    if (owner.begin <= span.begin && span.begin < owner.end) covering.push_back(&owner);
  }
  if (covering.empty()) return;
  // Of aliases, one that may be written through is the better name for what is written.
  const Owner* best = std::ranges::max(covering, {}, [](const Owner* owner) {
    return std::pair(owner->begin, !points_to_const(owner->declared));
  });
  span.origin = best->begin;
  span.label = best->label;
  span.type = pointee_type(best->declared);
  span.declared_const =
      std::ranges::all_of(covering, [](const Owner* owner) { return points_to_const(owner->declared); });
  span.keys.insert(span.keys.begin(), best->keys.begin(), best->keys.end());
  for (const Owner* owner : covering) {
    if (owner != best && owner->begin == best->begin)
      span.keys.insert(span.keys.end(), owner->keys.begin(), owner->keys.end());
  }
}

/// Applies the rules for all buffers, then those for one. `set` is told which kind it has.
template <typename Set>
void apply(std::vector<MemorySpan>& spans, std::vector<std::string> rules, std::string_view flag, Set set) {
  std::ranges::stable_sort(rules, {}, [](const std::string& rule) { return contains(rule, "="); });
  for (const std::string& rule : rules) {
    const std::size_t equals = rule.rfind('=');
    const bool named = equals != std::string::npos;
    std::set<std::string> known;
    bool used = !named;
    for (MemorySpan& span : spans) {
      known.insert(span.keys.begin(), span.keys.end());
      if (named && std::ranges::find(span.keys, rule.substr(0, equals)) == span.keys.end()) continue;
      set(span, rule.substr(equals + 1), named);
      used = true;
    }
    if (!used)
      fail(ErrorKind::bad_input, "{} {} names no buffer; there are {}", flag,
           rule.ends_with('=') ? rule.substr(0, equals) : rule, join({known.begin(), known.end()}, ", "));
  }
}

double parse_limit(std::string_view flag, const std::string& text) {
  const std::optional<double> value = parse_real(text);
  if (!value || !std::isfinite(*value) || *value < 0)
    fail(ErrorKind::bad_input, "{} takes a number of at least 0, not '{}'", flag, text);
  return *value;
}

}  // namespace

std::int64_t MemorySpan::bytes() const {
  std::int64_t total = 0;
  for (const ByteRange& range : kept) total += range.bytes();
  return total;
}

std::string type_advice(const MemorySpan& span) {
  return fmt::format("; its type is unknown, so to allow for rounding give --dtype {}TYPE",
                     span.keys.empty() ? "" : span.keys.front() + "=");
}

std::vector<MemorySpan> cut_into_spans(const Reproducer& reproducer, const BufferRules& rules) {
  std::vector<MemorySpan> spans;
  const auto owners = owners_by_region(reproducer);
  for (std::size_t index = 0; index < reproducer.regions.size(); ++index) {
    std::set<std::int64_t> cuts{reproducer.regions[index].bytes};
    for (const Owner& owner : owners[index]) cuts.insert({owner.begin, owner.end});
    cuts.erase(0);
    for (std::int64_t begin = 0; const std::int64_t end : cuts) {
      spans.push_back({.region = static_cast<int>(index), .begin = std::exchange(begin, end), .end = end});
      spans.back().kept = without({spans.back().begin, end}, reproducer.regions[index].dropped);
      describe_span(spans.back(), reproducer.regions[index], owners[index]);
    }
  }

  apply(spans, rules.types, "--dtype", [](MemorySpan& span, const std::string& name, bool named) {
    const ValueType* type = find_value_type(name);
    if (type == nullptr)
      fail(ErrorKind::bad_input, "'{}' is not a type; choose from {}", name, value_type_names());
    if (named || span.type == nullptr) span.type = type;
  });
  // A tolerance for all buffers is not meant for indices and counts.
  const auto takes = [](const MemorySpan& span, bool named) {
    return named || span.type == nullptr || span.type->is_float();
  };
  apply(spans, rules.tolerances, "--tolerance", [&](MemorySpan& span, const std::string& text, bool named) {
    if (const double value = parse_limit("--tolerance", text); takes(span, named)) span.tolerance = value;
  });
  apply(spans, rules.rtols, "--rtol", [&](MemorySpan& span, const std::string& text, bool named) {
    if (const double value = parse_limit("--rtol", text); takes(span, named)) span.rtol = value;
  });
  std::vector<std::string> kept = rules.kept;
  for (std::string& buffer : kept) buffer += "=";
  apply(spans, kept, "--keep-data",
        [](MemorySpan& span, const std::string&, bool) { span.keeps_data = true; });
  return spans;
}

}  // namespace warpsmith
