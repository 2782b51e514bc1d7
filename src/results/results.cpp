#include "results/results.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/build_id.hpp"
#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "results/summary.hpp"

namespace warpsmith {
namespace {

constexpr std::array<std::string_view, 6> status_names{"ok",        "wrong",  "unsupported",
                                                       "disturbed", "failed", "timeout"};

// Each of these lists a type's stored fields once, for both writing and reading.

void device_fields(auto& device, auto field) {
  field("id", device.id);
  field("name", device.name);
  field("arch", device.arch);
  field("driver", device.driver);
  field("uuid", device.uuid);
  field("is_cpu", device.is_cpu);
  field("has_f64", device.has_f64);
  field("compute_units", device.compute_units);
  field("max_clock_mhz", device.max_clock_mhz);
  field("vector_floats", device.vector_floats);
  field("max_block_threads", device.max_block_threads);
  field("memory_bytes", device.memory_bytes);
  field("max_allocation_bytes", device.max_allocation_bytes);
  field("cache_bytes", device.cache_bytes);
  field("shared_bytes", device.shared_bytes);
}

void run_fields(auto& run, auto field) {
  field("build", run.build);
  field("started_at", run.started_at);
  field("device", run.device);
  field("versions", run.versions);
  field("cache_mode", run.cache_mode);
  field("timing_method", run.timing_method);
  field("bandwidth_bytes_per_s", run.bandwidth_bytes_per_s);
  field("peak_flops_per_s", run.peak_flops_per_s);
}

void result_fields(auto& result, auto field) {
  field("problem", result.problem);
  field("provider", result.provider);
  field("config", result.config);
  field("tuning", result.tuning);
  field("note", result.note);
  field("reason", result.reason);
  field("label", result.label);
  field("family", result.family);
  field("count", result.count);
  field("flops", result.flops);
  field("floor_ns", result.floor_ns);
  field("round", result.round);
  field("is_baseline", result.is_baseline);
  field("launches_per_sample", result.launches_per_sample);
  field("core_clock_mhz", result.core_clock_mhz);
  field("memory_clock_mhz", result.memory_clock_mhz);
  field("timed_by", result.timed_by);
  field("checked_by", result.checked_by);
  field("samples_ns", result.samples_ns);
}

auto writer(Json& json) {
  return [&json](const char* key, const auto& value) { json[key] = value; };
}

/// A field that is absent or null keeps its default.
auto reader(const Json& json) {
  if (!json.is_object()) fail(ErrorKind::bad_input, "expected an object, but found {}", json.type_name());
  return [&json](const char* key, auto& value) {
    const auto found = json.find(key);
    try {
      if (found != json.end() && !found->is_null()) found->get_to(value);
    } catch (const Json::exception&) {
      fail(ErrorKind::bad_input, "'{}' cannot be {}", key, excerpt(to_text(*found)));
    }
  };
}

}  // namespace

std::string_view name(Status status) { return status_names.at(static_cast<std::size_t>(status)); }

std::optional<Status> parse_status(std::string_view text) {
  const auto* const found = std::ranges::find(status_names, text);
  if (found == status_names.end()) return std::nullopt;
  return static_cast<Status>(found - status_names.begin());
}

void describe_case(Result& result, const Problem& problem) {
  result.problem = problem.line();
  result.label = problem.label();
  result.family = problem.family();
  result.flops = problem.signature().flops;
}

bool is_failure(Status status) {
  return status == Status::wrong || status == Status::failed || status == Status::timeout;
}

bool has_time(const Result& result) {
  return (result.status == Status::ok || result.status == Status::disturbed) && !result.samples_ns.empty();
}

RunInfo start_run(const DeviceInfo& device, bool warm, std::optional<TimingMethod> method) {
  return {.build = std::string(build_id()),
          .started_at = utc_now(),
          .device = device,
          .cache_mode = warm ? "warm" : "cold",
          .timing_method = method ? name(*method) : ""};
}

std::string describe_timing(const RunInfo& run) {
  std::vector<std::string> parts;
  if (!run.cache_mode.empty()) parts.push_back(run.cache_mode + " caches");
  if (!run.timing_method.empty()) parts.push_back(run.timing_method + " times");
  return join(parts, ", ");
}

bool any_failure(const std::vector<Result>& results) {
  return std::ranges::any_of(results, is_failure, &Result::status);
}

void to_json(Json& json, const DeviceInfo& device) { device_fields(device, writer(json)); }
void from_json(const Json& json, DeviceInfo& device) { device_fields(device, reader(json)); }
void to_json(Json& json, const RunInfo& run) { run_fields(run, writer(json)); }
void from_json(const Json& json, RunInfo& run) { run_fields(run, reader(json)); }

void to_json(Json& json, const Result& result) {
  json = Json::object();
  for (const char* key :
       {"problem", "provider", "status", "median_ns", "min_ns", "mean_ns", "tflops", "max_error"}) {
    json[key] = nullptr;
  }
  json["status"] = name(result.status);
  if (result.max_error) json["max_error"] = *result.max_error;
  result_fields(result, writer(json));
  if (!has_time(result)) {
    json["samples_ns"] = Json::array();
    return;
  }
  const double median_ns = median(result.samples_ns);
  json["median_ns"] = median_ns;
  json["min_ns"] = std::ranges::min(result.samples_ns);
  json["mean_ns"] = mean(result.samples_ns);
  if (const auto rate = tflops(result.flops, median_ns)) json["tflops"] = *rate;
}

void from_json(const Json& json, Result& result) {
  const auto field = reader(json);
  result = {};
  result_fields(result, field);
  std::string status;
  field("status", status);
  const std::optional<Status> known = parse_status(status);
  if (!known) fail(ErrorKind::bad_input, "'{}' is not a status", excerpt(status));
  result.status = *known;
  if (json.contains("max_error") && !json["max_error"].is_null())
    field("max_error", result.max_error.emplace());

  if (result.problem.empty() || result.provider.empty())
    fail(ErrorKind::bad_input, "a result needs its problem and provider");
  if (result.status == Status::ok && result.samples_ns.empty())
    fail(ErrorKind::bad_input, "an ok result needs samples_ns");
  if (!std::ranges::all_of(result.samples_ns, [](double sample) { return sample > 0; })) {
    fail(ErrorKind::bad_input, "samples_ns must be above zero");
  }
}

}  // namespace warpsmith
