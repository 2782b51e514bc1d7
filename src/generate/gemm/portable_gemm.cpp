#include "generate/gemm/portable_gemm.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// Names that are also the stems of OpenCL's vector types.
std::string_view storage_type(ElementType type) {
  if (size_bytes(type) == 4) return "int";
  return size_bytes(type) == 2 ? "ushort" : "uchar";
}

}  // namespace

void require_portable(const Gemm& gemm) {
  if (!gemm.extras.empty()) fail(ErrorKind::unsupported, "no kernel has {}", join(gemm.extras, ", "));
  const auto is_input = [](InputType type) { return type != ElementType::f64 && type != ElementType::i32; };
  if (!is_input(gemm.a_type) || size_bytes(gemm.a_type) != size_bytes(gemm.b_type) ||
      !is_input(gemm.b_type) || is_integer(gemm.a_type) != is_integer(gemm.b_type) ||
      gemm.out_type == ElementType::f64) {
    fail(ErrorKind::unsupported, "no kernel multiplies {} by {} into {}", name(gemm.a_type),
         name(gemm.b_type), name(gemm.out_type));
  }
}

std::vector<std::int64_t> numbers_in(std::string_view config, std::size_t count) {
  constexpr std::string_view digits = "0123456789";
  std::vector<std::int64_t> numbers(count);
  for (std::int64_t& number : numbers) {
    config.remove_prefix(std::min(config.find_first_of(digits), config.size()));
    const std::string_view text = config.substr(0, config.find_first_not_of(digits));
    number = parse_integer(text).value_or(0);
    config.remove_prefix(text.size());
  }
  return numbers;
}

std::vector<PlannedArgument> portable_gemm_arguments(const Gemm& gemm) {
  const GemmArguments sizes{.batch = gemm.batch,
                            .m = gemm.m,
                            .n = gemm.n,
                            .k = gemm.k,
                            .lda = gemm.lda,
                            .ldb = gemm.ldb,
                            .ldc = gemm.ldc,
                            .ldd = gemm.ldd,
                            .stride_a = gemm.stride_a,
                            .stride_b = gemm.stride_b,
                            .stride_c = gemm.stride_c,
                            .stride_d = gemm.stride_d,
                            .alpha = static_cast<float>(gemm.epilogue.alpha),
                            .beta = static_cast<float>(gemm.epilogue.beta)};
  return {Place{operand_a}, Place{operand_b}, Place{operand_c}, Place{operand_d}, by_value(sizes)};
}

KernelSource portable_gemm_source(std::string_view file, const Gemm& gemm,
                                  const std::vector<std::pair<std::string_view, std::int64_t>>& constants) {
  require_portable(gemm);
  std::string preamble = fmt::format(
      "#define A_TYPE TYPE_{}\n"
      "#define B_TYPE TYPE_{}\n"
      "#define OUT_TYPE TYPE_{}\n"
      "#define INPUT_STORAGE {}\n"
      "#define OUTPUT_STORAGE {}\n"
      "#define TRANS_A {:d}\n"
      "#define TRANS_B {:d}\n"
      "#define INTEGER_SUMS {:d}\n",
      name(gemm.a_type.stored), name(gemm.b_type.stored), name(gemm.out_type),
      storage_type(gemm.a_type.stored), storage_type(gemm.out_type), gemm.trans_a, gemm.trans_b,
      is_integer(gemm.a_type));
  for (const auto& [constant, value] : constants) preamble += fmt::format("#define {} {}\n", constant, value);
  return embedded_source(file, preamble);
}

}  // namespace warpsmith
