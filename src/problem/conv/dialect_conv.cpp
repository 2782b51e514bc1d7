#include <algorithm>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "problem/conv/conv.hpp"
#include "problem/dialects.hpp"
#include "problem/epilogue/common_epilogue.hpp"

namespace warpsmith {
namespace {

constexpr int all_directions = 7;

/// The driver's short flags differ by case alone (-W is the width, -w the wall clock). A line with one that
/// exists only in the other case has had its case changed, so its letters are taken as the shape's.
void restore_case(Flags& flags) {
  if (!flags.has({"N", "K", "Q", "J", "h"})) return;
  flags.rename([](const std::string& name, const std::string& value) -> std::string {
    const std::string lower = to_lower(name);
    const bool numeric = parse_integer(value).has_value();
    if (lower == "h") return "H";
    if (lower == "w") return "W";
    if (lower == "f" && numeric) return "F";
    if (lower == "m" && numeric) return "M";
    if (lower == "i" && !numeric) return "I";
    return lower == "o" && !numeric ? "O" : lower;
  });
}

void read_shape(Flags& flags, bool driver_defaults, Conv& conv) {
  const auto size = [&](Flags::Names names, std::int64_t fallback) {
    return driver_defaults ? flags.integer(names).value_or(fallback) : flags.required_integer(names);
  };
  const auto get = [&](Flags::Names names, std::int64_t fallback) {
    return flags.integer(names).value_or(fallback);
  };
  conv.n = size({"n", "batchsize"}, 100);
  conv.c = size({"c", "in_channels"}, 3);
  conv.k = size({"k", "out_channels"}, 32);
  conv.groups = std::max<std::int64_t>(get({"g", "group_count"}, 1), 1);
  conv.h = {size({"H", "in_h"}, 32),        size({"y", "fil_h"}, 3),     get({"p", "pad_h"}, 0),
            get({"u", "conv_stride_h"}, 1), get({"l", "dilation_h"}, 1), get({"Y", "trans_output_pad_h"}, 0)};
  conv.w = {size({"W", "in_w"}, 32),        size({"x", "fil_w"}, 3),     get({"q", "pad_w"}, 0),
            get({"v", "conv_stride_w"}, 1), get({"j", "dilation_w"}, 1), get({"X", "trans_output_pad_w"}, 0)};
  conv.d = {get({"in_d", "!"}, 32),         get({"fil_d", "@"}, 3),      get({"pad_d", "$"}, 0),
            get({"conv_stride_d", "#"}, 1), get({"dilation_d", "^"}, 1), get({"trans_output_pad_d", "%"}, 0)};
  const std::int64_t dimensions = get({"spatial_dim", "_"}, 2);
  if (dimensions != 2 && dimensions != 3)
    fail(ErrorKind::bad_input, "--spatial_dim is 2 or 3, not {}", dimensions);
  conv.is_3d = dimensions == 3;
  if (!conv.is_3d) conv.d = {};

  const std::string mode = flags.text({"m", "mode"}).value_or("conv");
  if (!is_one_of(mode, {"conv", "trans"}))
    fail(ErrorKind::bad_input, "-m is conv or trans, not '{}'", excerpt(mode));
  conv.transposed = mode == "trans";
}

void apply_pad_mode(const std::string& mode, Conv& conv) {
  if (!is_one_of(mode, {"default", "same", "valid"})) {
    fail(ErrorKind::bad_input, "-z is default, same or valid, not '{}'", excerpt(mode));
  }
  const auto axes = {&conv.d, &conv.h, &conv.w};
  const bool undilated = std::ranges::all_of(axes, [](const ConvAxis* axis) { return axis->dilation == 1; });
  const bool pointwise = std::ranges::all_of(axes, [](const ConvAxis* axis) { return axis->filter == 1; });
  if (mode == "default" || conv.transposed || !(undilated || pointwise)) return;
  for (ConvAxis* axis : axes) {
    if (axis->stride < 1 || axis->filter < 1 || axis->input < 1) continue;  // Refused later.
    const std::int64_t last_step = (axis->input - 1) % axis->stride + 1;
    axis->pad = mode == "same" ? std::max<std::int64_t>(axis->filter - last_step, 0) / 2 : 0;
  }
}

/// The layout that has the same memory as `order`, in which the axes of `unit_axes` may be anywhere.
std::optional<ConvLayout> layout_like(const std::string& order, std::string_view unit_axes, bool is_3d) {
  if (const std::optional<ConvLayout> exact = parse_layout(order)) return exact;
  const auto squeezed = [&](std::string axes) {
    std::erase_if(axes, [&](char axis) { return contains(unit_axes, {&axis, 1}); });
    return axes;
  };
  for (const ConvLayout layout : {ConvLayout::nhwc, ConvLayout::nchw}) {
    if (squeezed(to_lower(name(layout, is_3d))) == squeezed(order)) return layout;
  }
  return std::nullopt;
}

/// The letters of a tensor's axes that have one element. An output's positions are not known yet.
std::string unit_axes(std::string_view tensor, const Conv& conv) {
  const bool is_filter = tensor == "fil_layout", is_input = tensor == "in_layout";
  if (is_filter && conv.transposed) return {};
  const auto positions = [&](const ConvAxis& axis) {
    return is_filter ? axis.filter : is_input ? axis.input : 0;
  };
  std::string axes;
  for (const auto& [letter, extent] : {std::pair{'n', is_filter ? conv.k : conv.n},
                                       {'c', is_filter  ? conv.c / conv.groups
                                             : is_input ? conv.c
                                                        : conv.k},
                                       {'d', positions(conv.d)},
                                       {'h', positions(conv.h)},
                                       {'w', positions(conv.w)}}) {
    if (extent == 1) axes += letter;
  }
  return axes;
}

/// Also reads rocMLIR's spellings, with digits for the axes and a letter for the group: NGC01, KYXC.
std::optional<ConvLayout> read_layout(Flags& flags, Flags::Names names, const Conv& conv) {
  const std::optional<std::string> spelling = flags.text(names);
  if (!spelling) return std::nullopt;
  const std::string_view tensor = *std::next(names.begin());
  const bool is_filter = tensor == "fil_layout";
  const std::string_view from = "012zyxk";
  const std::string to = std::string(conv.is_3d ? "dhwdhw" : "hw2dhw") + (is_filter ? 'n' : 'c');
  std::string order = *spelling;
  for (char& letter : order) {
    if (const std::size_t at = from.find(letter); at != std::string_view::npos) letter = to[at];
  }
  const bool usual_groups =
      conv.groups == 1 || !contains(order, "g") || contains(order, is_filter ? "gn" : "gc");
  if (const std::size_t at = order.find('g'); at != std::string::npos) order.erase(at, 1);
  if (!std::ranges::is_permutation(order, std::string_view(conv.is_3d ? "ncdhw" : "nchw"))) {
    fail(ErrorKind::bad_input, "-{} takes a {}D layout such as {} or {}, not '{}'", *names.begin(),
         conv.is_3d ? 3 : 2, name(ConvLayout::nchw, conv.is_3d), name(ConvLayout::nhwc, conv.is_3d),
         excerpt(*spelling));
  }
  const std::optional<ConvLayout> layout = layout_like(order, unit_axes(tensor, conv), conv.is_3d);
  if (!layout || !usual_groups) flags.add_extra(fmt::format("{}={}", tensor, *spelling));
  return layout.value_or(ConvLayout::nchw);
}

std::optional<InputType> read_type(std::string_view verb, Flags& flags) {
  std::optional<InputType> type;
  // `-t` is the driver's timing switch, but a type there can mean only one thing.
  flags.ignore_if_bare({"t", "time"});
  if (const auto value = flags.text({"t", "time"}); value && !parse_integer(*value))
    type = flags.input_type(*value);
  if (verb.empty()) return type;
  if (verb == "conv") return type.value_or(ElementType::f32);
  const std::vector<std::string_view> parts = split(verb.substr(4), '_');
  const InputType named = flags.input_type(parts.front());
  if (parts.size() > 2 || parts.back() != parts.front())
    flags.add_extra(fmt::format("type={}", verb.substr(4)));
  if (type && type != named) fail(ErrorKind::bad_input, "-t {} contradicts {}", name(*type), excerpt(verb));
  return named;
}

/// The `-F` mask. Old logs give the direction only in the name of the function that logged the line.
std::optional<int> read_mask(Flags& flags, std::string_view log_prefix) {
  if (const std::optional<std::int64_t> mask = flags.integer({"F", "forw"})) {
    if (*mask < 0 || *mask > all_directions)
      fail(ErrorKind::bad_input, "-F is a mask from 0 to 7, not {}", *mask);
    return *mask == 0 ? all_directions : static_cast<int>(*mask);
  }
  if (contains(log_prefix, "convolutionforward")) return static_cast<int>(Direction::fwd);
  if (contains(log_prefix, "convolutionbackwarddata")) return static_cast<int>(Direction::bwd);
  if (contains(log_prefix, "convolutionbackwardweights")) return static_cast<int>(Direction::wrw);
  return std::nullopt;
}

int swept_mask(const Sweep& sweep) {
  int mask = 0;
  for (const std::string& text : sweep.directions) {
    if (const auto direction = parse_direction(text)) mask |= static_cast<int>(*direction);
  }
  return mask == 0 ? all_directions : mask;
}

std::vector<ConvLayout> swept_layouts(const Sweep& sweep) {
  std::vector<ConvLayout> layouts;
  for (const std::string& text : sweep.layouts) {
    if (const auto layout = parse_layout(text)) layouts.push_back(*layout);
  }
  return layouts;
}

void ignore_driver_flags(Flags& flags) {
  flags.ignore({"i", "iter",        "V", "verify",   "w", "wall",
                "s", "search",      "S", "solution", "P", "printconv",
                "o", "dump_output", "G", "gpualloc", "C", "verification_cache",
                "d", "in_data",     "e", "weights",  "a", "in_bias",
                "D", "dout_data"});
  flags.ignore_if_off({"b", "bias", "r", "pad_val", "Z", "tensor_vect", "U", "in_cast_type", "T",
                       "out_cast_type", "R", "wei_cast_type"});
  if (const std::int64_t length = flags.integer({"L", "vector_length"}).value_or(1); length != 1) {
    flags.add_extra(fmt::format("vector_length={}", length));
  }
  flags.rename([](const std::string& name, const std::string&) -> std::string {
    constexpr std::pair<std::string_view, const char*> long_names[] = {
        {"b", "bias"},         {"r", "pad_val"},       {"Z", "tensor_vect"},
        {"U", "in_cast_type"}, {"T", "out_cast_type"}, {"R", "wei_cast_type"}};
    for (const auto& [letter, long_name] : long_names) {
      if (name == letter) return long_name;
    }
    return name;
  });
}

}  // namespace

ListEntry read_conv(std::string_view verb, Flags flags, const Sweep& sweep, std::string_view log_prefix) {
  if (flags.empty()) fail(ErrorKind::bad_input, "the convolution has no flags");
  restore_case(flags);
  const bool has_verb = !verb.empty();
  Conv conv;
  read_shape(flags, has_verb, conv);
  apply_pad_mode(flags.text({"z", "pad_mode"}).value_or("default"), conv);
  std::optional<InputType> type = read_type(verb, flags);
  // MIOpen's default math type, which is 0, allows tf32.
  if (flags.integer({"M", "math_type"}) == 0 && type == ElementType::f32) type = tf32;
  const std::optional<int> mask = read_mask(flags, log_prefix);
  const std::optional<ConvLayout> in = read_layout(flags, {"I", "in_layout"}, conv);
  const std::optional<ConvLayout> filter = read_layout(flags, {"f", "fil_layout"}, conv);
  const std::optional<ConvLayout> out = read_layout(flags, {"O", "out_layout"}, conv);
  ListEntry entry = read_rocmlir_tuning_flags(flags);
  ignore_driver_flags(flags);
  const EpilogueFlags epilogue(flags);
  conv.extras = flags.take_extras();

  std::vector<InputType> types = type ? std::vector{*type} : sweep.types;
  if (types.empty()) types = {ElementType::f32, ElementType::f16, ElementType::i8};
  std::vector<ConvLayout> layouts = swept_layouts(sweep);
  const bool sweeps_layouts = !has_verb || !layouts.empty();
  if (layouts.empty())
    layouts = has_verb ? std::vector{ConvLayout::nchw} : std::vector{ConvLayout::nhwc, ConvLayout::nchw};
  const int directions = mask.value_or(swept_mask(sweep));
  // 8-bit types run forward only, so a sweep leaves their other directions out, unless nothing would be left.
  const bool has_others = (directions & static_cast<int>(Direction::fwd)) != 0 ||
                          std::ranges::any_of(types, [](InputType each) { return size_bytes(each) > 1; });
  const bool prunes = has_others && (!type || directions == all_directions);

  const ConvOmissions omit{.verb = !has_verb,
                           .type = !type,
                           .in_layout = sweeps_layouts && !in,
                           .filter_layout = sweeps_layouts && !filter,
                           .out_layout = sweeps_layouts && !out};
  for (const Direction direction : {Direction::fwd, Direction::bwd, Direction::wrw}) {
    if ((directions & static_cast<int>(direction)) == 0) continue;
    for (const InputType each : types) {
      if (prunes && size_bytes(each) == 1 && direction != Direction::fwd) continue;
      for (const ConvLayout layout : layouts) {
        conv.direction = direction;
        conv.type = each;
        // A layer's bias and activation are no part of the convolutions that give its gradients.
        conv.epilogue = direction == Direction::fwd ? epilogue.program(conv.out_type()) : epilogue.general;
        conv.in_layout = in.value_or(layout);
        conv.filter_layout = filter.value_or(layout);
        conv.out_layout = out.value_or(layout);
        entry.add(canonical(conv));
        if (!entry.line.empty()) continue;
        // Written as a bias or an activation, a program would be for the forward direction alone.
        const bool is_for_all = !epilogue.general.empty() && directions != static_cast<int>(direction);
        if (is_for_all) conv.epilogue = {};
        entry.line = write_line(canonical(conv), omit, mask || has_verb ? directions : 0) +
                     (is_for_all ? " -epilogue " + epilogue.general.text() : "");
      }
    }
  }
  return entry;
}

}  // namespace warpsmith
