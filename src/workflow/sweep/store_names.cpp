#include "workflow/sweep/store_names.hpp"

#include <random>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/stopwatch.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view shards_extension = ".shards";

Path runs_folder() { return data_folder() / "runs"; }

std::string name_ending(std::string_view subject) {
  return fmt::format("-{}.sqlite", content_hash(subject).substr(0, 10));
}

}  // namespace

Path new_store_path(std::string_view subject) {
  const Path folder = runs_folder();
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error)
    fail(ErrorKind::bad_input, "cannot make {}: {}; choose a file with --store", folder.string(),
         error.message());
  std::string stamp = utc_now();
  std::erase(stamp, ':');
  return folder / fmt::format("{}-{:06x}{}", stamp, std::random_device{}() >> 8U, name_ending(subject));
}

Path newest_store_path(std::string_view subject) {
  const std::string ending = name_ending(subject);
  std::pair newest(std::filesystem::file_time_type::min(), Path());
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(runs_folder(), ignored)) {
    Path store = entry.path();
    if (store.extension() == shards_extension) store.replace_extension();
    if (store.native().ends_with(ending)) newest = std::max(newest, {entry.last_write_time(ignored), store});
  }
  return newest.second;
}

Path shards_folder(const Path& store) { return Path(store) += shards_extension; }

}  // namespace warpsmith
