// rocblas-bench and hipblaslt-bench are column-major. The same memory read as row-major holds the
// transposes, and D' = B' A', so m changes places with n and A with B.
#include <algorithm>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "problem/dialects.hpp"
#include "problem/epilogue/common_epilogue.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t default_size = 128;

/// How a function of one of the libraries reads its flags.
struct Convention {
  std::string precision;
  std::string compute_type;
  std::int64_t least_default_pitch = 0;
  bool batched = true;
  bool strided = true;
  bool has_d = true;  ///< Otherwise the result overwrites C.
  bool has_epilogue = false;
};

void read_blas_types(Flags& flags, const Convention& convention, Gemm& gemm) {
  const auto type = [&](std::string_view flag) {
    return flags.input_type(flags.text({flag}).value_or(convention.precision));
  };
  gemm.b_type = type("a_type");
  gemm.a_type = type("b_type");
  const bool names_d = flags.has({"d_type"});
  const ElementType c_type = type("c_type").stored;
  gemm.out_type = names_d ? type("d_type").stored : c_type;
  if (gemm.reads_c() && c_type != gemm.out_type) flags.add_extra(fmt::format("c_type={}", name(c_type)));

  std::string compute = flags.text({"compute_type"}).value_or(convention.compute_type);
  if (compute.starts_with("c_")) compute.erase(0, 2);
  if (compute.ends_with("_r")) compute.resize(compute.size() - 2);
  const bool allows_tf32 = flags.integer({"math_mode"}) == 1 || is_one_of(compute, {"xf32", "x"});
  if (allows_tf32 && gemm.a_type == ElementType::f32 && gemm.b_type == ElementType::f32) {
    gemm.a_type = gemm.b_type = tf32;
  }
  if (is_one_of(compute, {"f16", "h", "bf16"})) {
    flags.add_extra("16-bit_accumulation");
  } else if (!is_one_of(compute, {"f32", "s", "i32", "xf32", "x"}) && gemm.a_type != ElementType::f64) {
    flags.add_extra("compute_type=" + compute);
  }
}

/// Takes hipblaslt-bench's bias and activation where a program does exactly the same. Flags that it leaves
/// become extras. The bias has an element for each row of the column-major D, which is a column of ours.
EpilogueProgram read_blas_epilogue(Flags& flags, ElementType out_type) {
  // These give the others another meaning: a derivative, a bias's gradient or a second output.
  if (flags.has({"gradient", "use_e"})) return {};
  CommonEpilogue common;
  if (const std::optional<std::string> given = flags.text({"activation_type"})) {
    if (given == "relu") common.activation = StepKind::relu;
    if (given == "gelu") common.activation = StepKind::gelu_tanh;
    if (given == "swish") common.activation = StepKind::silu;
    if (common.activation) {
      flags.ignore({"activation_arg1", "activation_arg2"});
    } else {
      flags.add_extra("activation_type=" + *given);
    }
  }
  if (!flags.has({"bias_vector"})) return common.program(out_type);

  const std::string spelling = flags.text({"bias_type"}).value_or("default");
  const ElementType type = spelling == "default" ? out_type : flags.input_type(spelling).stored;
  if (type != bias_type(type)) flags.add_extra(fmt::format("bias_type={}", name(type)));
  // A source of b makes the vector as long as the other side of D.
  if (const std::string source = flags.text({"bias_source"}).value_or("d"); !is_one_of(source, {"a", "d"}))
    flags.add_extra("bias_source=" + source);
  flags.ignore({"bias_vector"});
  common.has_bias = true;
  return common.program(type);
}

ListEntry read_column_major(Flags& flags, const Convention& convention) {
  if (!flags.has({"m", "n", "k", "sizem", "sizen", "sizek"}))
    fail(ErrorKind::bad_input, "the GEMM has no sizes");
  const std::int64_t batch = flags.integer({"batch_count", "batch"}).value_or(1);
  Gemm gemm{.trans_a = flags.boolean({"transposeb", "transb"}).value_or(false),
            .trans_b = flags.boolean({"transposea", "transa"}).value_or(false),
            .batch = convention.batched ? batch : 1,
            .m = flags.integer({"n", "sizen"}).value_or(default_size),
            .n = flags.integer({"m", "sizem"}).value_or(default_size),
            .k = flags.integer({"k", "sizek"}).value_or(default_size),
            .epilogue = {flags.real({"alpha"}).value_or(1), flags.real({"beta"}).value_or(0)}};
  const std::int64_t least = std::min({gemm.batch, gemm.m, gemm.n, gemm.k});
  if (least == 0) fail(ErrorKind::unsupported, "an empty GEMM");
  if (least < 0) fail(ErrorKind::bad_input, "sizes must be at least 1, not {}", least);
  read_blas_types(flags, convention, gemm);
  if (convention.has_epilogue) gemm.epilogue.program = read_blas_epilogue(flags, gemm.out_type);

  std::set<std::string> notes;
  const auto place = [&](char letter, Matrix matrix, std::int64_t& pitch, std::int64_t& stride) {
    const std::optional<std::int64_t> given_pitch = flags.integer({fmt::format("ld{}", letter)});
    matrix.pitch = pitch = std::max(given_pitch.value_or(convention.least_default_pitch), matrix.columns);
    if (given_pitch.value_or(0) > 0 && given_pitch != pitch)
      notes.insert(fmt::format("ld{} is raised to {}, as the driver does", letter, pitch));
    const std::optional<std::int64_t> given =
        flags.integer({fmt::format("stride_{}", letter), fmt::format("bs{}", letter)});
    stride = given && convention.strided ? *given : dense_stride(matrix);
  };
  place('a', gemm.b(), gemm.ldb, gemm.stride_b);
  place('b', gemm.a(), gemm.lda, gemm.stride_a);
  place('c', gemm.c(), gemm.ldc, gemm.stride_c);
  if (convention.has_d) {
    place('d', gemm.d(), gemm.ldd, gemm.stride_d);
  } else {
    flags.ignore({"ldd", "stride_d"});
    gemm.ldd = gemm.ldc;
    gemm.stride_d = gemm.stride_c;
  }

  // rocBLAS's bits 2 and 8 only choose a kernel, and bit 1 packs i8 alone.
  const std::int64_t harmless_bits = gemm.a_type == ElementType::i8 ? 0b1010 : 0b1011;
  flags.ignore_if_off({"flags", "alphai", "betai"});
  if (const std::int64_t bits = flags.integer({"flags"}).value_or(0); (bits & ~harmless_bits) != 0) {
    flags.add_extra(fmt::format("flags={}", bits));
  }
  flags.ignore({"i",
                "iters",
                "j",
                "cold_iters",
                "v",
                "verify",
                "norm_check",
                "device",
                "initialization",
                "algo",
                "solution_index",
                "workspace",
                "log_function_name",
                "log_datatype",
                "rotating",
                "flush",
                "workspace_size",
                "unit_check",
                "allclose_check",
                "timing",
                "kernel_name",
                "solution_name"});
  const std::int64_t count = read_count(flags, {"call_count"});
  gemm.extras = flags.take_extras();
  ListEntry entry = entry_of(canonical(gemm));
  entry.count = count;
  entry.notes = std::move(notes);
  return entry;
}

void fold_case(Flags& flags) {
  flags.rename([](const std::string& name, const std::string&) { return to_lower(name); });
}

/// A grouped GEMM repeats its flags for each member. The first member stands for it; extras keep the rest.
void keep_first_of_group(Flags& flags) {
  for (const std::string_view flag :
       {"m", "n", "k", "lda", "ldb", "ldc", "ldd", "stride_a", "stride_b", "stride_c", "stride_d"}) {
    const std::vector<std::string> values = flags.all({flag});
    if (!values.empty()) flags.add(flag, values.front());
    if (values.size() > 1) flags.add_extra(fmt::format("{}={}", flag, join(values, ",")));
  }
}

}  // namespace

ListEntry read_rocblas(Flags flags) {
  fold_case(flags);
  const std::optional<std::string> function = flags.text({"f", "function"});
  if (!function) fail(ErrorKind::bad_input, "-f is missing");
  std::string_view base = *function;
  if (base.starts_with("rocblas_")) base.remove_prefix(8);
  if (base.ends_with("_64")) base.remove_suffix(3);
  const bool extended = base.ends_with("_ex");
  if (extended) base.remove_suffix(3);
  if (!is_one_of(base, {"gemm", "gemm_batched", "gemm_strided_batched"})) {
    fail(ErrorKind::unsupported, "another operation (rocBLAS {})", excerpt(*function));
  }
  const std::string precision = flags.text({"r", "precision"}).value_or("f32_r");
  flags.ignore({"atomics_allowed", "atomics_not_allowed", "outofplace", "api", "flush_batch_count",
                "flush_memory_size", "any_stride", "atomics_mode", "c_noalias_d", "pointer_mode_host",
                "pointer_mode_device"});
  // Only f16 has functions that accumulate in 16 bits.
  return read_column_major(flags, {.precision = precision,
                                   .compute_type = is_one_of(precision, {"f16_r", "h"}) ? "f16" : "f32",
                                   .least_default_pitch = default_size,
                                   .batched = base != "gemm",
                                   .strided = base == "gemm_strided_batched",
                                   .has_d = extended});
}

ListEntry read_hipblaslt(Flags flags) {
  fold_case(flags);
  if (const std::string function = flags.text({"f", "function"}).value_or("matmul"); function != "matmul") {
    fail(ErrorKind::unsupported, "another operation (hipBLASLt {})", excerpt(function));
  }
  flags.ignore_if_off({"activation_type", "scalea", "scaleb", "scalec", "scaled", "bias_vector",
                       "bias_stride", "grouped_gemm", "scalealpha_vector", "gradient", "use_e", "swizzlea",
                       "swizzleb", "amaxd", "amaxscalea", "amaxscaleb", "batch_mode"});
  if (flags.has({"grouped_gemm"})) keep_first_of_group(flags);
  // These describe a feature that another flag switches on.
  if (!flags.has({"bias_vector"})) flags.ignore({"bias_type", "bias_source"});
  if (!flags.has({"activation_type"})) flags.ignore({"activation_arg1", "activation_arg2"});
  if (!flags.has({"use_e"})) flags.ignore({"aux_type", "lde", "stride_e"});
  flags.ignore({"api_method", "algo_method", "requested_solution", "print_kernel_info", "scale_type",
                "splitk", "wgm", "use_gpu_timer", "use_user_args", "skip_slow_solution_ratio", "any_stride",
                "c_equal_d"});
  return read_column_major(flags, {.precision = flags.text({"r", "precision"}).value_or("f16_r"),
                                   .compute_type = "f32",
                                   .has_epilogue = true});
}

}  // namespace warpsmith
