# shellcheck shell=bash disable=SC2154  # ./dev defines the variables that this file does not.
# The part of ./dev that runs the C++ tests under AddressSanitizer and UBSan.

left_out=(
  # Their time goes to other programs, or to repeating what other tests do once.
  '^(Package|Pages|Slurm)\.' 'Spills' '/OlderNvrtc\.' '^Export\.FilesLink' '/Simulation\.' '/Mutation\.'
  # They hold a time or a memory cap to a figure.
  'Timer\.' AContenderTiesWithItself '^Limits\.'
  # The emulator switches stacks behind AddressSanitizer's back.
  Emulat '/(EpilogueCoordinates|Epilogues|FlashAttention|NonFiniteInputs|Pieces)\.' RunInEachMfmaKernel
  # An instrumented agent cannot go into a plain program, or in before the sanitizer has started.
  Clpeak ClBlast SomeoneElsesProgram LoaderHasNoLayers preload '^(Frameworks|Triton)\.'
)

# Takes options for ctest. A report fails the run even if it came from a child whose end a test allowed.
sanitize() {
  local folder=$PWD/build/sanitize reports status=0
  cmake --preset sanitize >/dev/null || die "CMake could not configure the sanitizers' build"
  cmake --build "$folder" --parallel "$jobs"
  mkdir -p build/test-cache
  ln -sfn ../test-cache ../inspection "$folder"
  rm -f "$folder"/report.*
  # Tests crash kernels on purpose, and the drivers leak. The stand-in for HIP is not in this build.
  ASAN_OPTIONS=log_path=$folder/report:abort_on_error=1:detect_leaks=0:handle_segv=0:handle_sigbus=0:allocator_may_return_null=1 \
    UBSAN_OPTIONS=log_path=$folder/report:print_stacktrace=1 WARPSMITH_REQUIRE_HIP='' \
    run_in_lanes --test-dir "$folder" --output-on-failure --no-tests=error \
    --exclude-regex "$(IFS='|' && echo "${left_out[*]}")" "$@" || status=$?
  mapfile -t reports < <(compgen -G "$folder/report.*")
  ((${#reports[@]} == 0)) || { head -n 40 "${reports[@]:0:5}" >&2 && die "the sanitizers made ${#reports[@]} reports in $folder"; }
  return "$status"
}
