# Gives each test in ${tests} a lane (see in-lane.sh), or the whole machine.

set(whole_machine
  # Another process on a GPU disturbs it.
  "Gpu"
  # These measure the timer and the monitor, or divide work among all the cores.
  "Timer\\." "AContenderTiesWithItself" "^Host\\." "AKernelWithAtomics" "^PortableGemm\\.CpuKernel" "^Slurm\\." "/Mutation\\.")
list(JOIN whole_machine "|" whole_machine)

foreach(test IN LISTS tests)
  if(test MATCHES "${whole_machine}")
    set_tests_properties("${test}" PROPERTIES RUN_SERIAL ON)
  else()
    set_tests_properties("${test}" PROPERTIES RESOURCE_GROUPS lanes:1)
  endif()
  # The longest start first, so that the lanes end together.
  if(test MATCHES "^Package\\.Wheel|^Python\\.Torch$|Sweep(OfEveryFamily|IsFree)")
    set_tests_properties("${test}" PROPERTIES COST 1000)
  endif()
endforeach()
