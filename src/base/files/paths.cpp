#include "base/files/paths.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files/database_formats.hpp"

namespace warpsmith {
namespace {

std::filesystem::file_status status_of(const Path& path) {
  std::error_code ignored;
  return status(path, ignored);
}

}  // namespace

bool is_there(const Path& path) { return exists(status_of(path)); }
bool is_file(const Path& path) { return is_regular_file(status_of(path)); }
bool is_folder(const Path& path) { return is_directory(status_of(path)); }

bool is_inside(const Path& path, const Path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

void make_writable_folder(const Path& folder) {
  std::error_code error;
  create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK | X_OK) == 0) return;
  fail(ErrorKind::bad_input, "cannot write in the folder {}: {}; choose another, or change its permissions",
       folder.string(), error ? error.message() : errno_text());
}

void require_replaceable(const Path& path, const std::vector<std::string>& inputs,
                         const DatabaseFormat* replaceable) {
  require_writable(path);
  for (const std::string& input : inputs) {
    if (std::error_code ignored; is_file(path) && equivalent(input, path, ignored))
      fail(ErrorKind::bad_input, "the output would replace the input {}; choose another name", input);
  }
  const std::string head = unpacked_head_of_file(path);
  if (!is_sqlite(head) || (replaceable != nullptr && has_format(head, *replaceable))) return;
  const std::string_view use = use_of_database(database_header(head).id);
  fail(ErrorKind::bad_input, "the output would replace the database {}{}{}; choose another name",
       path.string(), use.empty() ? "" : ": ", use);
}

}  // namespace warpsmith
