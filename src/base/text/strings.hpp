// Small operations on ASCII text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

std::string to_lower(std::string_view text);
std::string_view trim(std::string_view text);
/// Keeps empty fields. The views point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The whole of `text` as a number, whatever the locale; nothing if it is not one or is out of range.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);

/// "4096", "500M", "2GiB", "1.5 GB". K, M, G and T count in 1024s, except in "kB", "MB" and so on.
std::optional<std::int64_t> parse_bytes(std::string_view text);

/// A size for people to read: "1.5 GiB".
std::string format_bytes(double bytes);

}  // namespace warpsmith
