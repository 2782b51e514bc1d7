#include "replay/replayer.hpp"

#include <algorithm>
#include <future>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/hash.hpp"
#include "base/json_values.hpp"
#include "base/text/strings.hpp"
#include "device/runtimes.hpp"

namespace warpsmith {
namespace {

/// Each process has its own random layout, which now and then covers the program's addresses.
constexpr int max_starts = 12;
constexpr double start_timeout_s = 600;

Validation unfinished(std::string_view who, const WorkerFailure& failure) {
  if (failure.kind != ErrorKind::failed) fail(failure.kind, "{}", failure.reason);
  return {.max_error = std::numeric_limits<double>::infinity(),
          .details = {fmt::format("the {} did not run to its end{}{}: {}", who,
                                  failure.stage.empty() ? "" : " ", failure.stage, failure.reason)}};
}

}  // namespace

DeviceInfo choose_replay_device(const Reproducer& reproducer, const std::string& request) {
  const auto fits = [&](const DeviceInfo& device) {
    return device.id.starts_with(reproducer.runtime + ":") && device.arch == reproducer.arch;
  };
  const std::string origin = fmt::format("this launch was captured under {} on {} ({})", reproducer.runtime,
                                         reproducer.device_name, reproducer.arch);
  std::vector<DeviceInfo> devices;
  try {
    devices = request.empty() ? list_devices(reproducer.runtime) : std::vector{choose_device(request).device};
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", origin, error.what());
  }
  const DeviceInfo best = std::ranges::max(devices, {}, [&](const DeviceInfo& device) {
    return std::pair(fits(device), device.name == reproducer.device_name);
  });
  if (!fits(best)) {
    fail(ErrorKind::missing, "{}, and cannot run on {}, which is {} ({}); extract it again on this machine",
         origin, best.id, best.name, best.arch);
  }
  return best;
}

Json Replayer::opening_request() const {
  const BufferRules& rules = settings_.rules;
  return {{"do", "open"},
          {"dropped", dropped_},
          {"folder", settings_.folder.string()},
          {"device", settings_.device},
          {"scratch", scratch_.path().string()},
          {"rules", Json::array({rules.types, rules.tolerances, rules.rtols, rules.kept})}};
}

void Replayer::start_worker() {
  const Json request = opening_request();
  for (int attempt = 0; attempt < max_starts; ++attempt) {
    auto worker = std::make_unique<Worker>(settings_.worker_command);
    Json placed;
    if (const auto failure = worker->ask(request, placed, start_timeout_s))
      fail(failure->kind, "{}", failure->reason);
    if (placed.get<bool>()) {
      worker_ = std::move(worker);
      return;
    }
  }
  fail(ErrorKind::failed,
       "the program's addresses were not to be had in {} new processes, and its pointers need them",
       max_starts);
}

std::optional<WorkerFailure> Replayer::ask(Json request, Json& answer, double timeout_s) {
  if (!worker_) start_worker();
  request["spreads"] = Json::parse(spreads_);
  if (!variant_.empty()) request["variant"] = Json::parse(variant_);
  auto failure = worker_->ask(request, answer, timeout_s, Worker::Limit::each_stage);
  if (failure) worker_.reset();
  return failure;
}

Json Replayer::require(Json request, double timeout_s) {
  Json answer;
  if (const auto failure = ask(std::move(request), answer, timeout_s))
    fail(failure->kind, "{}", failure->reason);
  return answer;
}

std::string Replayer::set_variant(const Variant& variant, const LaunchShape& shape) {
  const std::string& content = variant.source.empty() ? variant.binary : variant.source;
  const Path path = scratch_.path() / content_hash(content);
  write_file_atomically(path, content);
  variant_ = to_text({{"path", path.string()},
                      {"is_source", !variant.source.empty()},
                      {"options", variant.build_options},
                      {"shape", shape}});
  const Json answer = require({{"do", "inspect"}}, settings_.timeout_s);
  variant_can_race_ = answer["can_race"];
  memory_bytes_ = answer["memory_bytes"];
  return answer["symbol"];
}

Validation Replayer::validate_original() {
  Json answer;
  const Json request{{"do", "original"}, {"dump", variant_.empty() ? settings_.dump_folder.string() : ""}};
  if (const auto failure = ask(request, answer, settings_.timeout_s)) return unfinished("original", *failure);
  Validation validation = answer["validation"];
  if (validation.passed) {
    spreads_ = to_text(answer["spreads"]);
    probes_ = answer["probes"].get<std::vector<std::size_t>>();
    replay_s_ = answer["replay_s"];
  }
  return validation;
}

const Validation& Replayer::prepare_judging() {
  if (original_) return *original_;
  original_ = validate_original();
  probe_spans();
  return *original_;
}

void Replayer::probe_spans() {
  // A probe that faults or hangs leaves no result, and its span's usage stays unknown.
  for (const std::size_t span : std::exchange(probes_, {})) {
    Json ignored;
    ask({{"do", "probe"}, {"span", span}}, ignored, patience_s());
  }
  // On a CPU, a poisoned index can damage the worker's own memory without a fault.
  worker_.reset();
}

Validation Replayer::compare_with_original() {
  for (;;) {
    Json answer;
    const auto failure = ask({{"do", "variant"},
                              {"dump", settings_.dump_folder.string()},
                              {"unusable_trials", unusable_trials_},
                              {"patience_s", patience_s()}},
                             answer, settings_.timeout_s);
    if (!failure) return answer["validation"];
    // Data that the original cannot take is outside its domain, and is not tried again.
    const bool is_originals =
        failure->kind == ErrorKind::failed && failure->stage.starts_with(original_stage_prefix);
    if (!is_originals || !unusable_trials_.insert(failure->stage).second)
      return unfinished("variant", *failure);
  }
}

/// With no `variant`, those of the original.
RaceReport Replayer::races_in(const std::string& variant) const {
  Json request = opening_request();
  request["do"] = "races";
  if (!variant.empty()) request["variant"] = Json::parse(variant);
  return detect_races(settings_.worker_command, request, settings_.timeout_s);
}

void Replayer::add_races(Validation& validation, const RaceReport& report) {
  if (!report.faults.empty() && !original_races_) original_races_ = races_in({});
  for (const auto& [kind, place] : report.faults) {
    if (!original_races_->faults.contains(kind)) {
      validation.reject(fmt::format("{} finds {}{}", report.tool, kind, place));
    } else {
      validation.unexamined.push_back(fmt::format("{}, since the original has one too", kind));
    }
  }
  if (report.faults.empty() && !report.obstacle.empty())
    validation.unexamined.push_back("races: " + report.obstacle);
}

Validation Replayer::validate_variant() {
  // The detector works alongside, unless its copy of the memory could crowd the device.
  std::future<RaceReport> races;
  if (settings_.detects_races && variant_can_race_) {
    races = std::async(memory_bytes_ <= gibibyte ? std::launch::async : std::launch::deferred,
                       [this, variant = variant_] { return races_in(variant); });
  }
  if (Validation original = prepare_judging(); !original.passed) {
    original.details.insert(
        original.details.begin(),
        "the original itself does not replay as the program ran, so a variant cannot be judged");
    return original;
  }
  Validation validation = compare_with_original();
  // So can a wrong variant.
  if (!validation.passed) worker_.reset();
  if (races.valid()) add_races(validation, races.get());
  if (!validation.passed) validation.unexamined.clear();
  return validation;
}

Json Replayer::shortlist_request(const char* action) const {
  Json request{{"do", action}, {"shortlist", Json::array()}};
  for (const std::string& variant : shortlist_) request["shortlist"].push_back(Json::parse(variant));
  return request;
}

std::vector<LaunchResources> Replayer::resources() {
  return require(shortlist_request("resources"), settings_.timeout_s);
}

WrittenMemory Replayer::written_memory() {
  if (!probes_.empty()) probe_spans();
  return require({{"do", "written"}}, settings_.timeout_s);
}

Results Replayer::time(const TimingSettings& timing) {
  Json request = shortlist_request("time");
  request["timing"] = timing;
  const auto steps = static_cast<double>(std::max<std::size_t>(shortlist_.size(), 1));
  const Json answer = require(std::move(request), steps * settings_.timeout_s);
  return {answer["run"], answer["results"]};
}

void Replayer::watch(const std::set<ChunkId>& chunks) {
  watched_ = chunks;
  const double run_s = require({{"do", "watch"}, {"chunks", watched_}}, settings_.timeout_s);
  trial_timeout_s_ = std::min(settings_.timeout_s, 15 + 30 * run_s);
}

bool Replayer::ask_trial(Json request, Json& answer) {
  if (!worker_) watch(watched_);
  const auto failure = ask(std::move(request), answer, trial_timeout_s_);
  if (failure && failure->kind != ErrorKind::failed) fail(failure->kind, "{}", failure->reason);
  return !failure;
}

std::optional<std::set<std::int64_t>> Replayer::written_chunks(const RegionRange& part) {
  Json answer;
  if (!ask_trial({{"do", "writes"}, {"range", part}}, answer)) return std::nullopt;
  return answer.get<std::set<std::int64_t>>();
}

std::optional<bool> Replayer::is_needless(const RegionRange& part, bool drop) {
  Json answer;
  if (!ask_trial({{"do", "trial"}, {"range", part}, {"drop", drop}}, answer)) return std::nullopt;
  if (drop && answer.get<bool>()) dropped_.push_back(part);
  return answer.get<bool>();
}

std::optional<bool> Replayer::is_unread(const RegionRange& part) {
  Json answer;
  if (!ask_trial({{"do", "unread"}, {"range", part}}, answer)) return std::nullopt;
  return answer.get<bool>();
}

void to_json(Json& json, const LaunchResources& value) {
  const auto& [registers, local_bytes, shared_bytes] = value.attributes;
  json = Json::array({value.shape, or_null(registers), or_null(local_bytes), or_null(shared_bytes)});
}

void from_json(const Json& json, LaunchResources& value) {
  const auto told = [&](std::size_t index) {
    return json[index].is_null() ? std::nullopt : std::optional(json[index].get<std::int64_t>());
  };
  value = {{told(1), told(2), told(3)}, json[0]};
}

}  // namespace warpsmith
