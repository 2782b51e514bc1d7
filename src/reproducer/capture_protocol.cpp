#include "reproducer/capture_protocol.hpp"

#include <fmt/core.h>

#include <fstream>
#include <map>

#include "base/gpu/elf.hpp"
#include "base/gpu/kernel_name.hpp"
#include "base/hash.hpp"
#include "base/json_fields.hpp"
#include "base/text/c_source.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {

Path capture_slot(const Path& agent_folder, Match match) {
  return agent_folder / fmt::format("match-{}", static_cast<int>(match));
}

void note_rank(const Path& agent_folder, const JobRank& rank) {
  write_file_atomically(agent_folder / describe(rank), "");
}

std::set<JobRank> noted_ranks(const Path& agent_folder) {
  std::set<JobRank> ranks;
  for (const auto& entry : std::filesystem::directory_iterator(agent_folder)) {
    if (const auto rank = parse_rank(entry.path().filename().native())) ranks.insert(*rank);
  }
  return ranks;
}

std::string symbol_in(std::string_view binary, const std::string& symbol) {
  if (!contains(symbol, "_GLOBAL__N_") && !contains(symbol, "_INTERNAL_")) return symbol;
  // nvcc puts what is private to a file into a namespace named after it.
  const auto in_source = [](std::string_view mangled) {
    const std::string name = demangle(mangled);
    return name.starts_with("_INTERNAL_") && contains(name, "::") ? name.substr(name.find("::") + 2) : name;
  };
  const std::string wanted = in_source(symbol);
  for (const elf::Symbol& candidate : elf::symbols_of(binary)) {
    if (!candidate.is_function && in_source(candidate.name) == wanted) return std::string(candidate.name);
  }
  return symbol;
}

void write_refusal(const Path& slot, const Error& error) {
  write_file_atomically(slot / "refusal.json", to_text(Json::array({error.kind(), error.what()})));
}

bool has_refusal(const Path& slot) { return std::filesystem::exists(slot / "refusal.json"); }

void throw_refusal(const Path& slot) {
  if (!has_refusal(slot)) return;
  const Json refusal = Json::parse(read_file(slot / "refusal.json"));
  throw Error(refusal[0], refusal[1]);
}

std::string program_identity(const std::string& source, const std::string& build_options) {
  if (source.empty()) return {};
  std::vector<std::string> options = split_build_options(build_options);
  // These depend on where the program runs.
  std::erase_if(options, [](const std::string& option) { return option.starts_with("-I"); });
  return content_hash(source + join(options, "\n"));
}

std::string code_identity(std::string_view binary, const std::string& symbol) {
  auto sections = elf::sections_of(binary);
  const auto own = sections.find(".text." + symbol);
  // AMD's code objects have one section for all their kernels.
  return content_hash(own != sections.end() ? own->second : sections[".text"]);
}

WARPSMITH_JSON_FIELDS(CaptureSettings, kernel, dispatch, all_memory, max_bytes, rank)

std::vector<KernelEvents> read_launch_logs(const Path& agent_folder) {
  std::map<std::string, KernelEvents> kernels;
  for (const auto& entry : std::filesystem::directory_iterator(agent_folder)) {
    if (entry.path().extension() != launch_log_extension) continue;
    std::map<std::string, std::int64_t> counted;
    std::ifstream log(entry.path());
    // A last line with no end was cut off.
    for (std::string line; std::getline(log, line) && !log.eof() && !line.empty();) {
      const auto event = static_cast<LaunchEvent>(line.front());
      KernelEvents& kernel = kernels[line.substr(1)];
      kernel.symbol = line.substr(1);
      if (event == LaunchEvent::counted) kernel.counted = std::max(kernel.counted, ++counted[kernel.symbol]);
      if (event == LaunchEvent::in_graph) ++kernel.in_graph;
    }
  }
  std::vector<KernelEvents> all;
  all.reserve(kernels.size());
  for (auto& [symbol, kernel] : kernels) all.push_back(std::move(kernel));
  return all;
}

}  // namespace warpsmith
