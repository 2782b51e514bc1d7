#include "replay/editing/flags.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "base/error.hpp"
#include "base/text/c_source.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

enum class Takes : std::uint8_t { nothing, word, macro, path, ptxas_flags };

struct CompilerOption {
  std::string_view name;
  std::string_view long_name;
  Takes takes;
  bool matters = true;
};

/// With those that only NVRTC has.
constexpr CompilerOption nvcc_options[] = {
    {"-D", "--define-macro", Takes::macro},
    {"-U", "--undefine-macro", Takes::macro},
    {"-I", "--include-path", Takes::path},
    {"-isystem", "--system-include", Takes::path},
    {"-include", "--pre-include", Takes::path},
    {"-Xptxas", "--ptxas-options", Takes::ptxas_flags},
    {"-std", "--std", Takes::word},
    {"-maxrregcount", "--maxrregcount", Takes::word},
    {"-ftz", "--ftz", Takes::word},
    {"-fmad", "--fmad", Takes::word},
    {"-prec-div", "--prec-div", Takes::word},
    {"-prec-sqrt", "--prec-sqrt", Takes::word},
    {"-dopt", "--dopt", Takes::word},
    {"-ftemplate-depth", "--ftemplate-depth", Takes::word},
    {"-use_fast_math", "--use_fast_math", Takes::nothing},
    {"-expt-relaxed-constexpr", "--expt-relaxed-constexpr", Takes::nothing},
    {"-expt-extended-lambda", "--expt-extended-lambda", Takes::nothing},
    {"-extended-lambda", "--extended-lambda", Takes::nothing},
    {"-extra-device-vectorization", "--extra-device-vectorization", Takes::nothing},
    {"-restrict", "--restrict", Takes::nothing},
    {"-G", "--device-debug", Takes::nothing},
    {"-w", "--disable-warnings", Takes::nothing},
    {"-default-device", "--device-as-default-execution-space", Takes::nothing},
    {"-device-int128", "--device-int128", Takes::nothing},
    {"-device-float128", "--device-float128", Takes::nothing},
    {"-minimal", "--minimal", Takes::nothing},
    {"-pch", "--pch", Takes::nothing, false},
    {"-no-cache", "--no-cache", Takes::nothing, false},
    {"-diag-suppress", "--diag-suppress", Takes::word, false},
    {"-o", "--output-file", Takes::word, false},
    {"-x", "--x", Takes::word, false},
    {"-O", "--optimize", Takes::word, false},
    {"-arch", "--gpu-architecture", Takes::word, false},
    {"-code", "--gpu-code", Takes::word, false},
    {"-gencode", "--generate-code", Takes::word, false},
    {"-ccbin", "--compiler-bindir", Takes::word, false},
    {"-Xcompiler", "--compiler-options", Takes::word, false},
    {"-Xlinker", "--linker-options", Takes::word, false},
    {"-Xfatbin", "--fatbin-options", Takes::word, false},
    {"-Xcudafe", "--cudafe-options", Takes::word, false},
    {"-Werror", "--Werror", Takes::word, false},
    {"-MF", "--dependency-output", Takes::word, false},
    {"-MT", "--dependency-target-name", Takes::word, false},
    {"-MD", "--generate-dependencies-with-compile", Takes::nothing, false},
    {"-c", "--compile", Takes::nothing, false},
    {"-g", "--debug", Takes::nothing, false},
    {"-lineinfo", "--generate-line-info", Takes::nothing, false},
    {"-forward-unknown-to-host-compiler", "--forward-unknown-to-host-compiler", Takes::nothing, false},
};

/// Clang has no long names for these.
constexpr CompilerOption hipcc_options[] = {
    {"-D", "", Takes::macro},
    {"-U", "", Takes::macro},
    {"-I", "", Takes::path},
    {"-isystem", "", Takes::path},
    {"-include", "", Takes::path},
    {"-O", "", Takes::word},
    {"-std", "--std", Takes::word},
    {"-ffp-contract", "", Takes::word},
    {"-ftemplate-depth", "", Takes::word},
    {"--gpu-max-threads-per-block", "", Takes::word},
    {"-ffast-math", "", Takes::nothing},
    {"-fno-strict-aliasing", "", Takes::nothing},
    {"-fgpu-flush-denormals-to-zero", "", Takes::nothing},
    {"-fno-gpu-flush-denormals-to-zero", "", Takes::nothing},
    {"-fno-hip-fp32-correctly-rounded-divide-sqrt", "", Takes::nothing},
    {"-fno-offload-uniform-block", "", Takes::nothing},
    {"-munsafe-fp-atomics", "", Takes::nothing},
    {"-mwavefrontsize64", "", Takes::nothing},
    {"-mcumode", "", Takes::nothing},
    {"-w", "", Takes::nothing},
    {"-o", "", Takes::word, false},
    {"-x", "", Takes::word, false},
    {"--offload-arch", "--amdgpu-target", Takes::word, false},
    {"--rocm-path", "", Takes::word, false},
    {"-MF", "", Takes::word, false},
    {"-MT", "", Takes::word, false},
    {"-MD", "", Takes::nothing, false},
    {"-c", "", Takes::nothing, false},
    {"-g", "-gline-tables-only", Takes::nothing, false},
    {"-fPIC", "-fPIE", Takes::nothing, false},
    {"-Wall", "-Wextra", Takes::nothing, false},
    {"--offload-compress", "", Takes::nothing, false},
};

std::span<const CompilerOption> options_of(const std::string& runtime) {
  return runtime == "hip" ? std::span<const CompilerOption>(hipcc_options) : nvcc_options;
}

constexpr std::array<std::string_view, 16> ptxas_options{"-O0",
                                                         "-O1",
                                                         "-O2",
                                                         "-O3",
                                                         "--opt-level",
                                                         "-v",
                                                         "--verbose",
                                                         "-dlcm",
                                                         "-dscm",
                                                         "-warn-spills",
                                                         "-maxrregcount",
                                                         "--maxrregcount",
                                                         "--maxntid",
                                                         "--minnctapersm",
                                                         "--register-usage-level",
                                                         "--allow-expensive-optimizations"};

bool is_made_of(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || marks.find(c) != std::string_view::npos;
  });
}

bool is_one_line(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char c) { return c < ' '; });
}

bool is_definition(std::string_view text) {
  return is_made_of(text.substr(0, text.find_first_of("=(")), "_") && is_one_line(text);
}

bool is_valid(Takes takes, std::string_view value) {
  if (takes == Takes::macro) return is_definition(value);
  if (takes == Takes::path) return !value.empty() && is_one_line(value);
  if (takes == Takes::word) return is_made_of(value, "+_");
  return std::ranges::all_of(split(value, ','), [](std::string_view flag) {
    return is_made_of(flag, "-=") &&
           std::ranges::find(ptxas_options, flag.substr(0, flag.find('='))) != ptxas_options.end();
  });
}

/// The option that `word` starts, and the value if that is in the same word.
std::pair<const CompilerOption*, std::optional<std::string>> parse_option(const std::string& word,
                                                                          const std::string& runtime) {
  const std::string name = word.substr(0, word.find('='));
  for (const CompilerOption& option : options_of(runtime)) {
    if (name.empty() || (name != option.name && name != option.long_name)) continue;
    if (name == word) return {&option, std::nullopt};
    return {&option, word.substr(name.size() + 1)};
  }
  for (const CompilerOption& option : options_of(runtime)) {
    if (option.name.size() == 2 && contains("DUIO", option.name.substr(1)) && word.starts_with(option.name)) {
      return {&option, word.substr(2)};
    }
  }
  return {nullptr, std::nullopt};
}

}  // namespace

SortedFlags sort_compiler_flags(const std::vector<std::string>& words, const std::string& runtime) {
  SortedFlags sorted;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    if (!word.starts_with('-')) continue;
    auto [option, value] = parse_option(word, runtime);
    if (option == nullptr) {
      sorted.unknown.push_back(word);
      continue;
    }
    if (option->takes != Takes::nothing && !value) value = ++index < words.size() ? words[index] : "";
    if (!option->matters) continue;
    const std::string flag =
        value ? fmt::format("{}{}{}", option->name, option->name.size() == 2 ? "" : "=", *value) : word;
    const bool valid = option->takes == Takes::nothing ? !value : is_valid(option->takes, value.value_or(""));
    (valid ? sorted.kept : sorted.unknown).push_back(flag);
  }
  return sorted;
}

SortedFlags sort_nvrtc_options(const std::vector<std::string>& options) {
  std::vector<std::string> words;
  for (const std::string& option : options) {
    const std::string_view text = trim(option);
    const std::string head(text.substr(0, text.find(' ')));
    const auto [known, value] = parse_option(head, "cuda");
    const bool holds_its_value = known != nullptr && !value && head != text;
    words.emplace_back(holds_its_value ? head : text);
    if (holds_its_value) words.emplace_back(trim(text.substr(head.size())));
  }
  return sort_compiler_flags(words);
}

SortedFlags sort_opencl_flags(std::string_view options) {
  SortedFlags sorted;
  for (const std::string& word : split_build_options(options)) {
    const bool is_macro =
        (word.starts_with("-D") || word.starts_with("-U")) && is_definition(std::string_view(word).substr(2));
    const bool is_plain = (word.starts_with("-cl-") && is_made_of(word, "-=.+")) ||
                          contains(" -w -Werror -g -O0 -O1 -O2 -O3 ", " " + word + " ");
    if (const Path folder = include_folder(word); !folder.empty() && is_one_line(word)) {
      sorted.kept.push_back("-I" + folder.string());
    } else {
      (is_macro || is_plain ? sorted.kept : sorted.unknown).push_back(word);
    }
  }
  return sorted;
}

SortedFlags sort_flag_line(std::string_view line, const std::string& runtime) {
  if (line.starts_with("-I")) return sort_compiler_flags({"-I", std::string(trim(line.substr(2)))}, runtime);
  if (runtime == "opencl") return sort_opencl_flags(line);
  const std::size_t blank = line.find(' ');
  const auto [option, value] = parse_option(std::string(line.substr(0, blank)), runtime);
  if (blank == std::string_view::npos || option == nullptr || value || option->takes == Takes::nothing) {
    return sort_compiler_flags({std::string(line)}, runtime);
  }
  return sort_compiler_flags({std::string(line.substr(0, blank)), std::string(trim(line.substr(blank)))},
                             runtime);
}

std::optional<PathFlag> as_path_flag(std::string_view flag) {
  for (const std::string_view option : {"-I", "-isystem=", "-include="}) {
    if (flag.starts_with(option)) return PathFlag{std::string(option), flag.substr(option.size())};
  }
  return std::nullopt;
}

std::string define_flag(const std::string& definition, const std::string& runtime) {
  if (!is_definition(definition)) {
    fail(ErrorKind::bad_input, "-D takes NAME or NAME=VALUE, not '{}'", excerpt(definition));
  }
  if (runtime == "opencl" && split_build_options(definition).size() > 1) {
    fail(ErrorKind::bad_input, "OpenCL's build options end at a blank; write -D '{}' without one",
         excerpt(definition));
  }
  return "-D" + definition;
}

}  // namespace warpsmith
