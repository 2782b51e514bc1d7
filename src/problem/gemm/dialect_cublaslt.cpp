// cuBLASLt's log has a line for each matmul, with its descriptors as "Adesc=[type=R_16F rows=64 ...]".
// Fields at their defaults are left out.
#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "problem/dialects.hpp"
#include "problem/epilogue/common_epilogue.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {
namespace {

constexpr auto npos = std::string_view::npos;

Flags fields_in(std::string_view text) {
  Flags fields;
  for (const std::string_view word : split(text, ' ')) {
    if (const std::size_t equals = word.find('='); equals != npos) {
      fields.add(word.substr(0, equals), word.substr(equals + 1));
    }
  }
  return fields;
}

Flags descriptor(std::string_view line, std::string_view name) {
  const std::size_t start = line.find(fmt::format("{}=[", name));
  const std::size_t end = line.find(']', start);
  if (end == npos) fail(ErrorKind::bad_input, "{} is missing or cut short", name);
  return fields_in(line.substr(start, end - start).substr(name.size() + 2));
}

/// A matrix as the product sees it, after any transposition.
struct Operand {
  ElementType type = ElementType::f32;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t pitch = 0;
  std::int64_t batch = 1;
  std::int64_t stride = 0;
  bool row_major = false;

  void transpose() {
    std::swap(rows, columns);
    row_major = !row_major;
  }
};

std::optional<ElementType> logged_type(std::string_view spelling) {
  static const std::map<std::string, ElementType, std::less<>> types{
      {"r_64f", ElementType::f64},   {"r_32f", ElementType::f32},     {"r_16f", ElementType::f16},
      {"r_16bf", ElementType::bf16}, {"r_8f_e4m3", ElementType::fp8}, {"r_8f_e5m2", ElementType::bf8},
      {"r_8i", ElementType::i8},     {"r_32i", ElementType::i32}};
  const auto found = types.find(spelling);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

Operand operand(std::string_view line, std::string_view name, std::vector<std::string>& extras) {
  Flags fields = descriptor(line, name);
  const std::string type = fields.text({"type"}).value_or("r_32f");
  const std::string order = fields.text({"order"}).value_or("order_col");
  if (!logged_type(type)) extras.push_back("type=" + type);
  if (!is_one_of(order, {"order_col", "order_row"}))
    fail(ErrorKind::unsupported, "a tiled layout ({})", excerpt(order));
  return {logged_type(type).value_or(ElementType::f32),
          fields.required_integer({"rows"}),
          fields.required_integer({"cols"}),
          fields.required_integer({"ld"}),
          fields.integer({"batchcount"}).value_or(1),
          fields.integer({"stridedbatchoffset"}).value_or(0),
          order == "order_row"};
}

void read_compute_type(Flags& compute, Gemm& gemm) {
  const std::string type = compute.text({"computetype"}).value_or("compute_32f");
  if (type == "compute_32f_fast_tf32") {
    if (gemm.a_type == ElementType::f32 && gemm.b_type == ElementType::f32) gemm.a_type = gemm.b_type = tf32;
  } else if (type.starts_with("compute_16f")) {
    gemm.extras.emplace_back("16-bit_accumulation");
  } else if (gemm.a_type == ElementType::f32 && !is_one_of(type, {"compute_32f", "compute_32f_pedantic"})) {
    gemm.extras.push_back("compute_type=" + type);
  }
}

/// The type of a bias or of an auxiliary matrix; nothing unless it is f32, f16 or bf16.
std::optional<ElementType> epilogue_type(Flags& compute, std::string_view field, ElementType otherwise) {
  const std::optional<std::string> given = compute.text({field});
  const std::optional<ElementType> type = given ? logged_type(*given) : otherwise;
  return type && *type == bias_type(*type) ? type : std::nullopt;
}

/// The program that does exactly what `epilogue` does to a column-major D; nothing if there is none. Such a
/// D's rows, for each of which a bias has an element, are the columns of `gemm`. The library's GELU is the
/// tanh form.
std::optional<EpilogueProgram> exact_program(std::string_view epilogue, Flags& compute, const Gemm& gemm) {
  // With 8-bit floats and an output that has no 16-bit type, the library's bias is bf16.
  const bool has_narrow_floats = size_bytes(gemm.a_type) == 1 && !is_integer(gemm.a_type);
  const ElementType usual_bias =
      has_narrow_floats && size_bytes(gemm.out_type) != 2 ? ElementType::bf16 : gemm.out_type;
  const std::optional<ElementType> bias = epilogue_type(compute, "biasdatatype", usual_bias);
  const bool is_bias_shared = gemm.batch == 1 || compute.integer({"biasbatchstride"}).value_or(0) == 0;
  CommonEpilogue common{.has_bias = epilogue.ends_with("bias")};
  if (common.has_bias && !(bias && is_bias_shared)) return std::nullopt;

  if (is_one_of(epilogue, {"bias", "relu", "relu_bias", "gelu", "gelu_bias"})) {
    if (epilogue != "bias")
      common.activation = epilogue.starts_with("relu") ? StepKind::relu : StepKind::gelu_tanh;
    return common.program(bias.value_or(gemm.out_type));
  }

  // A program's whole tensors are laid out as D. ReLU's auxiliary matrix is a mask of bits, which none can
  // be.
  const std::optional<ElementType> aux = epilogue_type(compute, "epilogueauxdatatype", gemm.out_type);
  if (!aux || compute.integer({"epilogueauxld"}) != gemm.ldd ||
      (gemm.batch > 1 && compute.integer({"epilogueauxbatchstride"}) != gemm.stride_d))
    return std::nullopt;
  if (is_one_of(epilogue, {"gelu_aux", "gelu_aux_bias"}))
    return saving_gelu(common.has_bias ? bias : std::nullopt, *aux);
  const std::string derivative =
      fmt::format("saved=tensor:{},slope=gelu_tanh_derivative:saved,dx=mul:x:slope", name(*aux));
  if (epilogue == "dgelu") return parse_epilogue(derivative);
  // A program's sums are f32.
  if (epilogue == "dgelu_bgrad" && bias == ElementType::f32 && is_bias_shared)
    return parse_epilogue(derivative + ",column_sums:dx");
  return std::nullopt;
}

/// For an epilogue that the line leaves out.
std::set<std::string> notes_on(std::string_view epilogue) {
  std::set<std::string> notes;
  if (contains(epilogue, "bias")) notes.insert("adds a bias");
  if (contains(epilogue, "relu") || contains(epilogue, "gelu")) notes.insert("applies an activation");
  if (contains(epilogue, "bgrad")) notes.insert("sums a bias's gradient");
  return notes;
}

}  // namespace

bool is_cublaslt_log(std::string_view text) { return contains(text, "[cublasLt]["); }

ListEntry read_cublaslt(std::string_view line) {
  if (!contains(line, "[Trace][") || !contains(line, "Matmul]")) {
    fail(ErrorKind::unsupported, "not a matmul that ran; CUBLASLT_LOG_LEVEL=2 logs just those");
  }
  std::vector<std::string> extras;
  Operand a = operand(line, "Adesc", extras);
  Operand b = operand(line, "Bdesc", extras);
  Operand c = operand(line, "Cdesc", extras);
  Operand d = operand(line, "Ddesc", extras);
  Flags compute = descriptor(line, "computeDesc");
  if (compute.text({"transa"}).value_or("op_n") != "op_n") a.transpose();
  if (compute.text({"transb"}).value_or("op_n") != "op_n") b.transpose();
  if (std::min({d.rows, d.columns, a.columns}) == 0) fail(ErrorKind::unsupported, "an empty GEMM");
  if (a.rows != d.rows || b.columns != d.columns || a.columns != b.rows) {
    fail(ErrorKind::bad_input, "the sizes of A, B and D do not fit together");
  }
  const bool is_column_major = !d.row_major;
  if (is_column_major) {  // The same memory holds D' = B' A' row by row.
    for (Operand* matrix : {&a, &b, &c, &d}) matrix->transpose();
    std::swap(a, b);
  }
  // Beta is logged as a number only if the host holds it.
  const std::string beta = fields_in(line.substr(line.rfind(']'))).text({"beta"}).value_or("");
  if (beta.empty() && !contains(line, " stream=")) fail(ErrorKind::bad_input, "it is cut short before beta");
  const std::optional<double> known_beta = beta.starts_with("0x") ? std::nullopt : parse_real(beta);
  Gemm gemm{a.type,   b.type,   d.type,    !a.row_major, !b.row_major,
            d.batch,  d.rows,   d.columns, a.columns,    {1, known_beta.value_or(0)},
            a.pitch,  b.pitch,  c.pitch,   d.pitch,      a.stride,
            b.stride, c.stride, d.stride,  extras};
  if (gemm.reads_c() && c.type != d.type) gemm.extras.push_back(fmt::format("c_type={}", name(c.type)));
  if (gemm.reads_c() && !c.row_major) gemm.extras.emplace_back("transposed_c");
  read_compute_type(compute, gemm);
  std::string epilogue = compute.text({"epilogue"}).value_or("");
  if (constexpr std::string_view prefix = "epilogue_"; epilogue.starts_with(prefix))
    epilogue.erase(0, prefix.size());
  const std::optional<EpilogueProgram> program =
      is_column_major ? exact_program(epilogue, compute, gemm) : std::nullopt;
  gemm.epilogue.program = program.value_or(EpilogueProgram());
  ListEntry entry = entry_of({canonical(gemm)});
  if (!program) entry.notes = notes_on(epilogue);
  if (compute.has({"ascalepointer", "bscalepointer", "dscalepointer"}))
    entry.notes.insert("scales its operands");
  if (!known_beta) entry.notes.insert("beta is not known");
  return entry;
}

}  // namespace warpsmith
