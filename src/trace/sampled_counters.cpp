#include "trace/sampled_counters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/gpu/kernel_name.hpp"

namespace warpsmith {
namespace {

/// The words and numbers of a kernel's name, as any tool's demangler gives them. Nsight Compute writes
/// `const float *` for `float const*`, `(bool)1` or `1` for `true` and `2` for `2ul`, and it leaves out some
/// namespaces.
std::vector<std::string> name_words(std::string_view demangled) {
  std::vector<std::string> words;
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  for (const char* at = demangled.begin();
       (at = std::find_if(at, demangled.end(), is_letter)) != demangled.end();) {
    const char* const end = std::find_if_not(at, demangled.end(), is_letter);
    std::string word(at, end);
    const std::string_view rest(end, demangled.end());
    const bool is_cast = rest.size() > 1 && rest[0] == ')' && (is_letter(rest[1]) || rest[1] == '-');
    at = end;
    if (is_cast || rest.starts_with("::") || word == "const" || word == "void" || word == "unsigned")
      continue;
    if (word == "true" || word == "false") word = word == "true" ? "1" : "0";
    if (std::isdigit(static_cast<unsigned char>(word[0])) != 0) word.erase(word.find_last_not_of("ulUL") + 1);
    words.push_back(std::move(word));
  }
  return words;
}

/// The function's own name and the geometry, which the instances of a template can share.
auto sample_key(const Trace& trace, const KernelShape& shape) {
  const std::string name = short_kernel_name(trace.strings[shape.name]);
  const std::string function = name.substr(0, name.find('<', 1));
  return std::tuple(function.substr(function.find_last_of(':') + 1), shape.grid, shape.block);
}

const TraceDevice& device_of_launch(const Trace& trace, Index launch) {
  return trace.devices[trace.streams[trace.launches[launch].work.stream].device];
}

/// For each launch of `samples`, one of `run`, or `no_index`.
std::vector<Index> find_counterparts(const Trace& run, const Trace& samples) {
  std::map<Index, Index> examples;  // By shape.
  for (Index i = 0; i < run.launches.size(); ++i) examples[run.launches[i].shape] = i;
  std::map<decltype(sample_key(run, {})), std::vector<Index>> candidates;
  for (const auto& [shape, launch] : examples)
    candidates[sample_key(run, run.shapes[shape])].push_back(launch);

  const auto best_for = [&](Index sample) {
    const KernelShape& shape = samples.shapes[samples.launches[sample].shape];
    const std::vector<std::string> theirs = name_words(samples.strings[shape.name]);
    const std::string& their_arch = samples.strings[device_of_launch(samples, sample).arch];
    Index best = no_index;
    std::ptrdiff_t most_shared = -1;
    for (const Index launch : candidates[sample_key(samples, shape)]) {
      const std::string& arch = run.strings[device_of_launch(run, launch).arch];
      if (!arch.empty() && !their_arch.empty() && arch != their_arch) continue;
      const std::vector<std::string> ours =
          name_words(run.strings[run.shapes[run.launches[launch].shape].name]);
      const std::ptrdiff_t shared = std::ranges::mismatch(ours, theirs).in1 - ours.begin();
      if (shared <= most_shared) continue;
      best = launch;
      most_shared = shared;
    }
    return best;
  };
  std::map<Index, Index> by_shape;
  std::vector<Index> counterparts;
  for (Index sample = 0; sample < samples.launches.size(); ++sample) {
    const auto [entry, is_new] = by_shape.try_emplace(samples.launches[sample].shape);
    if (is_new) entry->second = best_for(sample);
    counterparts.push_back(entry->second);
  }
  return counterparts;
}

}  // namespace

bool take_sampled_counters(Trace& run, const Trace& samples) {
  const std::vector<Index> counterparts = find_counterparts(run, samples);
  const auto strangers = std::ranges::count(counterparts, no_index);
  if (strangers == std::ssize(counterparts)) return false;
  for (const TraceCounter& counter : samples.counters) {
    if (counterparts[counter.launch] == no_index) continue;
    run.counters.push_back({counterparts[counter.launch], run.strings.intern(samples.strings[counter.name]),
                            run.strings.intern(samples.strings[counter.unit]), counter.value});
  }
  if (strangers > 0) {
    run.warnings.push_back(
        fmt::format("{} of the {} launches with counters are left out, since the timeline has no such kernel "
                    "and geometry; analyze their file alone to see them",
                    strangers, counterparts.size()));
  }
  return true;
}

}  // namespace warpsmith
