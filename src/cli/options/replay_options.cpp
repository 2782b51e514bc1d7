#include "cli/options/replay_options.hpp"

#include "base/files/paths.hpp"
#include "replay/editing/recipe.hpp"

namespace warpsmith::cli {
namespace {

const Command worker("replay-worker", "",
                     [](Options& /*options*/) -> Action { return []() -> int { serve_replay(); }; });

}  // namespace

std::vector<std::string> replay_worker_command() { return {executable_path(), "replay-worker"}; }

ReplayOptions::ReplayOptions(Options& options, bool dumps) : device_(options) {
  options.option("folder", "DIR", folder_, "The reproducer, as 'warpsmith extract' wrote it");
  options.group("Variant");
  options.option("--variant,--hsaco", "FILE", variant_, "An edited kernel: source or a compiled binary");
  options.repeated("-D", "NAME[=VALUE]", defines_, "Define a macro in the variant's source");
  options.option("--grid", "GRID", grid_,
                 "The variant's grid in blocks: fixed, as in 16x16, or from the original's, as in x/2,y");
  options.option("--block", "XxYxZ", block_,
                 "The variant's block; without --grid, the grid keeps the number of threads");
  options.integer("--shared-bytes", "N", shared_bytes_, 0, "The variant's dynamic shared memory");
  options.group("Comparison (BUFFER is an argument's number or name)");
  options.list("--dtype", "[BUFFER=]TYPE", rules_.types,
               "The element type, where the signature does not give it");
  options.list("-t,--tolerance", "[BUFFER=]X", rules_.tolerances,
               "Absolute tolerance (default: each element has its own, from its rounding)");
  options.list("--rtol", "[BUFFER=]X", rules_.rtols, "Relative tolerance (default: likewise)");
  options.list("--keep-data", "BUFFER", rules_.kept, "Give this buffer no fresh data, as if it held indices");
  options.flag("--accept-inconclusive", accept_inconclusive_, "Let a check that proves nothing pass");
  if (dumps) options.flag("--dump-output", dump_, "Write the buffers that may be outputs to DIR/output");
  options.group("Options");
}

ReplayRequest ReplayOptions::request(double timeout_s) const {
  if (folder_.empty())
    fail(ErrorKind::bad_input, "give the reproducer's folder, which 'warpsmith extract' writes");
  if (dump_ && has_reproducer(folder_)) make_writable_folder(Path(folder_) / "output");
  // kerncap would take such a file unasked, so its user might think that the edit had passed.
  for (const char* built : {"variant.hsaco", "variant.cubin", "variant.bin", "optimized.hsaco"}) {
    if (const Path file = Path(folder_) / built; variant_.empty() && is_there(file))
      warn(fmt::format("this runs the original; to run what you built, give --variant {}", file.string()));
  }
  return {.settings = ReplaySettings{replay_worker_command(), folder_, device_.request(), rules_, timeout_s,
                                     dump_ ? Path(folder_) / "output" : Path()},
          .variant = {variant_, defines_, parse_grid("--grid", grid_), parse_extents("--block", block_),
                      shared_bytes_},
          .accept_inconclusive = accept_inconclusive_,
          .warn = warn};
}

std::vector<std::string> ReplayOptions::inputs() const { return inputs_of(folder_, variant_); }

int conclude(const Replay& done, const Output& output) {
  if (done.validation.passed) return 0;
  if (!done.validation.conclusive) return output.finding("the check is inconclusive");
  return output.finding(
      fmt::format("the {} does not match the program", done.has_variant ? "variant" : "replay"));
}

}  // namespace warpsmith::cli
