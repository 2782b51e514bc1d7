// The worker's side of a `Replayer`.
#include <malloc.h>

#include <nlohmann/json.hpp>

#include "base/stopwatch.hpp"
#include "device/runtimes.hpp"
#include "replay/race_launch.hpp"
#include "replay/replayer.hpp"
#include "replay/trim_trials.hpp"
#include "replay/write_set.hpp"

namespace warpsmith {

namespace {

/// Each probe reads all memory back, so a large capture gets few.
constexpr std::int64_t probe_budget_bytes = 16 * gibibyte;
constexpr std::int64_t max_probes = 48;

Json spreads_to_json(const Spreads& spreads) {
  Json json = Json::array();
  for (const auto& [span, spread] : spreads)
    json.push_back(Json::array({span, spread.type, spread.guessed, spread.absolute, spread.scale}));
  return json;
}

Spreads spreads_from_json(const Json& json) {
  Spreads spreads;
  for (const Json& entry : json) spreads[entry[0]] = {entry[1], entry[2], entry[3], entry[4]};
  return spreads;
}

Variant read_variant(const Json& spec) {
  Variant variant{.build_options = spec["options"]};
  (spec["is_source"].get<bool>() ? variant.source : variant.binary) =
      read_file(spec["path"].get<std::string>());
  return variant;
}

class ReplayWorker {
 public:
  Json handle(const Json& request, const Announce& announce) {
    const std::string action = request["do"];
    if (action == "open") return open(request);
    if (action == "inspect") return inspect(request["variant"]);
    if (action == "races") return launch_for_race_detector(request);
    if (action == "original") return validate_the_original(request);
    if (action == "variant") return validate_the_variant(request, announce);
    if (action == "time") return time(request);
    if (action == "resources") return resources(request);
    if (action == "written") return find_written_memory(stage_->reproducer(), spans_, known_usages());
    if (action == "unread") return trials_->is_unread(request["range"]);
    if (action == "watch") return start_trials(request);
    if (action == "writes") return trials_->written_chunks(request["range"]);
    if (action == "trial") return trials_->is_needless(request["range"], request["drop"]);
    const std::size_t span = request["span"];
    save_usage(usage_path(span),
               probe(*stage_, original_, spans_, spreads_from_json(request["spreads"]), span));
    return true;
  }

 private:
  bool open(const Json& request) {
    const Path folder = request["folder"].get<std::string>();
    scratch_ = request["scratch"].get<std::string>();
    Reproducer reproducer = read_reproducer(folder);
    drop_pages(reproducer.regions, request["dropped"]);
    const Json& rules = request["rules"];
    spans_ = cut_into_spans(reproducer, {rules[0], rules[1], rules[2], rules[3]});
    device_ = open_device(request["device"].get<std::string>());
    stage_ = Stage::create(*device_, folder, std::move(reproducer));
    if (stage_) original_ = stage_->load_original();
    return stage_ != nullptr;
  }

  /// Returns the seconds that a run takes.
  double start_trials(const Json& request) {
    trials_.emplace(*stage_, original_, spans_, spreads_from_json(request["spreads"]),
                    request["chunks"].get<std::set<ChunkId>>());
    const Stopwatch watch;
    trials_->require_sound();
    return watch.seconds();
  }

  Path usage_path(std::size_t span) const { return scratch_ / fmt::format("usage-{}", span); }

  StagedKernel load_variant(const Json& spec) {
    return stage_->load_variant(read_variant(spec), spec["shape"]);
  }

  Json inspect(const Json& spec) {
    const StagedKernel variant = load_variant(spec);
    const Reproducer& reproducer = stage_->reproducer();
    return {
        {"symbol", variant.symbol},
        {"can_race", reproducer.runtime != "cuda" || uses_shared_memory(read_variant(spec).binary, variant)},
        {"memory_bytes", memory_bytes(reproducer)}};
  }

  /// Answers as `detect_races` expects.
  Json launch_for_race_detector(const Json& request) {
    const bool is_variant = request.contains("variant");
    if (request["device"].get<std::string>().starts_with("cuda")) {
      if (!open(request)) return RaceLaunch{.should_retry = true};
      StagedKernel kernel = is_variant ? load_variant(request["variant"]) : original_;
      return launch_first_blocks(*stage_, kernel);
    }
    const Path folder = request["folder"].get<std::string>();
    Reproducer launch = read_reproducer(folder);
    if (is_variant) {
      const Variant variant = read_variant(request["variant"]);
      launch.source = variant.source;
      launch.build_options = variant.build_options;
      launch.shape = request["variant"]["shape"];
    }
    return simulate_some_groups(*open_device(request["device"].get<std::string>()), folder, launch);
  }

  /// Validation poisons memory, so the dump is of a run of its own.
  void dump(const Json& request, StagedKernel& kernel, Validation& validation) {
    const Path folder = request["dump"].get<std::string>();
    if (folder.empty()) return;
    stage_->restore(kernel);
    stage_->run(kernel);
    for (const std::string& name : dump_outputs(*stage_, kernel, spans_, folder))
      validation.details.push_back("wrote " + (folder / name).string());
  }

  Json validate_the_original(const Json& request) {
    const Stopwatch watch;
    const Spreads spreads = measure_spreads(*stage_, original_, spans_);
    Validation validation = validate_original(*stage_, original_, spans_, spreads);
    dump(request, original_, validation);
    std::vector<std::size_t> probes = probe_order(*stage_, spans_);
    const std::int64_t kept_bytes = memory_bytes(stage_->reproducer()) - dropped_bytes(stage_->reproducer());
    const std::int64_t affordable = std::min(max_probes, probe_budget_bytes / (kept_bytes + 1));
    probes.resize(std::min(probes.size(), static_cast<std::size_t>(affordable)));
    return {{"validation", validation},
            {"spreads", spreads_to_json(spreads)},
            {"probes", probes},
            {"replay_s", watch.seconds()}};
  }

  std::vector<Usage> known_usages() const {
    std::vector<Usage> usages;
    usages.reserve(spans_.size());
    for (std::size_t i = 0; i < spans_.size(); ++i) {
      usages.push_back(std::filesystem::exists(usage_path(i)) ? load_usage(usage_path(i))
                                                              : visible_usage(*stage_, spans_[i]));
    }
    return usages;
  }

  Json validate_the_variant(const Json& request, const Announce& announce) {
    const std::vector<Usage> usages = known_usages();
    StagedKernel variant = load_variant(request["variant"]);
    const Spreads spreads = spreads_from_json(request["spreads"]);
    Validation validation = validate_variant({*stage_, original_, variant, spans_, spreads, usages,
                                              request["unusable_trials"], request["patience_s"], announce});
    dump(request, variant, validation);
    return {{"validation", validation}};
  }

  std::vector<StagedKernel> original_and_shortlist(const Json& request) {
    std::vector<StagedKernel> kernels{original_};
    for (const Json& spec : request["shortlist"]) kernels.push_back(load_variant(spec));
    return kernels;
  }

  std::vector<LaunchResources> resources(const Json& request) {
    std::vector<LaunchResources> all;
    for (const StagedKernel& staged : original_and_shortlist(request)) {
      all.push_back({staged.kernel->attributes(), staged.shape});
      for (const KernelArgument& argument : staged.arguments)
        all.back().shape.shared_bytes += argument.local_bytes();
    }
    return all;
  }

  Json time(const Json& request) {
    const TimingSettings settings = request["timing"];
    std::vector<StagedKernel> kernels = original_and_shortlist(request);
    const std::vector<std::function<void()>> resets = stage_->make_resets(kernels);
    const BatchMaker maker(*device_, {BufferSet{}}, !settings.warm, TimingMethod::back_to_back);
    std::vector<Batch> batches;
    std::vector<const Batch*> contenders;
    batches.reserve(kernels.size());
    contenders.reserve(kernels.size());
    for (std::size_t i = 0; i < kernels.size(); ++i)
      contenders.push_back(&batches.emplace_back(maker.make_isolated(kernels[i], resets[i])));

    const Timing timing = time_undisturbed(*device_, contenders, settings);
    std::vector<Result> results;
    results.reserve(kernels.size());
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      results.push_back({.problem = original_.symbol,
                         .provider = i == 0 ? "original" : "variant",
                         .is_baseline = i == 0,
                         .config = describe(kernels[i].shape)});
      record_timing(results.back(), timing, i);
    }
    return {{"run", start_run(device_->info(), settings.warm)}, {"results", results}};
  }

  std::unique_ptr<Device> device_;
  std::unique_ptr<Stage> stage_;
  StagedKernel original_;
  std::vector<MemorySpan> spans_;
  std::optional<TrimTrials> trials_;
  Path scratch_;
};

}  // namespace

void serve_replay() {
  // Thousands of chunks pass through the heap, which must not hand each back to the system and fault it in
  // again.
  mallopt(M_MMAP_THRESHOLD, 16 * mebibyte);
  mallopt(M_TRIM_THRESHOLD, gibibyte);
  ReplayWorker worker;
  serve([&](const Json& request, const Announce& announce) { return worker.handle(request, announce); });
}

}  // namespace warpsmith
