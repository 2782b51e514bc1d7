#include "reproducer/reproducer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/build_id.hpp"
#include "base/error.hpp"
#include "base/files/paths.hpp"
#include "base/files/private_file.hpp"
#include "base/hash.hpp"
#include "base/json_input.hpp"
#include "base/text/strings.hpp"
#include "reproducer/pages.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 2;
/// Version 2 adds only dropped pages, so a reproducer with none stays readable by older builds.
constexpr int untrimmed_format_version = 1;
constexpr const char* manifest_name = "manifest.json";

constexpr const char* binary_name = "kernel.bin";
constexpr const char* source_name = "program.txt";
constexpr const char* before_name = "before.chunks";
constexpr const char* after_name = "after.chunks";
/// The manifest names no files, so it cannot reach outside its folder.
constexpr std::array file_names{binary_name, source_name, before_name, after_name};
constexpr std::array<std::string_view, 3> kind_names{"value", "buffer", "local"};

std::string to_hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

void require(bool condition, std::string_view fault) {
  if (!condition) fail(ErrorKind::bad_input, "{}", fault);
}

std::string from_hex(std::string_view text) {
  require(text.size() % 2 == 0, "an argument is not hexadecimal");
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); at += 2) {
    unsigned char byte = 0;
    const char* digits = text.data() + at;
    require(std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2,
            "an argument is not hexadecimal");
    bytes.push_back(static_cast<char>(byte));
  }
  return bytes;
}

template <typename Record, typename Visit>
void each_field(Record& record, Visit visit) {
  using Plain = std::remove_const_t<Record>;
  if constexpr (std::is_same_v<Plain, MemoryRegion>) {
    visit("address", record.address);
    visit("bytes", record.bytes);
    visit("symbol", record.symbol);
  } else if constexpr (std::is_same_v<Plain, CapturedPointer>) {
    visit("argument", record.argument);
    visit("at", record.at);
    visit("region", record.region);
    visit("offset", record.offset);
  } else if constexpr (std::is_same_v<Plain, CapturedArgument>) {
    visit("bytes", record.bytes);
    visit("name", record.name);
    visit("type", record.type);
  } else {
    visit("runtime", record.runtime);
    visit("device_name", record.device_name);
    visit("arch", record.arch);
    visit("symbol", record.symbol);
    visit("dispatch", record.dispatch);
    visit("shape", record.shape);
    visit("all_memory", record.all_memory);
    visit("program_ns", record.program_ns);
    visit("build_options", record.build_options);
    visit("suspects", record.suspects);
  }
}

template <typename Record>
Json fields_to_json(const Record& record) {
  Json json;
  each_field(record, [&](const char* key, const auto& field) { json[key] = field; });
  return json;
}

template <typename Record>
Record fields_from_json(const Json& json) {
  Record record;
  each_field(record, [&](const char* key, auto& field) { json.at(key).get_to(field); });
  return record;
}

Json launch_to_json(const Reproducer& reproducer) {
  Json json = fields_to_json(reproducer);
  json["arguments"] = json["pointers"] = json["regions"] = Json::array();
  for (const CapturedArgument& argument : reproducer.arguments) {
    Json& entry = json["arguments"].emplace_back(fields_to_json(argument));
    entry["kind"] = kind_names.at(static_cast<std::size_t>(argument.kind));
    entry["value"] = to_hex(argument.value);
  }
  for (const CapturedPointer& pointer : reproducer.pointers)
    json["pointers"].push_back(fields_to_json(pointer));
  for (const MemoryRegion& region : reproducer.regions) {
    Json& entry = json["regions"].emplace_back(fields_to_json(region));
    for (const auto [begin, end] : region.dropped) entry["dropped"].push_back(Json::array({begin, end}));
  }
  return json;
}

/// Far beyond any device, and yet a number of threads cannot overflow.
bool is_plausible(const LaunchShape& shape) {
  const auto within = [](const Dim3& extents, int bits) {
    return std::ranges::min(extents) >= 0 && std::ranges::max(extents) >> bits == 0;
  };
  return within(shape.grid, 42) && within(shape.block, 20) && within(shape.cluster, 20) &&
         shape.shared_bytes >= 0 && shape.dimensions >= 1 && shape.dimensions <= 3;
}

Reproducer launch_from_json(const Json& json) {
  auto reproducer = fields_from_json<Reproducer>(json);
  require(is_plausible(reproducer.shape), "no launch has its geometry");
  for (const Json& entry : json.at("arguments")) {
    CapturedArgument& argument = reproducer.arguments.emplace_back(fields_from_json<CapturedArgument>(entry));
    const auto* kind = std::ranges::find(kind_names, entry.at("kind").get<std::string>());
    require(kind != kind_names.end(), "an argument is of an unknown kind");
    argument.kind = static_cast<CapturedArgument::Kind>(kind - kind_names.begin());
    argument.value = from_hex(entry.at("value").get<std::string>());
  }
  for (const Json& entry : json.at("regions")) {
    MemoryRegion& region = reproducer.regions.emplace_back(fields_from_json<MemoryRegion>(entry));
    require(region.bytes > 0, "a region is empty");
    for (const Json& range : entry.value("dropped", Json::array()))
      region.dropped.push_back({range.at(0), range.at(1)});
    require(has_valid_pages(region), "a region's dropped pages do not fit it");
  }
  for (const Json& entry : json.at("pointers")) {
    const CapturedPointer& pointer =
        reproducer.pointers.emplace_back(fields_from_json<CapturedPointer>(entry));
    const CapturedArgument& argument = reproducer.arguments.at(static_cast<std::size_t>(pointer.argument));
    const MemoryRegion& region = reproducer.regions.at(static_cast<std::size_t>(pointer.region));
    require(
        pointer.offset >= 0 && pointer.offset < region.bytes && pointer.at >= 0 &&
            (argument.kind != CapturedArgument::Kind::value || pointer.at <= std::ssize(argument.value) - 8),
        "a pointer lies outside its argument or its region");
  }
  return reproducer;
}

void verify_file(const Path& path, const Json& expected) {
  const std::string name = path.filename();
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path, error);
  require(!error, name + " is missing");
  require(bytes >= expected.at("bytes").get<std::uintmax_t>(),
          fmt::format("{} is truncated: it has {} of {} bytes", name, bytes, to_text(expected["bytes"])));
  require(bytes == expected["bytes"] && file_hash(path) == expected.at("hash").get<std::string>(),
          name + " has been altered");
}

Reproducer read_verified(const Path& capture, Json manifest) {
  const std::string checksum = manifest.at("checksum");
  manifest.erase("checksum");
  require(checksum == content_hash(to_text(manifest)), fmt::format("{} has been altered", manifest_name));
  // Before any file is hashed, which would take long for one that is past the limit.
  for (const char* name : {binary_name, source_name}) {
    std::error_code missing;
    if (const std::uintmax_t bytes = fs::file_size(capture / name, missing); !missing)
      require_within_limit(name, bytes, most_binary_bytes, "no kernel is so large");
  }
  for (const char* name : file_names) verify_file(capture / name, manifest.at("files").at(name));
  Reproducer reproducer = launch_from_json(manifest.at("launch"));
  reproducer.binary = read_file(capture / binary_name, most_binary_bytes);
  reproducer.source = read_file(capture / source_name, most_binary_bytes);
  return reproducer;
}

}  // namespace

Path capture_folder(const Path& folder) { return folder / "capture"; }
Path before_path(const Path& folder) { return capture_folder(folder) / before_name; }
Path after_path(const Path& folder) { return capture_folder(folder) / after_name; }

void write_reproducer(const Path& folder, const Reproducer& reproducer) {
  const Path capture = capture_folder(folder);
  write_file_atomically(capture / binary_name, reproducer.binary);
  write_file_atomically(capture / source_name, reproducer.source);
  Json manifest{{"schema_version", dropped_bytes(reproducer) > 0 ? format_version : untrimmed_format_version},
                {"build", build_id()},
                {"launch", launch_to_json(reproducer)}};
  for (const char* name : file_names) {
    manifest["files"][name] = {{"bytes", fs::file_size(capture / name)}, {"hash", file_hash(capture / name)}};
  }
  manifest["checksum"] = content_hash(to_text(manifest));
  write_file_atomically(capture / manifest_name, to_text(manifest, 1) + "\n");
  // They stay private if they are copied out of their folder.
  for (const char* name : {binary_name, source_name, manifest_name}) make_private(capture / name);
}

bool has_reproducer(const Path& folder) { return is_file(capture_folder(folder) / manifest_name); }

Reproducer read_reproducer(const Path& folder) {
  if (!has_reproducer(folder)) {
    fail(ErrorKind::bad_input, "{} is not a reproducer: it has no capture/{}; 'warpsmith extract' makes one",
         folder.string(), manifest_name);
  }
  for (const char* name : {manifest_name, binary_name, source_name, before_name, after_name}) {
    if (const Path file = capture_folder(folder) / name;
        is_there(file) && !is_inside(canonical(file), canonical(folder))) {
      fail(ErrorKind::bad_input,
           "{} is a link that leaves the reproducer; if you trust it, copy the folder with 'cp -rL'",
           file.string());
    }
  }
  const Path manifest_path = capture_folder(folder) / manifest_name;
  const Json manifest = parse_json_or_null(read_file(manifest_path));
  if (manifest.contains("schema_version") && manifest["schema_version"].is_number() &&
      manifest["schema_version"] > format_version) {
    fail(ErrorKind::bad_input,
         "{} has reproducer format {}, and this Warpsmith reads up to {}; use a newer one", folder.string(),
         to_text(manifest["schema_version"]), format_version);
  }
  try {
    require(manifest.is_object(), fmt::format("{} is truncated or is not JSON", manifest_name));
    return read_verified(capture_folder(folder), manifest);
  } catch (const std::exception& error) {
    fail(ErrorKind::bad_input, "the reproducer in {} is damaged: {}; copy or extract it again",
         folder.string(), cause_of(error));
  }
}

}  // namespace warpsmith
