#include "bench/vendor_search.hpp"

#include <algorithm>
#include <map>

#include "base/refusal.hpp"
#include "base/stopwatch.hpp"
#include "measure/check/checker.hpp"

namespace warpsmith {
namespace {

/// The proposals whose neighbours are tried even if they do not lead.
constexpr std::size_t starts = 2;
constexpr std::size_t finalists = 4;

class LibrarySearch {
 public:
  LibrarySearch(SearchableProvider& library, const Problem& problem, const BatchMaker& maker,
                const BufferSet& buffers, const Announce& announce)
      : library_(library), problem_(problem), maker_(maker), buffers_(buffers), announce_(announce) {}

  std::vector<std::string> run(const std::vector<Candidate>& proposals,
                               const std::function<bool()>& is_late) {
    for (const Candidate& proposal : proposals) time(proposal.config);
    std::vector<std::string> queue = ranking();
    queue.resize(std::min(queue.size(), starts));
    for (std::size_t next = 0; next < queue.size() && !is_late(); ++next) {
      for (const std::string& config : library_.neighbours(problem_, queue[next])) {
        if (!is_late()) time(config);
      }
      const std::string leader = ranking().front();
      if (next + 1 == queue.size() && std::ranges::count(queue, leader) == 0) queue.push_back(leader);
    }
    std::vector<std::string> found = ranking();
    found.resize(std::min(found.size(), finalists));
    std::erase_if(found, [&](const std::string& config) {
      return std::ranges::count(proposals, config, &Candidate::config) > 0;
    });
    return found;
  }

 private:
  void time(const std::string& config) {
    const auto [entry, is_new] = times_ns_.try_emplace(config);
    if (!is_new) return;
    announce_(searching_stage);
    refusal([&, &time_ns = entry->second] {
      const Candidate candidate = library_.candidate(problem_, config);
      candidate.launchable->enqueue(buffers_);
      const Batch batch = maker_.make_pass(*candidate.launchable);
      // The first run of a batch also uploads it.
      batch.sample_ns();
      batch.sample_ns();
      time_ns = batch.best_ns();
    });
  }

  /// Those that ran, the fastest first.
  std::vector<std::string> ranking() const {
    std::vector<std::string> configs;
    for (const auto& [config, time_ns] : times_ns_) {
      if (time_ns) configs.push_back(config);
    }
    std::ranges::sort(configs, {}, [this](const std::string& config) { return times_ns_.at(config); });
    return configs;
  }

  SearchableProvider& library_;
  const Problem& problem_;
  const BatchMaker& maker_;
  const BufferSet& buffers_;
  const Announce& announce_;
  std::map<std::string, std::optional<double>> times_ns_;
};

class ChosenConfigs final : public Provider {
 public:
  ChosenConfigs(SearchableProvider& library, std::vector<std::string> configs)
      : library_(library), configs_(std::move(configs)) {}

  std::string name() const override { return library_.name(); }
  std::string version() const override { return library_.version(); }

  std::vector<Candidate> candidates(const Problem& problem) override {
    std::vector<Candidate> offered;
    offered.reserve(configs_.size());
    for (const std::string& config : configs_) offered.push_back(library_.candidate(problem, config));
    return offered;
  }

 private:
  SearchableProvider& library_;
  std::vector<std::string> configs_;
};

class TunedLibrary final : public Provider {
 public:
  TunedLibrary(std::unique_ptr<Provider> library, TuningTable tuning)
      : library_(std::move(library)), tuning_(std::move(tuning)) {}

  std::string name() const override { return library_->name(); }
  std::string version() const override { return library_->version(); }

  /// A stored configuration is checked and raced like the rest, so it need not have won under these
  /// conditions.
  std::vector<Candidate> candidates(const Problem& problem) override {
    std::vector<Candidate> offered = library_->candidates(problem);
    for (const TuningEntry& entry : tuning_.entries(problem.line())) {
      const std::string& config = entry.vendor_config;
      if (config.empty() || entry.vendor.library != name() ||
          std::ranges::count(offered, config, &Candidate::config) > 0)
        continue;
      refusal([&] {
        offered.push_back(dynamic_cast<SearchableProvider&>(*library_).candidate(problem, config));
      });
    }
    return offered;
  }

 private:
  std::unique_ptr<Provider> library_;
  TuningTable tuning_;
};

}  // namespace

std::vector<std::string> search_library(Device& device, SearchableProvider& library, const Problem& problem,
                                        const TimingSettings& settings, double budget_s,
                                        const Announce& announce) {
  const Stopwatch watch;
  std::vector<std::string> found;
  refusal([&] {
    const std::vector<Candidate> proposals = library.candidates(problem);
    const Rotation rotation = fitting_rotation(device.info(), problem, settings.warm);
    Checker checker(device, problem, rotation.sets);
    checker.load(Pattern::random);
    // One launch alone would be timed mostly by its timestamps.
    constexpr std::size_t least_launches = 8;
    std::vector<BufferSet> sets = checker.sets();
    if (settings.warm) sets.assign(least_launches, checker.sets().front());
    const BatchMaker maker(device, sets, rotation.flush, settings.method);
    found = LibrarySearch(library, problem, maker, sets.front(), announce).run(proposals, [&] {
      return watch.seconds() >= budget_s;
    });
  });
  return found;
}

std::unique_ptr<Provider> only_configs(SearchableProvider& library, std::vector<std::string> configs) {
  return std::make_unique<ChosenConfigs>(library, std::move(configs));
}

std::unique_ptr<Provider> with_stored_configs(std::unique_ptr<Provider> library, TuningTable tuning) {
  if (dynamic_cast<SearchableProvider*>(library.get()) == nullptr) return library;
  return std::make_unique<TunedLibrary>(std::move(library), std::move(tuning));
}

}  // namespace warpsmith
