// Replays a reproducer in worker processes, which a faulty variant or a probe may bring down.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "measure/timing/race.hpp"
#include "replay/validation.hpp"
#include "replay/written_memory.hpp"
#include "reproducer/pages.hpp"
#include "results/results.hpp"
#include "worker/race_detector.hpp"
#include "worker/worker.hpp"

namespace warpsmith {

struct ReplaySettings {
  std::vector<std::string> worker_command;  ///< A program that calls `serve_replay`.
  Path folder;
  std::string device;  ///< An id.
  BufferRules rules;
  double timeout_s = 300;  ///< For each step.
  Path dump_folder;        ///< Where validation leaves the outputs; empty for nowhere.
  bool detects_races = true;
};

/// The device that `request` names, or with none the one most like the program's. Throws `missing` if it
/// is of another runtime or architecture.
DeviceInfo choose_replay_device(const Reproducer& reproducer, const std::string& request);

struct LaunchResources {
  KernelAttributes attributes;
  LaunchShape shape;  ///< Its shared memory includes that of OpenCL's local arguments.
};

void to_json(Json& json, const LaunchResources& value);
void from_json(const Json& json, LaunchResources& value);

class Replayer {
 public:
  explicit Replayer(ReplaySettings settings) : settings_(std::move(settings)) {}

  /// Throws `bad_input` if the variant does not fit. Returns its kernel's symbol.
  std::string set_variant(const Variant& variant, const LaunchShape& shape);

  /// A fault or a hang is a validation that did not pass.
  Validation validate_original();
  /// Validates the original and finds what it writes, once for any number of variants.
  const Validation& prepare_judging();
  /// Does not pass unless the original does.
  Validation validate_variant();

  /// Keeps the variant for `time`, whatever others are set after it.
  void shortlist_variant() { shortlist_.push_back(variant_); }
  /// The original, then the shortlist, interleaved. Only the measured fields are set.
  Results time(const TimingSettings& timing);
  /// Of the same kernels, in the same order.
  std::vector<LaunchResources> resources();
  /// Where the original writes. It must have been validated.
  WrittenMemory written_memory();

  /// These four are `TrimTrials`' own. A trial that faults or hangs gives nothing, and the next starts
  /// afresh.
  void watch(const std::set<ChunkId>& chunks);
  std::optional<std::set<std::int64_t>> written_chunks(const RegionRange& part);
  std::optional<bool> is_needless(const RegionRange& part, bool drop);
  std::optional<bool> is_unread(const RegionRange& part);

 private:
  void probe_spans();
  Json shortlist_request(const char* action) const;
  bool ask_trial(Json request, Json& answer);
  std::optional<WorkerFailure> ask(Json request, Json& answer, double timeout_s);
  Json require(Json request, double timeout_s);
  Json opening_request() const;
  void start_worker();
  /// How long the original gets on data that may make it hang.
  double patience_s() const { return std::min(settings_.timeout_s, 5 + 30 * replay_s_); }
  Validation compare_with_original();
  RaceReport races_in(const std::string& variant) const;
  void add_races(Validation& validation, const RaceReport& report);

  ReplaySettings settings_;
  TemporaryFolder scratch_;
  std::unique_ptr<Worker> worker_;
  std::string variant_;  ///< These three are JSON, which each worker is sent afresh.
  std::vector<std::string> shortlist_;
  std::string spreads_ = "[]";
  std::vector<std::size_t> probes_;
  double replay_s_ = 0;
  std::optional<Validation> original_;
  std::set<std::string> unusable_trials_;
  std::optional<RaceReport> original_races_;
  bool variant_can_race_ = true;  ///< In a way that the runtime's detector would see.
  std::int64_t memory_bytes_ = 0;
  std::set<ChunkId> watched_;
  std::vector<RegionRange> dropped_;  ///< By trials so far, which a new worker need not load.
  double trial_timeout_s_ = 0;
};

/// The worker's side.
[[noreturn]] void serve_replay();

}  // namespace warpsmith
