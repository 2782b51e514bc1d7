
#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "problem/dialects.hpp"
#include "problem/epilogue/common_epilogue.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {
namespace {

using TypePair = std::pair<InputType, InputType>;

/// "f16", or "fp8_bf8" for A's type and B's.
TypePair read_types(const std::string& spelling, Flags& flags) {
  const std::vector<std::string_view> parts = split(spelling, '_');
  if (parts.size() == 2 && !is_one_of(parts[1], {"r", "c", "fnuz"}) && !contains(parts[0], "float8") &&
      !contains(parts[0], "float4")) {
    return {flags.input_type(parts[0]), flags.input_type(parts[1])};
  }
  const InputType type = flags.input_type(spelling);
  return {type, type};
}

std::vector<std::pair<bool, bool>> swept_transposes(const Sweep& sweep) {
  std::vector<std::pair<bool, bool>> chosen;
  for (const std::string& layout : sweep.layouts) {
    const std::string lower = to_lower(layout);
    if (is_one_of(lower, {"nn", "nt", "tn", "tt"})) chosen.emplace_back(lower[0] == 't', lower[1] == 't');
  }
  if (chosen.empty()) chosen = {{false, false}, {false, true}, {true, false}, {true, true}};
  return chosen;
}

/// An operand's pitch and stride as a line gives them.
struct Placement {
  std::optional<std::int64_t> pitch;
  std::optional<std::int64_t> stride;

  void apply(Matrix matrix, std::int64_t& pitch_field, std::int64_t& stride_field) const {
    matrix.pitch = pitch_field = pitch.value_or(matrix.columns);
    // The pitch of a single row is reset later, but still spaces the batch.
    stride_field = stride ? *stride : dense_stride(matrix);
  }
};

}  // namespace

ListEntry read_gemm(Flags flags, const Sweep& sweep) {
  flags.rename([](const std::string& name, const std::string&) { return to_lower(name); });
  Gemm gemm{.batch = flags.integer({"g"}).value_or(1),
            .m = flags.required_integer({"m"}),
            .n = flags.required_integer({"n"}),
            .k = flags.required_integer({"k"}),
            .epilogue = {flags.real({"alpha"}).value_or(1), flags.real({"beta"}).value_or(0)}};
  const std::optional<bool> trans_a = flags.boolean({"transa"});
  const std::optional<bool> trans_b = flags.boolean({"transb"});
  const Placement a{flags.integer({"lda"}), flags.integer({"stride_a"})};
  const Placement b{flags.integer({"ldb"}), flags.integer({"stride_b"})};
  const Placement c{flags.integer({"ldc"}), flags.integer({"stride_c"})};
  const Placement d{flags.integer({"ldd"}), flags.integer({"stride_d"})};
  if (a.pitch && !trans_a) fail(ErrorKind::bad_input, "-lda needs -transA, which decides what a row is");
  if (b.pitch && !trans_b) fail(ErrorKind::bad_input, "-ldb needs -transB, which decides what a row is");

  std::vector<TypePair> types;
  const std::optional<std::string> type = flags.text({"t"});
  if (type) {
    types = {read_types(*type, flags)};
  } else {
    const std::vector<InputType> usual{ElementType::f32, ElementType::f16, ElementType::i8};
    for (const InputType each : sweep.types.empty() ? usual : sweep.types) types.emplace_back(each, each);
  }
  const std::optional<std::string> out_type = flags.text({"out_datatype"});
  if (out_type) gemm.out_type = flags.input_type(*out_type).stored;
  ListEntry entry = read_rocmlir_tuning_flags(flags);
  flags.ignore_if_off({"transc", "transo", "transscalea", "transscaleb", "scaledgemm"});
  const EpilogueFlags epilogue(flags);
  gemm.extras = flags.take_extras();

  const GemmOmissions omit{.type = !type, .out_type = !out_type, .trans_a = !trans_a, .trans_b = !trans_b};
  for (const auto& [a_type, b_type] : types) {
    for (const auto& [swept_a, swept_b] : swept_transposes(sweep)) {
      gemm.a_type = a_type;
      gemm.b_type = b_type;
      if (!out_type) gemm.out_type = default_out_type(a_type);
      gemm.epilogue.program = epilogue.program(gemm.out_type);
      gemm.trans_a = trans_a.value_or(swept_a);
      gemm.trans_b = trans_b.value_or(swept_b);
      a.apply(gemm.a(), gemm.lda, gemm.stride_a);
      b.apply(gemm.b(), gemm.ldb, gemm.stride_b);
      c.apply(gemm.c(), gemm.ldc, gemm.stride_c);
      d.apply(gemm.d(), gemm.ldd, gemm.stride_d);
      entry.add(canonical(gemm));
      if (entry.line.empty()) entry.line = write_line(canonical(gemm), omit);
    }
  }
  return entry;
}

}  // namespace warpsmith
