#include "report/sweep/compile_report.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "report/sweep/omissions_report.hpp"

namespace warpsmith {
namespace {

std::string compiled_json(const Target& target, const std::vector<CompiledKernel>& kernels,
                          const Omissions& omissions) {
  Json document{{"schema_version", 1},
                {"arch", target.device.arch},
                {"compiler", target.compiler->version()},
                {"kernels", Json::array()},
                {"unsupported", Json::array()}};
  for (const CompiledKernel& kernel : kernels) {
    if (!kernel.unsupported.empty()) {
      document["unsupported"].push_back({{"problem", kernel.problem}, {"reason", kernel.unsupported}});
      continue;
    }
    document["kernels"].push_back({{"problem", kernel.problem},
                                   {"config", kernel.config},
                                   {"registers", kernel.resources.registers},
                                   {"shared_bytes", kernel.resources.shared_bytes},
                                   {"spill_bytes", kernel.resources.spill_bytes},
                                   {"stack_bytes", kernel.resources.stack_bytes}});
    if (const KernelResources& used = kernel.resources; used.scalar_registers > 0) {
      Json& entry = document["kernels"].back();
      entry["scalar_registers"] = used.scalar_registers;
      entry["scalar_spills"] = used.scalar_spills;
      entry["waves_per_simd"] = used.waves_per_simd > 0 ? Json(used.waves_per_simd) : Json();
    }
    if (!kernel.tuning.empty()) document["kernels"].back()["tuning"] = kernel.tuning;
    if (!kernel.file.empty()) document["kernels"].back()["file"] = kernel.file;
  }
  write_omissions(document, omissions);
  return to_text(document, 2) + "\n";
}

}  // namespace

std::string render_compiled(const Target& target, const std::vector<CompiledKernel>& kernels,
                            const Omissions& omissions, Format format, bool colour) {
  if (format == Format::json) return compiled_json(target, kernels, omissions);
  Table table{.columns = {{"problem"},
                          {"config"},
                          {"registers", Align::right},
                          {"shared_bytes", Align::right},
                          {"spill_bytes", Align::right},
                          {"unsupported"}}};
  const bool is_amd = target.device.arch.starts_with("gfx");
  if (is_amd)
    table.columns.insert(table.columns.end() - 1,
                         {{"scalar_spills", Align::right}, {"waves_per_simd", Align::right}});
  const bool exported = std::ranges::any_of(kernels, [](const auto& kernel) { return !kernel.file.empty(); });
  if (exported) table.columns.insert(table.columns.begin() + 2, {"file"});
  const bool tuned = std::ranges::count(kernels, "tuned", &CompiledKernel::tuning) > 0;
  if (tuned) table.columns.insert(table.columns.begin() + 2, {"tuning"});
  bool all_supported = true;
  for (const CompiledKernel& kernel : kernels) {
    auto& row = table.rows.emplace_back();
    row = {{format == Format::csv ? kernel.problem : kernel.label}, {kernel.config}};
    if (tuned) row.push_back({kernel.tuning});
    if (exported) row.push_back({kernel.file});
    const KernelResources& used = kernel.resources;
    if (kernel.unsupported.empty()) {
      row.insert(row.end(),
                 {{std::to_string(used.registers)},
                  {std::to_string(used.shared_bytes)},
                  {std::to_string(used.spill_bytes), used.spill_bytes > 0 ? Tone::bad : Tone::plain}});
      if (is_amd) {
        row.push_back({std::to_string(used.scalar_spills)});
        row.push_back({used.waves_per_simd > 0 ? std::to_string(used.waves_per_simd) : ""});
      }
    } else {
      row.resize(table.columns.size() - 1);
      row.push_back({kernel.unsupported, Tone::faint});
      all_supported = false;
    }
  }
  if (format == Format::csv) return render_table(table, omissions, format);
  if (all_supported) table.columns.pop_back();
  return render_line({target.compiler->version() + " for " + target.device.arch, Tone::strong}, format,
                     colour) +
         "\n\n" + render_table(table, omissions, format, colour);
}

}  // namespace warpsmith
