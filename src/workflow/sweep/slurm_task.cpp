#include "workflow/sweep/slurm_task.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text/command_words.hpp"

namespace warpsmith {

Path SlurmTask::file(const char* extension) const {
  return folder / fmt::format("{}.{}", shard.index, extension);
}

void SlurmTask::report(const TaskProgress& progress) const {
  const Json json{{"done", progress.done},
                  {"fresh", progress.fresh},
                  {"finished", progress.finished},
                  {"error", progress.error},
                  {"refused", progress.refused}};
  write_file_atomically(file("progress"), to_text(json) + '\n');
}

TaskProgress SlurmTask::progress() const {
  try {
    const Json json = Json::parse(read_file(file("progress")));
    TaskProgress progress{.done = json.at("done"),
                          .fresh = json.value("fresh", std::int64_t{0}),
                          .finished = json.at("finished")};
    json.at("error").get_to(progress.error);
    json.at("refused").get_to(progress.refused);
    return progress;
  } catch (const std::exception&) {
    return {};
  }
}

std::string task_script(const std::vector<std::string>& command, const Path& folder) {
  std::string options;
  for (std::size_t i = 2; i < command.size(); ++i) options += " " + shell_quote(command[i]);
  // With exec, the signal at a time limit reaches the command itself.
  return fmt::format(
      "#!/bin/sh\n"
      "exec >>{0}/\"$SLURM_ARRAY_TASK_ID\".log 2>&1\n"
      "cd {1} || exit\n"
      "exec {2} {3} --slurm-folder {0} --slurm-task \"$SLURM_ARRAY_TASK_ID\"{4}\n",
      shell_quote(folder.native()), shell_quote(std::filesystem::current_path().native()),
      shell_quote(command.at(0)), shell_quote(command.at(1)), options);
}

}  // namespace warpsmith
