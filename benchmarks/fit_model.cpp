// Fits the GPU cost models' constants to the log of `warpsmith tune --survey`, and prints them as the new
// src/generate/core/model_constants.inc would have them. With --score, only judges the present ones. With
// --pieces, fits only those of f32 products that are made of pieces, and with --attention only attention's.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/files/files.hpp"
#include "base/json.hpp"
#include "base/text/strings.hpp"
#include "device/runtimes.hpp"
#include "generate/async/async_model.hpp"
#include "generate/attention/flash_model.hpp"
#include "generate/wgmma/wgmma_model.hpp"
#include "problem/by_kind.hpp"

namespace warpsmith {
namespace {

struct Constant {
  std::string_view name;
  double ModelConstants::* member;
};

constexpr Constant constants[] = {
#define WARPSMITH_CONSTANT(name, value) {#name, &ModelConstants::name},
#include "generate/core/model_constants.inc"
#undef WARPSMITH_CONSTANT
};

using Prediction = std::function<double(const ModelConstants&)>;

template <typename Config, typename Operation>
Prediction prediction(const Config& config, const Operation& operation, const DeviceInfo& device) {
  return [=, &device](const ModelConstants& model) { return predicted_ns(config, operation, device, model); };
}

struct Sample {
  Prediction predict;
  double measured_ns;
};

/// One problem's configurations.
using Survey = std::vector<Sample>;

/// Empty for a configuration that has no model.
Prediction gemm_prediction(const Gemm& gemm, const std::string& name, const DeviceInfo& device) {
  if (const auto config = parse_wgmma_config(name); config && wgmma_obstacle(*config, gemm, device).empty())
    return prediction(*config, gemm, device);
  if (const auto config = parse_async_config(name); config && async_obstacle(*config, gemm, device).empty())
    return prediction(*config, gemm, device);
  return {};
}

Prediction attention_prediction(const Attention& attention, const std::string& name,
                                const DeviceInfo& device) {
  const auto config = parse_flash_config(name);
  return config ? prediction(*config, attention, device) : Prediction();
}

Survey read_survey(const Json& record, const DeviceInfo& device) {
  static const ByKind<Prediction(const std::string&, const DeviceInfo&)> predictions(
      "the fit", gemm_prediction, attention_prediction);
  const Problem problem = parse_problem(record.at("problem").get<std::string>());
  Survey survey;
  for (const Json& candidate : record.at("candidates")) {
    if (candidate.at("status") != "ok") continue;
    if (Prediction predict = predictions(problem, candidate.at("config").get<std::string>(), device))
      survey.push_back({std::move(predict), candidate.at("median_ns")});
  }
  return survey;
}

/// Means over the problems, of logarithms.
struct Score {
  double squared_error = 0;
  double ranking_error = 0;  ///< The same, less each problem's common offset.
  double regret = 0;         ///< The first choice's time over the fastest one's.
  double soft_regret = 0;  ///< The same for a choice that is a little random, which is smooth enough to fit.
};

Score score(const std::vector<Survey>& surveys, const ModelConstants& model) {
  constexpr double choice_spread = 0.02;
  Score total;
  for (const Survey& survey : surveys) {
    std::vector<double> predicted;
    for (const Sample& sample : survey) predicted.push_back(std::log(sample.predict(model)));
    const auto first = std::ranges::min_element(predicted);
    const double best = std::log(std::ranges::min(survey, {}, &Sample::measured_ns).measured_ns);
    double offset = 0, squares = 0, weights = 0, regrets = 0, chances = 0;
    for (std::size_t i = 0; i < survey.size(); ++i) {
      const double measured = std::log(survey[i].measured_ns);
      // How slow a hopeless configuration is matters little.
      const double weight = std::exp(-2 * std::min(measured - best, predicted[i] - *first));
      const double chance = std::exp((*first - predicted[i]) / choice_spread);
      offset += weight * (predicted[i] - measured);
      squares += weight * std::pow(predicted[i] - measured, 2);
      weights += weight;
      regrets += chance * (measured - best);
      chances += chance;
    }
    const auto count = static_cast<double>(surveys.size());
    total.squared_error += squares / weights / count;
    total.ranking_error += (squares / weights - std::pow(offset / weights, 2)) / count;
    total.regret += (std::log(survey[first - predicted.begin()].measured_ns) - best) / count;
    total.soft_regret += regrets / chances / count;
  }
  return total;
}

/// Coordinate descent by shrinking factors. A constant that the survey says little about stays near its
/// value.
ModelConstants fit(const std::vector<Survey>& surveys, std::string_view prefix) {
  const ModelConstants start;
  const auto loss = [&](const ModelConstants& model) {
    double drift = 0;
    for (const Constant& constant : constants)
      drift += std::pow(std::log(model.*constant.member / start.*constant.member), 2);
    const Score found = score(surveys, model);
    return found.squared_error + 2 * found.ranking_error + 0.3 * found.soft_regret + 3e-4 * drift;
  };
  ModelConstants best = start;
  double least = loss(best);
  for (int round = 0; round < 24; ++round) {
    const double step = std::exp(0.3 * std::pow(0.85, round));
    for (const Constant& constant : constants) {
      if (!constant.name.starts_with(prefix)) continue;
      for (const double factor : {step, 1 / step}) {
        for (ModelConstants trial = best;;) {
          trial.*constant.member *= factor;
          const double value = loss(trial);
          if (!(value < least)) break;
          best = trial;
          least = value;
        }
      }
    }
  }
  return best;
}

void report(std::string_view title, const std::vector<Survey>& surveys, const ModelConstants& model) {
  const Score found = score(surveys, model);
  fmt::print(stderr,
             "{}: {} problems; typical error {:.1f}%; the first choice is {:.1f}% slower than the fastest\n",
             title, surveys.size(), 100 * std::expm1(std::sqrt(found.squared_error)),
             100 * std::expm1(found.regret));
}

void run(std::vector<std::string> arguments) {
  const bool only_score = std::erase(arguments, "--score") > 0;
  const bool only_pieces = std::erase(arguments, "--pieces") > 0;
  const bool only_attention = std::erase(arguments, "--attention") > 0;
  if (arguments.empty())
    fail(ErrorKind::bad_input, "usage: fit_model [--score | --pieces | --attention] SURVEY.jsonl...");
  const DeviceInfo device = offline_target("sm_90").device;
  std::vector<Survey> surveys;
  for (const std::string& path : arguments) {
    const std::string text = read_file(path);
    for (const std::string_view line : split(text, '\n')) {
      if (!line.empty()) surveys.push_back(read_survey(Json::parse(line), device));
    }
  }
  std::erase_if(surveys, [](const Survey& survey) { return survey.empty(); });
  if (surveys.empty()) fail(ErrorKind::bad_input, "the logs time no configuration of an H100");
  report("Present", surveys, {});
  if (only_score) return;
  const ModelConstants fitted = fit(surveys, only_pieces ? "piece_" : only_attention ? "flash_" : "");
  report("Fitted", surveys, fitted);
  for (const Constant& constant : constants)
    fmt::print("WARPSMITH_CONSTANT({}, {:.4g})\n", constant.name, fitted.*constant.member);
}

}  // namespace
}  // namespace warpsmith

int main(int count, char** words) {
  try {
    warpsmith::run({words + 1, words + count});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "fit_model: %s\n", error.what());
    return 2;
  }
}
