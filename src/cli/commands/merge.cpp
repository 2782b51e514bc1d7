// `warpsmith merge`: joins the shards of a sweep, or tuning databases.
#include <algorithm>

#include "base/error.hpp"
#include "base/files/database_formats.hpp"
#include "base/files/input_stream.hpp"
#include "base/files/paths.hpp"
#include "base/text/text_input.hpp"
#include "cli/long_sweep.hpp"
#include "cli/tune_job.hpp"
#include "report/sweep/results_report.hpp"
#include "report/sweep/sweep_report.hpp"
#include "results/read.hpp"
#include "results/store.hpp"
#include "tuning/join_winners.hpp"
#include "workflow/sweep/tune.hpp"

namespace warpsmith::cli::merge_command {
namespace {

struct Arguments {
  explicit Arguments(Options& options) : output(options, results_formats()) {
    options.option("shards", "FILE", files,
                   "The JSON or the --store file of each shard; or tuning databases");
    options.option("--tuning-db", "FILE", database,
                   "Add the winners of the shards of 'tune' to this database");
    options.footer(
        "-o with the extension .sqlite or .db writes a store, which --resume can finish.\n"
        "Exits with 1 if a shard is missing, incomplete or in conflict, and with 2 if they are not of one "
        "sweep.\n"
        "Examples:\n  warpsmith merge shard-*.json -o results.json\n"
        "  warpsmith merge tuning-*.sqlite -o tuning.sqlite");
  }

  Output output;
  std::vector<std::string> files;
  std::string database;
};

int merge_databases(const Arguments& arguments) {
  if (const auto other = std::ranges::find_if_not(arguments.files, is_tuning_database);
      other != arguments.files.end()) {
    const InputStream is_readable(*other);
    fail(ErrorKind::bad_input, "{} is not a tuning database, and others are; merge one kind at a time",
         *other);
  }
  if (arguments.output.path().empty() == arguments.database.empty())
    fail(ErrorKind::bad_input, "name the database to add the winners to, with either -o or --tuning-db");
  const std::string& target = arguments.database.empty() ? arguments.output.path() : arguments.database;
  if (arguments.output.format() != Format::text || format_of_file(target))
    fail(ErrorKind::bad_input, "tuning databases are joined into a database; name it such as tuning.sqlite");
  require_replaceable(target, arguments.database.empty() ? arguments.files : std::vector<std::string>(),
                      &tuning_format);
  const JoinedWinners joined = join_winners(arguments.files, target);
  std::ranges::for_each(joined.conflicts, warn);
  tell_of_winners(joined, target);
  return joined.conflicts.empty() ? 0 : 1;
}

int run_merge(const Arguments& arguments) {
  const auto& [output, files, database] = arguments;
  if (files.empty()) fail(ErrorKind::bad_input, "give the shards' files; see 'warpsmith merge --help'");
  if (std::ranges::any_of(files, is_tuning_database)) return merge_databases(arguments);
  require_different_files("-o", output.path(), "--tuning-db", database);
  if (is_tuning_database(output.path()))
    fail(ErrorKind::bad_input, "-o would replace a tuning database; --tuning-db adds winners to one");

  if (output.names_database()) {
    require_replaceable(output.path(), files, &results_format);
  } else {
    output.check(files);
  }

  std::vector<NamedShard> shards;
  shards.reserve(files.size());
  for (const std::string& file : files) shards.push_back({input_name(file), read_sweep(file)});
  const JoinedSweep joined = join_shards(shards);
  const StoredSweep& sweep = joined.sweep;
  if (!database.empty() && (sweep.plan.command != "tune" || is_survey(sweep.plan)))
    fail(ErrorKind::bad_input, "these shards have no winners; leave out --tuning-db");
  const bool is_finding = has_finding(sweep);  // Refuses a damaged record before anything is written.
  if (!database.empty()) tell_of_winners(store_winners(tuning_of(sweep), database), database);

  if (may_write(joined, output)) {
    if (output.names_database()) {
      write_store(output.path(), sweep);
    } else {
      output.write(render_sweep(sweep, output.format(), output.colour()));
    }
  }
  return conclude(joined, is_finding, output);
}

const Command command("merge", "Join the shards of a sweep, or tuning databases",
                      declare<Arguments, run_merge>);

}  // namespace
}  // namespace warpsmith::cli::merge_command
