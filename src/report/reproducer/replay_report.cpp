#include "report/reproducer/replay_report.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/gpu/kernel_name.hpp"
#include "base/text/command_words.hpp"
#include "base/text/strings.hpp"
#include "report/html/page.hpp"
#include "report/plot/results_plots.hpp"
#include "report/reproducer/demands_report.hpp"
#include "report/sweep/results_report.hpp"
#include "report/table.hpp"
#include "stats/stats.hpp"

namespace warpsmith {
namespace {

/// Lines of prose, each its own paragraph in Markdown.
std::string render_lines(const std::vector<Cell>& lines, Format format, bool colour) {
  std::string text;
  for (const Cell& line : lines)
    text += render_line(line, format, colour) + (format == Format::markdown ? "\n\n" : "\n");
  return text;
}

std::vector<Cell> heading(const Reproducer& reproducer, const std::string& device_name) {
  return {{short_kernel_name(demangle(reproducer.symbol)), Tone::strong},
          {fmt::format("launch {}, {}, on {}", reproducer.dispatch, describe(reproducer.shape), device_name),
           Tone::faint}};
}

void add_validation(std::vector<Cell>& lines, const Validation& validation, std::string_view subject) {
  const std::string how =
      validation.bit_exact ? "bit-exact" : fmt::format("largest error {:.3g}", validation.max_error);
  if (validation.conclusive) {
    lines.push_back(validation.passed
                        ? Cell{fmt::format("PASS: {} matches the program ({})", subject, how), Tone::good}
                        : Cell{fmt::format("FAIL: {} does not match the program", subject), Tone::bad});
  } else if (validation.passed) {
    lines.push_back({fmt::format("PASS, but not conclusively: {} matches the program ({})", subject, how),
                     Tone::caution});
  } else {
    lines.push_back({fmt::format("INCONCLUSIVE: {} matches the program ({}), but that proves nothing; "
                                 "--accept-inconclusive lets it pass",
                                 subject, how),
                     Tone::bad});
  }
  for (const std::string& detail : validation.details) lines.push_back({"  " + detail});
  for (const std::string& gap : validation.unexamined)
    lines.push_back({"  not examined: " + gap, Tone::caution});
}

std::vector<Cell> validation_lines(const Replay& replay) {
  std::vector<Cell> lines = heading(replay.reproducer, replay.device.name);
  add_validation(lines, replay.validation, replay.has_variant ? "the variant" : "the replay");
  return lines;
}

std::vector<Cell> warning_lines(const Replay& replay) {
  std::vector<Cell> lines;
  lines.reserve(replay.warnings.size());
  for (const std::string& warning : replay.warnings) lines.push_back({"Warning: " + warning, Tone::caution});
  return lines;
}

std::vector<Cell> time_cells(const Result& result) {
  const Interval time = median_estimate(result.samples_ns);
  const bool has_interval = std::ssize(result.samples_ns) >= min_interval_samples;
  return {{result.provider},
          {format_duration(time.value)},
          {has_interval ? fmt::format("{} - {}", format_duration(time.low), format_duration(time.high)) : ""},
          {std::to_string(result.samples_ns.size())}};
}

Cell speedup_cell(const Result& original, const Result& result) {
  const Interval speedup = paired_speedup(original.samples_ns, result.samples_ns);
  if (std::ssize(result.samples_ns) < min_judged_pairs) return {fmt::format("{:.3f}x", speedup.value)};
  const Outcome verdict = outcome(speedup);
  return {fmt::format("{:.3f}x ({:.3f}-{:.3f}){}", speedup.value, speedup.low, speedup.high,
                      verdict == Outcome::tie ? ", a tie" : ""),
          verdict == Outcome::win    ? Tone::good
          : verdict == Outcome::loss ? Tone::bad
                                     : Tone::plain};
}

Table times_table(const Replay& replay) {
  Table table{.columns = {{"Kernel"},
                          {"Median", Align::right},
                          {"95% interval", Align::right},
                          {"Samples", Align::right},
                          {"Speed-up (99%)", Align::right}}};
  if (replay.reproducer.program_ns > 0)
    table.rows.push_back({{"in the program"}, {format_duration(replay.reproducer.program_ns)}, {}, {"1"}});
  const Result& original = replay.results.results.front();
  for (const Result& result : replay.results.results) {
    auto& row = table.rows.emplace_back(time_cells(result));
    if (!result.is_baseline) row.push_back(speedup_cell(original, result));
  }
  if (!replay.has_variant) table.columns.pop_back();
  return table;
}

/// The times, and then what each kernel asks of the device.
std::string render_measurements(const Replay& replay, Format format, bool colour) {
  std::string text = render_table(times_table(replay), format, colour) + "\n";
  if (replay.demands.kernels.empty()) return text;
  return text + render_lines(footprint_lines(replay.demands), format, colour) +
         render_table(demands_table(replay.demands, replay.results.results), format, colour) + "\n";
}

std::string demands_html(const Replay& replay) {
  if (replay.demands.kernels.empty()) return {};
  return paragraphs(footprint_lines(replay.demands)) +
         data_table(demands_table(replay.demands, replay.results.results));
}

std::vector<Cell> timing_notes(const Replay& replay) {
  std::vector<Cell> notes = warning_lines(replay);
  if (!replay.validation.passed) return notes;
  notes.insert(notes.begin(),
               {replay.results.run.cache_mode + " caches; written memory is restored before each launch",
                Tone::faint});
  if (const Result& first = replay.results.results.front(); first.status == Status::disturbed) {
    notes.push_back({"These times are disturbed: " + first.reason, Tone::bad});
  }
  return notes;
}

Cell replay_conclusion(const Replay& replay) {
  if (!replay.validation.passed && !replay.validation.conclusive)
    return {"The check is inconclusive, so there is no time", Tone::bad};
  if (!replay.validation.passed)
    return {fmt::format("The {} is wrong, so it has no time", replay.has_variant ? "variant" : "replay"),
            Tone::bad};
  const Result& original = replay.results.results.front();
  if (original.status == Status::disturbed) return {"The timing was disturbed; run it again", Tone::caution};
  if (!replay.has_variant)
    return {"A launch takes " + format_duration(median(original.samples_ns)), Tone::strong};
  const Cell speedup = times_table(replay).rows.back().back();
  return {"The variant's speed-up is " + speedup.text,
          speedup.tone == Tone::plain ? Tone::strong : speedup.tone};
}

std::string replay_html(const Replay& replay) {
  std::vector<Cell> lines = validation_lines(replay);
  std::ranges::move(timing_notes(replay), std::back_inserter(lines));
  Page page("replay", replay_conclusion(replay), lines);
  if (const std::optional<Drawing> samples = draw_samples(replay.results.results))
    page.section("Times", figure(*samples) + data_table(times_table(replay)));
  page.section("Resources", demands_html(replay));
  return page.html();
}

/// The original's results, followed by every point's.
Replay as_one_replay(const ReplaySweep& sweep) {
  Replay all = sweep.original;
  all.has_variant = true;
  for (const SweptVariant& variant : sweep.variants) all.results.results.push_back(variant.result);
  return all;
}

/// What is wrong with each point that has no time, and what is in doubt about those that have.
std::vector<Cell> sweep_remarks(const ReplaySweep& sweep) {
  std::vector<Cell> lines;
  std::map<std::string, std::int64_t> doubts;
  for (const auto& [point, validation, result] : sweep.variants) {
    for (const std::string& detail : validation.details) {
      if (has_time(result) && detail.starts_with("inconclusive")) ++doubts[detail];
    }
    for (const std::string& gap : validation.unexamined) ++doubts["not examined: " + gap];
    if (has_time(result)) continue;
    // A compiler's log runs over many lines, of which the JSON has all.
    const std::vector<std::string_view> log = split(result.reason, '\n');
    const auto error =
        std::ranges::find_if(log, [](std::string_view line) { return contains(line, "error"); });
    lines.push_back({fmt::format("{}: {}: {}", point.label, name(result.status),
                                 error != log.end() ? *error : log.front()),
                     Tone::bad});
  }
  for (const auto& [doubt, count] : doubts)
    lines.push_back({fmt::format("For {}, {}", counted(count, "combination"), doubt), Tone::caution});
  return lines;
}

Cell sweep_conclusion(const ReplaySweep& sweep) {
  if (!sweep.original.validation.passed)
    return {"The original does not replay, so nothing was tried", Tone::bad};
  if (!sweep.has_winner()) return {"No combination has a time", Tone::bad};
  const SweptVariant& best = sweep.variants.front();
  const auto ties =
      std::count_if(sweep.variants.begin() + 1, sweep.variants.end(), [&](const SweptVariant& other) {
        return has_time(other.result) &&
               outcome(paired_speedup(other.result.samples_ns, best.result.samples_ns)) != Outcome::win;
      });
  std::string flags = sweep.source.empty() ? "" : " --variant " + shell_quote(sweep.source.string());
  for (const std::string& flag : best.point.flags) flags += " " + shell_quote(flag);
  return {fmt::format("Fastest{}:{}", ties > 0 ? fmt::format(", level with {} more", ties) : "", flags),
          Tone::strong};
}

Json sweep_records(const ReplaySweep& sweep) {
  Json records = Json::array();
  for (const auto& [point, validation, result] : sweep.variants) {
    records.push_back({{"rank", has_time(result) ? Json(records.size() + 1) : Json()},
                       {"provider", point.label},
                       {"flags", point.flags},
                       {"validation", validation}});
  }
  return records;
}

}  // namespace

std::string render_extraction(const Extraction& extraction, Format format, bool colour) {
  const Reproducer& reproducer = extraction.reproducer;
  const std::int64_t kept_bytes = memory_bytes(reproducer) - dropped_bytes(reproducer);
  if (format == Format::json) {
    const std::vector<std::string> files(extraction.source.files.begin(), extraction.source.files.end());
    return to_text({{"schema_version", 1},
                    {"output_dir", extraction.folder.string()},
                    {"capture_dir", capture_folder(extraction.folder).string()},
                    {"kernel", demangle(reproducer.symbol)},
                    {"dispatch", reproducer.dispatch},
                    {"device", reproducer.device_name},
                    {"language", reproducer.runtime},
                    {"has_source", !extraction.source.file.empty()},
                    {"source", extraction.source.file.string()},
                    {"source_files", files},
                    {"source_note", extraction.source.note},
                    {"all_memory", reproducer.all_memory},
                    {"memory_bytes", memory_bytes(reproducer)},
                    {"kept_bytes", kept_bytes},
                    {"stored_bytes", extraction.stored_bytes},
                    {"validation", extraction.proof}},
                   2) +
           "\n";
  }
  std::vector<Cell> lines = heading(reproducer, reproducer.device_name);
  lines.push_back({fmt::format(
      "Wrote {}: {} of memory in {}{}, {} on disk", extraction.folder.string(),
      format_bytes(static_cast<double>(memory_bytes(reproducer))),
      counted(std::ssize(reproducer.regions), "region"),
      dropped_bytes(reproducer) > 0 ? ", trimmed to " + format_bytes(static_cast<double>(kept_bytes)) : "",
      format_bytes(static_cast<double>(extraction.stored_bytes)))});
  add_validation(lines, extraction.proof, "the replay");
  if (!extraction.source.note.empty()) lines.push_back({extraction.source.note, Tone::caution});
  std::string next = "warpsmith replay " + shell_quote(extraction.folder.string());
  if (!extraction.source.file.empty()) {
    lines.push_back({"Edit " + (extraction.folder / extraction.source.file).string()});
    next += " --variant " + shell_quote((extraction.folder / extraction.source.file).string());
  }
  if (extraction.proof.passed) lines.push_back({"Next: " + next});
  return render_lines(lines, format, colour);
}

std::string render_validation(const Replay& replay, Format format, bool colour) {
  if (format != Format::json)
    return render_lines(validation_lines(replay), format, colour) +
           render_lines(warning_lines(replay), format, colour);
  Json document{{"schema_version", 1}};
  document.update(Json(replay.validation));
  document.update(Json{{"kernel", demangle(replay.reproducer.symbol)},
                       {"device", replay.device.name},
                       {"warnings", replay.warnings}});
  return to_text(document, 2) + "\n";
}

std::string render_replay(const Replay& replay, Format format, bool colour) {
  if (format == Format::csv) return render_results(replay.results, format, colour);
  if (format == Format::json) {
    Json document = Json::parse(render_results(replay.results, format, colour));
    document["program_ns"] = replay.reproducer.program_ns > 0 ? Json(replay.reproducer.program_ns) : Json();
    add_demands(document, replay.demands, replay.results.results);
    document["validation"] = replay.validation;
    document["warnings"] = replay.warnings;
    return to_text(document, 2) + "\n";
  }
  if (format == Format::html) return replay_html(replay);
  std::string text = render_lines(validation_lines(replay), format, colour);
  if (replay.validation.passed) text += "\n" + render_measurements(replay, format, colour);
  return text + render_lines(timing_notes(replay), format, colour);
}

std::string render_sweep(const ReplaySweep& sweep, Format format, bool colour) {
  Replay all = as_one_replay(sweep);
  if (format == Format::csv) return render_replay(all, format, colour);
  if (format == Format::json) {
    Json document = Json::parse(render_replay(all, format, colour));
    document["sweep"] = sweep_records(sweep);
    return to_text(document, 2) + "\n";
  }
  std::erase_if(all.results.results, [](const Result& result) { return !has_time(result); });
  std::vector<Cell> lines = validation_lines(sweep.original);
  std::vector<Cell> notes = sweep_remarks(sweep);
  std::ranges::move(sweep.has_winner() ? timing_notes(all) : warning_lines(all), std::back_inserter(notes));
  if (format == Format::html) {
    std::ranges::move(notes, std::back_inserter(lines));
    Page page("replay", sweep_conclusion(sweep), lines);
    if (sweep.has_winner()) page.section("Times", data_table(times_table(all)));
    page.section("Resources", demands_html(all));
    return page.html();
  }
  notes.push_back(sweep_conclusion(sweep));
  std::string text = render_lines(lines, format, colour) + "\n";
  if (sweep.has_winner()) text += render_measurements(all, format, colour);
  return text + render_lines(notes, format, colour);
}

}  // namespace warpsmith
