#include "replay/editing/own_launch.hpp"

#include <fmt/core.h>

#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// The threads and the bytes follow.
constexpr std::string_view launch_mark = "\nwarpsmith launch ";

}  // namespace

std::string with_own_launch(std::string_view cubin, const OwnLaunch& launch) {
  return fmt::format("{}{}{} {}", cubin, launch_mark, launch.block_threads, launch.shared_bytes);
}

std::optional<OwnLaunch> own_launch(std::string_view binary) {
  const std::size_t at = binary.rfind(launch_mark);
  if (at == std::string_view::npos) return std::nullopt;
  const std::vector<std::string_view> words = split(binary.substr(at + launch_mark.size()), ' ');
  if (words.size() != 2) return std::nullopt;
  const OwnLaunch launch{parse_integer(words[0]).value_or(0), parse_integer(words[1]).value_or(-1)};
  return launch.block_threads > 0 && launch.shared_bytes >= 0 ? std::optional(launch) : std::nullopt;
}

}  // namespace warpsmith
