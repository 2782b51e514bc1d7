#include "generate/core/cuda_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/text/strings.hpp"
#include "generate/core/pieces.hpp"

namespace warpsmith {

int cuda_capability(const DeviceInfo& device) {
  return device.arch.starts_with("sm_") ? static_cast<int>(parse_integer(device.arch.substr(3)).value_or(0))
                                        : 0;
}

std::string common_obstacle(const Gemm& gemm) {
  using enum ElementType;
  const bool alike =
      gemm.a_type == gemm.b_type || (is_8_bit_float(gemm.a_type) && is_8_bit_float(gemm.b_type));
  if (!alike || gemm.a_type == f64 || gemm.a_type == i32 || gemm.out_type == f64)
    return fmt::format("it does not multiply {} by {} into {}", name(gemm.a_type), name(gemm.b_type),
                       name(gemm.out_type));
  constexpr std::int64_t limit = (std::int64_t{1} << 31) - 4096;
  if (std::max({gemm.m, gemm.n, gemm.k}) > limit ||
      gemm.batch * ceil_div(gemm.m, 8) * ceil_div(gemm.n, 16) > limit / most_split) {
    return "it counts rows, columns and blocks in 31 bits";
  }
  return {};
}

std::string_view ptx_type(InputType type) {
  if (is_8_bit_float(type)) return type == ElementType::fp8 ? "e4m3" : "e5m2";
  return type == ElementType::i8 ? "s8" : name(multiplied_as(type));
}

Settings::Settings(const Gemm& gemm) {
  code(fmt::format("using Sum = {};\nusing OutBits = u{};", is_integer(gemm.a_type) ? "int" : "float",
                   8 * size_bytes(gemm.out_type)));
  type("out_type", gemm.out_type);
  number("element_bytes", size_bytes(gemm.a_type));
  flag("promotes", is_8_bit_float(gemm.a_type));
  flag("scales", gemm.epilogue.alpha != 1);
  flag("reads_c", gemm.reads_c());
}

Settings& Settings::number(std::string_view field, std::int64_t value) {
  return code(fmt::format("static constexpr int {} = {};", field, value));
}

Settings& Settings::flag(std::string_view field, bool value) {
  return code(fmt::format("static constexpr bool {} = {};", field, value));
}

Settings& Settings::type(std::string_view field, ElementType value) {
  return code(fmt::format("static constexpr int {} = TYPE_{};", field, name(value)));
}

Settings& Settings::tile(const TileShape& shape, const std::array<PaddedLayout, 2>& operands) {
  number("tile_m", shape.rows).number("tile_n", shape.columns).number("depth", shape.depth);
  number("threads", shape.threads).number("stages", shape.stages);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const PaddedLayout& operand = operands[i];
    nest(i == 0 ? "A" : "B", Settings()
                                 .flag("k_major", operand.k_major)
                                 .flag("transposes", operand.transposes)
                                 .number("extent", operand.extent)
                                 .number("copy_bytes", operand.copy_bytes)
                                 .number("pitch", operand.pitch));
  }
  return *this;
}

Settings& Settings::after_primitives(const DeviceInfo& device) {
  includes_ =
      fmt::format("#include \"{}\"\n", cuda_capability(device) > 0 ? "cuda/ptx.cuh" : "hip/primitives.cuh");
  return *this;
}

Settings& Settings::before_file(std::string_view header) {
  later_includes_ += fmt::format("#include \"{}\"\n", header);
  return *this;
}

Settings& Settings::nest(std::string_view field, const Settings& inner) {
  return code(fmt::format("struct {} {{\n{}}};", field, inner.text_));
}

Settings& Settings::code(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) text_.append("  ").append(line).push_back('\n');
  return *this;
}

KernelSource Settings::source(std::string_view file, std::span<const Feed> feeds) const {
  const auto uses = [&](Repack repack) { return std::ranges::count(feeds, repack, &Feed::repack) > 0; };
  const bool repacks = uses(Repack::plain) || uses(Repack::transposing);
  Settings all = *this;
  if (repacks) all.flag("repack_transposes", uses(Repack::transposing)).before_file("cuda/repack.cuh");
  return embedded_source(
      file, fmt::format("#include \"portable/elements.h\"\n{}\nstruct Config {{\n{}}};\n{}", includes_,
                        all.text_, all.later_includes_));
}

void Settings::append_to(KernelSource& whole, std::string_view space, std::string_view file) const {
  whole.text += fmt::format("namespace {0} {{\n{1}}}\nusing namespace {0};\n", space, source(file).text);
}

std::string placeholders(int first, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format("{}%{}", i > 0 ? "," : "", first + i);
  return text;
}

std::string constraints(std::string_view constraint, std::string_view array, int count) {
  std::string text;
  for (int i = 0; i < count; ++i)
    text += fmt::format("{}\"{}\"({}[{}])", i > 0 ? ", " : "", constraint, array, i);
  return text;
}

Output output_of(const Gemm& gemm) {
  return {gemm.ldc,
          gemm.stride_c,
          gemm.ldd,
          gemm.stride_d,
          static_cast<std::int32_t>(gemm.m),
          static_cast<std::int32_t>(gemm.n),
          static_cast<float>(gemm.epilogue.alpha),
          static_cast<float>(gemm.epilogue.beta)};
}

PatchOrder order_patches(const Output& output, std::int64_t batch, int height, int width, int concurrent,
                         int tallest_band) {
  const std::int64_t rows = ceil_div(output.m, height);
  const std::int64_t columns = ceil_div(output.n, width);
  // The patches that run together read the fewest bytes when they form a square.
  const double square_rows = std::sqrt(1.0 * std::max(concurrent, 1) * width / height);
  const std::int64_t bands = std::max<std::int64_t>(1, std::llround(static_cast<double>(rows) / square_rows));
  const std::int64_t band = std::min<std::int64_t>(ceil_div(rows, bands), tallest_band);
  const std::int64_t last_band = (rows - 1) / band;
  return {.count = static_cast<std::uint32_t>(batch * rows * columns),
          .last_band = to_int(last_band),
          .last_column = to_int(columns - 1),
          .per_batch = divisor(rows * columns),
          .per_band = divisor(band * columns),
          .band = divisor(band),
          .last_height = divisor(rows - last_band * band)};
}

std::vector<PlannedArgument> gemm_arguments(const Gemm& gemm, const std::array<Feed, 2>& feeds,
                                            const std::array<Place, 2>& places, const PatchOrder& order) {
  const auto strides = [&](std::size_t i) {
    const Matrix matrix = feeds[i].matrix();
    const std::int64_t bytes = size_bytes(matrix.type);
    // Even a copy of nothing needs an aligned address, and a lone row may have any pitch.
    return by_value(Strides{matrix.rows > 1 ? matrix.pitch * bytes : 0, matrix.batch_stride * bytes});
  };
  return {places[0],
          strides(0),
          places[1],
          strides(1),
          Place{operand_c},
          Place{operand_d},
          by_value(output_of(gemm)),
          by_value(order),
          by_value(static_cast<std::int32_t>(gemm.k))};
}

}  // namespace warpsmith
