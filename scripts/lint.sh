# shellcheck shell=bash disable=SC2154  # ./dev defines the variables that this file does not.
# The part of ./dev that lints.

# Prints the object file that a source is compiled to; nothing for one that this build leaves out.
object_of() {
  ninja -C build -t query "$1" 2>/dev/null | sed -n 's/^ *\(.*\.o\)$/\1/p' | head -n 1 || true
}

# Prints, once each, what the compiler is given for these files: the unity file that includes one, or itself.
translation_units() {
  local file unit line
  local -A units
  while read -r unit; do
    while IFS=\" read -r line file _; do
      [[ $line != '#include ' ]] || units[${file#"$PWD/"}]=${unit#"$PWD/"}
    done <"$unit"
  done < <(sed -n 's|^ *"file": "\(.*/Unity/.*\)",\?$|\1|p' build/compile_commands.json)
  for file in "$@"; do echo "${units[$file]:-$file}"; done | sort -u
}

build_tidy_plugin() {
  [[ ! build/tidy/scope.so -nt scripts/tidy_scope.cpp ]] || return 0
  mkdir -p build/tidy
  clang++-19 -std=c++20 -fno-rtti -shared -fPIC -isystem "$(llvm-config-19 --includedir)" scripts/tidy_scope.cpp \
    -o build/tidy/scope.so
}

# Ninja renews an object whenever its source, headers or flags change. So a source whose object and
# .clang-tidy are older than its last pass is skipped.
run_clang_tidy() {
  local file object units sources=() objects=() stale=() index
  configure >/dev/null
  build_tidy_plugin || return
  mapfile -t units < <(translation_units "$@")
  for file in "${units[@]}"; do
    object=$(object_of "${file#build/}")
    [[ -n $object ]] || object=$(object_of "$PWD/$file")
    if [[ -n $object ]]; then
      sources+=("$file")
      objects+=("$object")
    elif [[ $file == */cuda/*.cpp || $file == tests/hip/*.cpp ]]; then
      say "clang-tidy skips $file, since this build is without its runtime"
    else
      stale+=("$file")
    fi
  done
  ((${#objects[@]} == 0)) || ninja -C build -j "$jobs" "${objects[@]}" || return
  for index in "${!sources[@]}"; do
    local stamp=build/tidy/${sources[index]}.passed
    [[ $stamp -nt build/${objects[index]} && $stamp -nt .clang-tidy ]] || stale+=("${sources[index]}")
  done
  say "clang-tidy: ${#stale[@]} of ${#units[@]} translation units have changed since they passed"
  ((${#stale[@]} == 0)) || printf '%s\0' "${stale[@]}" | xargs -0 -n 1 -P "$jobs" bash scripts/tidy-file.sh
}

# pytest's files and Triton's kernels have no annotations, so mypy leaves them out.
run_python_linters() {
  local failed=0 file typed=()
  for file in "$@"; do
    [[ $file == tests/python/* || $file == tests/programs/* ]] || typed+=("$file")
  done
  build/venv/bin/ruff format --diff "$@" || failed=1
  build/venv/bin/ruff check "$@" || failed=1
  ((${#typed[@]} == 0)) || build/venv/bin/mypy "${typed[@]}" || failed=1
  return "$failed"
}

# Types are in JSDoc comments. Debian's packages keep their modules where only Debian's own Node looks.
run_javascript_linters() {
  local failed=0
  NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint --format unix --max-warnings 0 "$@" || failed=1
  tsc --allowJs --checkJs --noEmit --strict --target es2020 --lib es2020,dom --typeRoots build/no-types "$@" || failed=1
  return "$failed"
}

# Takes the folder that file names are relative to, then the files. Every linter runs, even after one fails.
lint() {
  local folder=$1 file files=() formatted=() tidied=() shell=() python=() javascript=() failed=()
  shift
  for file in "$@"; do
    [[ $file == /* ]] || file=$folder/$file
    [[ -f $file ]] || die "cannot lint $file, which is not a file"
    files+=("$(realpath --relative-to=. "$file")")
  done
  if (($# == 0)); then
    mapfile -d '' files < <(git ls-files -z --cached --others --exclude-standard)
    ((${#files[@]} > 0)) || die "git lists no files here; lint in a checkout, or name the files"
  fi
  for file in "${files[@]}"; do
    [[ -f $file ]] || continue
    case $file in
      *.cpp) formatted+=("$file") tidied+=("$file") ;;
      # In a full run, headers are checked through the sources that include them.
      *.hpp) formatted+=("$file") && { (($# == 0)) || tidied+=("$file"); } ;;
      *.cl | *.cu | *.cuh | *.h | *.hip) formatted+=("$file") ;;
      *.sh | *.bash | dev | .ci/run) shell+=("$file") ;;
      *.py | *.pyi) python+=("$file") ;;
      *.js) javascript+=("$file") ;;
    esac
  done

  ((${#formatted[@]} == 0)) || clang-format-19 --dry-run --Werror "${formatted[@]}" || failed+=(clang-format)
  find src include python -name '*.[ch]pp' -print0 | xargs -0 awk -f scripts/type-names.awk ||
    failed+=(type-names)
  ((${#shell[@]} == 0)) || shellcheck --external-sources "${shell[@]}" || failed+=(shellcheck)
  ((${#python[@]} == 0)) || run_python_linters "${python[@]}" || failed+=(ruff/mypy)
  ((${#javascript[@]} == 0)) || run_javascript_linters "${javascript[@]}" || failed+=(eslint/tsc)
  ((${#tidied[@]} == 0)) || run_clang_tidy "${tidied[@]}" || failed+=(clang-tidy)
  ((${#failed[@]} == 0)) || die "lint failed: ${failed[*]}"
  say "lint passed"
}
