#include "analyze/commands.hpp"

#include <algorithm>
#include <cctype>

#include "base/gpu/kernel_name.hpp"
#include "base/text/command_words.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// How many launches its process had issued before `launch`, of the kernels that `counts` accepts. A graph
/// issues its nodes together, and they count in the order in which they ran.
template <typename Counts>
std::int64_t launches_before(const Trace& trace, Index launch, const Counts& counts) {
  const auto place_of = [&](Index i) {
    const DeviceWork& work = trace.launches[i].work;
    return std::tuple(issued_ns(trace, work), work.span.start_ns, i);
  };
  const Index process = trace.streams[trace.launches[launch].work.stream].process;
  std::int64_t earlier = 0;
  for (Index i = 0; i < trace.launches.size(); ++i) {
    const TraceLaunch& other = trace.launches[i];
    if (counts(other) && trace.streams[other.work.stream].process == process &&
        place_of(i) < place_of(launch))
      ++earlier;
  }
  return earlier;
}

/// Nsight Compute's flags for as much of the window as it can follow.
std::vector<std::string> ncu_window(const std::vector<std::string>& window) {
  constexpr std::string_view nvtx = "--nvtx=";
  std::vector<std::string> flags;
  for (const std::string& word : window) {
    if (word == "--profiler-api") flags.insert(flags.end(), {"--profile-from-start", "off"});
    if (!word.starts_with(nvtx)) continue;
    // It writes the domain first, and ends the name of a range that is pushed and popped with a slash.
    const std::string range = word.substr(nvtx.size());
    const std::size_t at = range.rfind('@');
    const std::string name =
        at == std::string::npos ? range : range.substr(at + 1) + "@" + range.substr(0, at);
    flags.insert(flags.end(), {"--nvtx", "--nvtx-include", name + "/", "--nvtx-include", name});
  }
  return flags;
}

/// The function's own name, with no namespace or arguments, and nothing that a pattern treats specially.
std::string bare_name(std::string_view demangled) {
  std::string name = short_kernel_name(demangled);
  name.erase(std::min(name.find('<'), name.size()));
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, '.');
  return name;
}

bool is_opencl(const Context& context, Index device) {
  const std::string& arch = context.trace.strings[context.trace.devices[device].arch];
  return arch == "cpu" || arch == "gpu";
}

}  // namespace

std::string command_on_program(const Context& context, std::vector<std::string> words) {
  const std::vector<std::string>& program = context.program;
  words.insert(words.end(), program.begin(), program.end());
  if (program.empty()) words.emplace_back("./YOUR_PROGRAM");
  for (std::string& word : words) word = shell_quote(word);
  return join(words, " ");
}

std::optional<NextCommand> extract_command(const Context& context, const KernelGroup& group) {
  const Trace& trace = context.trace;
  const bool is_hip =
      context.ceilings[group.device].vendor == Vendor::amd && !is_opencl(context, group.device);
  // Under HIP, `extract` neither captures nor counts the nodes of graphs.
  const auto is_seen = [&](const TraceLaunch& launch) { return !is_hip || !is_in_graph(trace, launch.work); };
  const KernelKind kind = context.kinds[group.shape];
  if (!is_seen(trace.launches[group.typical]) || kind == KernelKind::communication ||
      kind == KernelKind::copy)
    return std::nullopt;
  const std::int64_t dispatch = launches_before(trace, group.typical, [&](const TraceLaunch& other) {
    return trace.shapes[other.shape].name == context.shape(group).name && is_seen(other);
  });
  std::vector<std::string> words{"warpsmith", "extract", context.short_name(group), "--dispatch",
                                 std::to_string(dispatch)};
  words.insert(words.end(), context.window.begin(), context.window.end());
  words.emplace_back("--");
  return NextCommand{trace.command.empty() ? "Cut out a launch to edit and time; --dispatch must also count "
                                             "any launches before this trace began"
                                           : "Cut out a steady-state launch, to edit and time on its own",
                     command_on_program(context, std::move(words))};
}

std::optional<NextCommand> counters_command(const Context& context, const KernelGroup& group) {
  const Trace& trace = context.trace;
  const Vendor vendor = context.ceilings[group.device].vendor;
  const std::string name = bare_name(context.full_name(group));
  if (vendor == Vendor::amd) {
    return NextCommand{"Collect its counters, then analyze the folder",
                       command_on_program(context, {"rocprofv3", "--pmc", "SQ_WAVES", "GRBM_GUI_ACTIVE",
                                                    "FETCH_SIZE", "SQ_INSTS_VALU", "SQ_LDS_BANK_CONFLICT",
                                                    "SQ_LDS_IDX_ACTIVE", "--kernel-include-regex", name,
                                                    "--output-format", "csv", "-d", "counters", "--"})};
  }
  if (vendor != Vendor::nvidia || is_opencl(context, group.device)) return std::nullopt;
  // Nsight Compute matches the bare name, so it counts the launches of all the template's instances.
  std::map<StringId, bool> matches;
  std::vector<bool> shape_matches;
  for (const KernelShape& shape : trace.shapes) {
    const auto [entry, is_new] = matches.try_emplace(shape.name);
    if (is_new)
      entry->second =
          contains(trace.strings[shape.name], name) && bare_name(trace.strings[shape.name]) == name;
    shape_matches.push_back(entry->second);
  }
  const std::int64_t skip = launches_before(
      trace, group.typical, [&](const TraceLaunch& other) -> bool { return shape_matches[other.shape]; });
  std::vector<std::string> words = ncu_window(context.window);
  words.insert(words.begin(), {"ncu", "--set", "full"});
  words.insert(words.end(), {"-k", "regex:^" + name + "$", "-s", std::to_string(skip), "-c", "1", "--csv",
                             "--page", "raw", "--log-file", "counters.csv"});
  return NextCommand{"Collect its counters, then analyze counters.csv together with this trace",
                     command_on_program(context, std::move(words))};
}

std::vector<NextCommand> kernel_commands(const Context& context, const KernelGroup& group) {
  std::vector<NextCommand> commands;
  if (auto extract = extract_command(context, group)) commands.push_back(std::move(*extract));
  if (!context.trace.counters.empty()) return commands;
  if (auto counters = counters_command(context, group)) commands.push_back(std::move(*counters));
  return commands;
}

NextCommand timeline_command(const Context& context, std::string description) {
  const auto from_rocprof = [&](const TraceHost& host) {
    return context.trace.strings[host.source].starts_with("rocp");
  };
  const bool is_hip = context.ceilings.empty() ? std::ranges::any_of(context.trace.hosts, from_rocprof)
                                               : context.vendor == Vendor::amd && !is_opencl(context, 0);
  if (!is_hip) {
    std::vector<std::string> words{"warpsmith", "profile"};
    if (!context.trace.operators.empty()) words.emplace_back("--operators");
    words.emplace_back("--");
    return {std::move(description), command_on_program(context, std::move(words))};
  }
  return {std::move(description),
          command_on_program(context, {"rocprofv3", "--kernel-trace", "--memory-copy-trace",
                                       "--hip-runtime-trace", "-d", "trace", "--"})};
}

}  // namespace warpsmith
