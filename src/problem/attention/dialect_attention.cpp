#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "problem/attention/attention.hpp"
#include "problem/dialects.hpp"

namespace warpsmith {
namespace {

std::array<std::int64_t, 3> read_strides(std::string_view flag, std::string_view text) {
  const std::vector<std::string_view> words = split(text, ',');
  std::array<std::int64_t, 3> strides{};
  for (std::size_t i = 0; i < strides.size(); ++i) {
    const std::optional<std::int64_t> stride = words.size() == 3 ? parse_integer(words[i]) : std::nullopt;
    if (!stride) {
      fail(ErrorKind::bad_input,
           "-{} takes the strides of the batch, the head and the position, as in 4096,64,512, not '{}'", flag,
           excerpt(text));
    }
    strides[i] = *stride;
  }
  return strides;
}

}  // namespace

ListEntry read_attention(Flags flags, const Sweep& sweep) {
  const auto is_on = [&](std::string_view flag) { return flags.boolean({flag}).value_or(false); };
  const std::string layout = flags.text({"layout"}).value_or("bhsd");
  if (!is_one_of(layout, {"bhsd", "bshd"}))
    fail(ErrorKind::bad_input, "-layout is bhsd or bshd, not '{}'", excerpt(layout));
  const bool heads_inside = layout == "bshd";
  Attention attention{.batch = flags.integer({"g"}).value_or(1),
                      .query_heads = flags.integer({"num_heads_q"}).value_or(1),
                      .key_heads = flags.integer({"num_heads_kv"}).value_or(1),
                      .queries = flags.required_integer({"seq_len_q"}),
                      .keys = flags.required_integer({"seq_len_k"}),
                      .key_depth = flags.required_integer({"head_dim_qk"}),
                      .value_depth = flags.required_integer({"head_dim_v"}),
                      .by_channel = {is_on("transq"), !flags.boolean({"transk"}).value_or(heads_inside),
                                     is_on("transv"), is_on("transo")},
                      .heads_inside = heads_inside,
                      .scale = static_cast<float>(flags.real({"scale"}).value_or(1)),
                      .is_causal = is_on("causal"),
                      .window = flags.integer({"window"}).value_or(0),
                      .has_bias = is_on("with-attn-bias"),
                      .has_lengths = is_on("with-lengths"),
                      .returns_lse = is_on("return_lse")};
  for (const auto& [operand, flag] : Attention::stride_flags) {
    if (const std::optional<std::string> text = flags.text({flag}))
      attention.strides[operand] = read_strides(flag, *text);
  }
  if (const std::int64_t splits = flags.integer({"split_kv"}).value_or(1); splits != 1)
    flags.add_extra(fmt::format("split_kv={}", splits));
  ListEntry entry = read_rocmlir_tuning_flags(flags);
  flags.ignore_if_off(
      {"with-attn-scale", "transbias", "sliding_window_look_back", "sliding_window_size", "dropout"});

  const std::optional<std::string> type = flags.text({"t"});
  std::vector<InputType> types = type ? std::vector{flags.input_type(*type)} : sweep.types;
  if (types.empty()) types = {ElementType::f32, ElementType::f16, ElementType::bf16};
  const std::optional<bool> is_backward = flags.boolean({"backward"});
  std::set<bool> directions;
  for (const std::string& direction : sweep.directions) directions.insert(direction != "fwd");
  if (is_backward || directions.empty()) directions = {is_backward.value_or(false)};
  attention.extras = flags.take_extras();
  for (const InputType each : types) {
    attention.type = each;
    for (const bool direction : directions) {
      attention.is_backward = direction;
      entry.add(canonical(attention));
    }
  }
  attention.is_backward = is_backward.value_or(false);
  entry.line = canonical(attention).line(type.has_value());
  return entry;
}

}  // namespace warpsmith
