// What any tool measured, in the terms that a comparison needs to pair it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/results.hpp"
#include "stats/ratio.hpp"

namespace warpsmith {

struct Record {
  std::string problem;  ///< Empty where the file does not say.
  /// More of the problem, from a table's columns. Those that the other run lacks are left out of the key.
  std::map<std::string, std::string> fields;
  std::string instance;  ///< A provider or a kernel.
  std::string split;     ///< "SplitK 4".
  std::string label;     ///< A short form of the problem; empty if the problem will do.
  std::string config;    ///< What ran, where that may change from run to run and so is not in the key.
  bool is_vendor = false;
  bool is_total = false;  ///< It covers other records, as wall time does, and so stays out of the summary.
  bool is_step = false;   ///< A total that is one steady-state step, which alone decides a comparison.
  /// From 1 where records of one key are processes that measured the same thing. With 0 they are different
  /// cases that only their order tells apart.
  int round = 0;

  Status status = Status::ok;
  std::string reason;
  std::vector<double> times_ns;  ///< Samples, one value, or none where the file has only a rate.
  std::optional<double> tflops;
  bool verified = false;                ///< The tool says that its result passed its own check.
  std::optional<double> norm_error;     ///< Its relative distance from the tool's reference.
  std::optional<Noise> noise;           ///< Of a single time, where the file sums up its samples.
  std::vector<double> times_of_vendor;  ///< As multiples of the vendor's; if any, they are what is judged.
};

struct Run {
  std::string name;    ///< The file's.
  std::string format;  ///< "ckProfiler".
  std::vector<Record> records;
  std::string timing_method;                 ///< As in `RunInfo`.
  std::map<std::string, std::string> facts;  ///< Device, versions and method, by name.
  std::vector<std::string> warnings;
  /// Why it is not a whole run, such as cases that never ran or a program that crashed. No comparison with
  /// it passes.
  std::vector<std::string> omissions;
  /// What it lacks of its list. That fails a candidate, but not a baseline, whose list may have been mended.
  std::vector<std::string> list_omissions;
  bool judges_rates = false;  ///< Rates are compared where both sides have one, and otherwise times.
};

/// Adds `value` to those that the fact already has. An empty one is passed over.
void add_fact(Run& run, const std::string& name, const std::string& value);

Run run_of_results(const Results& results, const std::string& name);

/// The reason of a record that `relate_to_vendor` cannot judge, and so marks as disturbed.
inline constexpr const char* no_vendor_time = "the vendor has no time here; compare it without --relative-to";

/// Leaves out the vendor's records and sets `times_of_vendor` in the rest. Throws `bad_input` if the run has
/// no vendor.
void relate_to_vendor(Run& run);

}  // namespace warpsmith
