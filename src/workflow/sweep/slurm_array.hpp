// A Slurm job array, through sbatch, squeue and scancel.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace warpsmith {

struct SlurmTasks {
  std::map<int, std::string> live;   ///< The state of each index that is queued, running or ending.
  std::map<int, std::string> ended;  ///< The last state of the others that Slurm still remembers.
};

/// Reads what squeue prints in the format "%K %T", and passes over any other line.
SlurmTasks parse_squeue(std::string_view listing);

/// All of the user's jobs that have one name, so that those of a process that was killed are found too. Each
/// call throws `missing` without Slurm's commands, and `failed` with what one of them said.
class SlurmArray {
 public:
  /// Throws `bad_input` for an argument that is no option, or that this class must set itself.
  SlurmArray(std::string name, std::vector<std::string> sbatch_arguments);

  /// Returns the job's number. The script's output goes nowhere, unless it redirects it.
  std::string submit(const std::vector<int>& indices, const std::string& script) const;
  SlurmTasks tasks() const;
  void cancel() const;

 private:
  std::string name_;
  std::vector<std::string> sbatch_arguments_;
};

}  // namespace warpsmith
