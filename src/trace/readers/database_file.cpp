#include "trace/readers/database_file.hpp"

#include <fcntl.h>

#include "base/arithmetic.hpp"
#include "base/files/database_formats.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t most_unpacked_bytes = 256 * gibibyte;

std::vector<std::string> journals_beside(const Path& file) {
  std::vector<std::string> endings;
  for (const char* ending : {"-journal", "-wal"}) {
    std::error_code ignored;
    if (is_regular_file(Path(file.string() + ending), ignored)) endings.emplace_back(ending);
  }
  return endings;
}

}  // namespace

void copy_out(InputStream& input, const Path& target) {
  const Descriptor file(open(target.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  for (std::string_view piece; !(piece = input.next()).empty();) {
    input.require_within(most_unpacked_bytes);
    if (!file || !write_all(file.get(), piece)) {
      fail(ErrorKind::failed, "cannot unpack {} into {}: {}; point TMPDIR at a folder with room",
           input.name(), target.parent_path().string(), errno_text());
    }
  }
}

void with_database(InputStream& input, const std::string& path, const std::function<void(Database)>& read) {
  const DatabaseHeader header = database_header(input.head());
  std::error_code ignored;
  const bool is_plain = path != "-" && !input.is_compressed() && is_regular_file(Path(path), ignored);
  const Path original = is_plain ? canonical(Path(path)) : Path();
  const std::vector<std::string> journals = is_plain ? journals_beside(original) : std::vector<std::string>();

  std::optional<TemporaryFolder> scratch;
  Path file = path;
  if (!is_plain || header.uses_log || !journals.empty()) {
    file = scratch.emplace().path() / "database";
    copy_out(input, file);
    for (const std::string& ending : journals) {
      InputStream journal(original.string() + ending);
      copy_out(journal, file.string() + ending);
    }
  }
  const std::uintmax_t size = file_size(file);
  if (input.is_cut_short() ||
      (journals.empty() && (size < header.least_bytes || size % header.page_bytes != 0))) {
    fail(ErrorKind::bad_input, "{} is truncated; copy it again", input.name());
  }
  try {
    read(Database::open_untrusted(file));
  } catch (const Error& error) {
    std::string message = error.what();
    if (scratch && contains(message, file.string())) {
      message.replace(message.find(file.string()), file.string().size(), input.name());
    }
    throw Error(error.kind(), message);
  }
}

}  // namespace warpsmith
