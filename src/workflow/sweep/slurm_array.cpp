#include "workflow/sweep/slurm_array.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/process/subprocess.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr double command_timeout_s = 120;

constexpr std::array<std::string_view, 10> last_states{"BOOT_FAIL", "CANCELLED", "COMPLETED",     "DEADLINE",
                                                       "FAILED",    "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED",
                                                       "REVOKED",   "TIMEOUT"};

constexpr std::array<std::string_view, 13> reserved_options{
    "-a",         "--array", "-J",     "--job-name", "-o",          "--output", "-M",
    "--clusters", "-W",      "--wait", "--wrap",     "--test-only", "--"};

/// The variables that would filter our tasks out of a listing or a cancellation, or stand for a reserved
/// option. The others of sbatch's, such as a site's account, are kept.
std::vector<std::string> interfering_variables() {
  std::vector<std::string> names{"SBATCH_CLUSTERS", "SBATCH_WAIT"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name = split(*entry, '=').front();
    if (name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_")) names.emplace_back(name);
  }
  return names;
}

std::string run_slurm(const std::vector<std::string>& command, std::string_view input = {}) {
  Captured captured;
  try {
    captured = run_captured({.command = command, .unset = interfering_variables()}, input, command_timeout_s);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) throw;
    fail(ErrorKind::missing, "{}; use --slurm on a machine that submits to Slurm, or else --shard",
         error.what());
  }
  if (captured.timed_out) fail(ErrorKind::failed, "{} gave no answer in {} s", command[0], command_timeout_s);
  if (!captured.exit.succeeded())
    fail(ErrorKind::failed, "{} {}: {}", command[0], captured.exit.describe(), trim(captured.err));
  return captured.out;
}

/// "1-3,7".
std::string index_ranges(const std::vector<int>& indices) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < indices.size(); first = ++last) {
    while (last + 1 < indices.size() && indices[last + 1] == indices[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(indices[first])
                                   : fmt::format("{}-{}", indices[first], indices[last]));
  }
  return join(ranges, ",");
}

std::string own_user() { return fmt::format("--user={}", getuid()); }

}  // namespace

SlurmTasks parse_squeue(std::string_view listing) {
  SlurmTasks tasks;
  for (const std::string_view line : split(listing, '\n')) {
    const std::vector<std::string_view> words = split(trim(line), ' ');
    const auto index = parse_integer(words.front());
    if (!index || !std::in_range<int>(*index) || words.size() != 2) continue;
    const bool has_ended = std::ranges::count(last_states, words[1]) > 0;
    (has_ended ? tasks.ended : tasks.live)[static_cast<int>(*index)] = words[1];
  }
  return tasks;
}

SlurmArray::SlurmArray(std::string name, std::vector<std::string> sbatch_arguments)
    : name_(std::move(name)), sbatch_arguments_(std::move(sbatch_arguments)) {
  for (const std::string& argument : sbatch_arguments_) {
    if (argument.size() < 2 || argument[0] != '-') {
      fail(ErrorKind::bad_input, "'{}' is not an option of sbatch; write --sbatch-arg=--partition=NAME",
           excerpt(argument));
    }
    const std::string option = argument.substr(0, argument[1] == '-' ? argument.find('=') : 2);
    if (std::ranges::count(reserved_options, option) > 0)
      fail(ErrorKind::bad_input, "--slurm cannot follow its jobs with sbatch's {}; leave that out", option);
  }
}

std::string SlurmArray::submit(const std::vector<int>& indices, const std::string& script) const {
  // The user's come last, so that one that lacks its value cannot take one of these for it.
  std::vector<std::string> command{"sbatch", "--parsable", "--job-name=" + name_, "--output=/dev/null",
                                   "--array=" + index_ranges(indices)};
  command.insert(command.end(), sbatch_arguments_.begin(), sbatch_arguments_.end());
  const std::string answer = run_slurm(command, script);
  return std::string(split(trim(answer), ';').front());
}

SlurmTasks SlurmArray::tasks() const {
  const std::string listing = run_slurm({"squeue", "--noheader", "--all", "--array", "--states=all",
                                         "--sort=i", own_user(), "--name=" + name_, "--format=%K %T"});
  return parse_squeue(listing);
}

void SlurmArray::cancel() const { run_slurm({"scancel", own_user(), "--name=" + name_}); }

}  // namespace warpsmith
