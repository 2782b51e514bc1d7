// Fast matrix kernels load 16 bytes at a time. Rows that are not a multiple of that force narrow loads and,
// from Hopper on, an older generation's kernel, since TMA cannot read them.
#include "analyze/timeline_rules/shared.hpp"
#include "base/arithmetic.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t full_bytes = 16;

/// The lengths of the rows in which A, B and the result lie in memory.
std::array<std::int64_t*, 3> contiguous_sizes(TracedProduct& shape) {
  return {shape.trans_a ? &shape.m : &shape.k, shape.trans_b ? &shape.k : &shape.n, &shape.n};
}

/// From CUTLASS's "_align2", which counts elements, or from the operator's shapes where names do not tell.
std::int64_t alignment_bytes(const Context& context, const KernelGroup& group) {
  const std::string& name = context.full_name(group);
  if (context.vendor == Vendor::amd) {
    std::optional<TracedProduct> shape = product_shape(context, group);
    if (!shape || !mentions(name, {"_HHS", "_BBS", "_HB"})) return full_bytes;
    std::int64_t bits = 8;
    for (const std::int64_t* size : contiguous_sizes(*shape)) bits |= *size;
    return 2 * (bits & -bits);
  }
  if (!contains(name, "tensorop") || mentions(name, {"_d884", "_z884", "_c1688"})) return full_bytes;
  const std::size_t at = name.find("_align");
  const std::string_view digits = at == std::string::npos ? "" : std::string_view(name).substr(at + 6, 2);
  const std::int64_t elements =
      parse_integer(digits.substr(0, digits.find_first_not_of("0123456789"))).value_or(full_bytes);
  return elements * (mentions(name, {"f16", "_h1688", "_h16816", "_h884", "_h161616"}) ? 2
                     : mentions(name, {"_i8", "_i16832", "_s8"})                       ? 1
                                                                                       : 4);
}

/// The gain from padding. On an H100, cuBLAS took 4.8 to 15 times its floor with rows of 2-byte alignment,
/// and 1.0 to 1.2 times with aligned rows. Each doubling of the loads' width about halves that loss.
double likely_gain(const DataSheet& ceilings, std::string_view arch, std::int64_t bytes) {
  const double narrowness = static_cast<double>(full_bytes) / static_cast<double>(bytes) - 1;
  if (ceilings.vendor == Vendor::amd) return 1 + 0.06 * narrowness;
  const bool has_tma = arch.starts_with("sm_") && parse_integer(arch.substr(3)).value_or(0) >= 90;
  return (has_tma ? 1.7 : 1) * (1 + 0.4 * narrowness);
}

void advise_padding(std::string_view kernel, TracedProduct shape, Finding& finding) {
  std::vector<std::string> changes;
  for (std::int64_t* size : contiguous_sizes(shape)) {
    if (*size % 8 == 0) continue;
    changes.push_back(fmt::format("{} to {}", *size, round_up(*size, 64)));
    *size = round_up(*size, 64);
  }
  if (changes.empty()) return;
  finding.actions.insert(finding.actions.begin(), fmt::format("Pad {}.", join(changes, " and ")));
  const char* type = mentions(kernel, {"bf16", "_BBS"}) ? "bf16"
                     : mentions(kernel, {"f16", "_H"})  ? "f16"
                                                        : "tf32";
  finding.commands.push_back(bench_command("Time the padded product", type, shape));
}

}  // namespace

void find_unaligned_gemm(const Context& context, Findings& findings) {
  Finding finding{{.id = "unaligned_gemm", .category = "kernel"}};
  finding.explains_slowness = true;
  std::vector<const KernelGroup*> slow;
  for (const KernelGroup& group : context.groups) {
    if (context.kinds[group.shape] != KernelKind::matrix) continue;
    const std::int64_t bytes = alignment_bytes(context, group);
    if (bytes <= 0 || bytes >= full_bytes) continue;
    slow.push_back(&group);
    const DataSheet& ceilings = context.ceilings[group.device];
    const double gain = likely_gain(ceilings, context.trace.strings[ceilings.device.arch], bytes);
    claim_faster(finding, group, 0.55 * gain, gain, 1.7 * gain);
  }
  if (slow.empty()) return;
  finding.issue = "Matrix products run a slow kernel because their rows are not aligned to 16 bytes.";
  finding.evidence =
      name_groups(context, slow, finding) +
      fmt::format(" Its operands are aligned to only {} bytes.", alignment_bytes(context, *slow[0]));
  finding.suggestion = "Pad each matrix's contiguous dimension to a multiple of 8 elements, or better of 64.";
  finding.actions = {"Pad the weights once, as for a vocabulary, and slice the result.",
                     "If the sizes are aligned already, look for a view that starts at an odd offset."};
  if (const auto shape = product_shape(context, *slow[0]))
    advise_padding(context.full_name(*slow[0]), *shape, finding);
  finding.commands.push_back(confirm_command(context));
  findings.push_back(std::move(finding));
}

}  // namespace warpsmith
