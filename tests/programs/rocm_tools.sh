#!/bin/bash
# Stands in for the ROCm program whose name it is called by, and prints what that program prints.
# STAND_IN_LOG gets a line for each call. STAND_IN=PROGRAM:FAULT makes one of them misbehave.
# The times are made up. Asked for rocpd, rocprofv3 gives the database that STAND_IN_ROCPD names.
name=${0##*/}
arguments=" $* "
fault=
[[ ${STAND_IN:-} == "$name":* ]] && fault=${STAND_IN#*:}
variables=$(env | grep -E '^(MIOPEN_|HIP_VISIBLE)' | sort | tr '\n' ' ')
echo "$name $* | $variables| $PWD" >>"${STAND_IN_LOG:-/dev/null}"

# The word after the flag $1.
value() {
  local rest=${arguments#* "$1" }
  echo "${rest%% *}"
}

# Leaves a child that holds a lock for as long as it lives.
leave_child() {
  exec 9>"$STAND_IN_LOG.lock"
  flock 9
  sleep 60 &
  echo "child started" >>"$STAND_IN_LOG"
}

case $fault in
  hang) leave_child && wait ;;
  orphan) leave_child ;;
  crash) echo "Memory access fault by GPU node-2" >&2 && ulimit -c 0 && kill -SEGV $$ ;;
  error) echo "error: out of memory" >&2 && exit 7 ;;
  warn) echo "Warning: a database is unreadable" >&2 ;;
  silent) exit 0 ;;
esac

rocminfo_agent() {
  printf '*******\nAgent %s    \n*******\n  Name:      %s  \n  Uuid:   %s\n' "$1" "$2" "$3"
  printf '  Marketing Name:  %s\n  Device Type:   %s  \n  Max Clock Freq. (MHz):   1700\n' "$4" "$5"
  printf '  Compute Unit:   %s\n  ISA Info:\n    ISA 1\n      Name:   amdgcn-amd-amdhsa--%s\n' "$6" "$2"
}

miopen_driver() {
  echo "MIOpenDriver $*"
  if [[ $fault == decline ]]; then
    echo "MIOpen Error: No suitable algorithm was found to execute the required convolution" >&2
    exit 7
  fi
  local timed=Forward checked="Forward Convolution" solver=${MIOPEN_DEBUG_FIND_ONLY_SOLVER:-GemmFwdRest}
  [[ $(value -F) == 2 ]] && timed="Backward Data" checked="Backward Convolution Data"
  [[ $(value -F) == 4 ]] && timed="Backward Weights" checked="Backward Convolution Weights"
  [[ $fault == other ]] && solver=ConvDirectNaiveConvFwd
  echo "MIOpen $timed Conv. Algorithm: 5, Solution: 98/$solver"
  echo "Wall-clock Time $timed Conv. Elapsed: 9.000000 ms"
  echo "GPU Kernel Time $timed Conv. Elapsed: 0.250000 ms (average)"
  [[ $(value -V) == 1 ]] || return 0
  [[ $fault == wrong ]] && echo "$checked FAILED: 0.2 > 0.082" && exit 1
  echo "$checked Verifies OK on GPU reference (1.1e-06 < 0.082)"
}

# Takes the table's header and row, and the columns and cells that verification adds.
blas_table() {
  echo "Query device success: there are 1 devices"
  if [[ $arguments == *" -v "* && $arguments != *" -v 0 "* ]]; then
    printf '%s\n' "$1,CPU-Gflops,CPU-us,$3" "$2,0.5,43688,$4"
  else
    printf '%s\n' "$1" "$2"
  fi
}

ck_profiler() {
  if (($# == 1)); then
    [[ $fault == old ]] || printf '%s\n' "arg4: indexing data type (0: 32-bit, 1: 64-bit)" "arg8: split-K" \
      "arg14: split k into" "SplitK (-1, or 'all')"
    exit 1
  fi
  if [[ $1 == gemm_universal && $fault == universal ]]; then
    echo "Perf:       0.01 ms, 8 TFlops, 18 GB/s, Universal<128, 128>, KBatch 2"
    echo "Best Perf for datatype = f16 KBatch = 2 : 0.01 ms, 8 TFlops, 18 GB/s, Universal<128, 128>"
    return
  fi
  echo "DeviceXdl<64, 32> does not support this problem"
  if [[ $fault != decline ]]; then
    echo "Perf:       0.02 ms, 4 TFlops, 9 GB/s, DeviceXdl<256, 128>"
    [[ $fault == *wrong ]] && echo "Error: Incorrect results! out[0] != ref[0]: 2 != 3" >&2
    [[ $fault == cut ]] && exit 1
    echo "Perf:       0.04 ms, 2 TFlops, 4 GB/s, DeviceXdl<128, 64>"
    [[ $fault == wrong ]] && echo "Error: Incorrect results! out[0] != ref[0]: 2 != 3" >&2
  fi
  local best="DeviceXdl<256, 128>" time=0.02
  [[ $fault == decline ]] && best="" time=0
  printf 'Best configuration parameters:\nname: %s\navg_time: %s\ntflops: 0\nGB/s: 0\n' "$best" "$time"
}

# Writes a trace as rocprofv3's library would, for each "NAME START END" on standard input. The times are
# microseconds from now, on the clock that counts from boot. Names that start with @ are ROCTx ranges.
hip_program() {
  [[ -n ${STAND_IN_OUTPUT:-} ]] || return 0
  local uptime kernel start end id=0 prefix=${STAND_IN_OUTPUT//%pid%/$$}
  sleep 0.02 # /proc/uptime counts in hundredths.
  read -r uptime _ </proc/uptime
  local now=$((10#${uptime/./} * 10000000 + 1))
  mkdir -p "${prefix%/*}"
  printf '%s\n' Node_Id,Logical_Node_Id,Agent_Type,Cu_Count,Name,Product_Name \
    '2,2,"GPU",104,"gfx90a","AMD Instinct MI210"' >"${prefix}_agent_info.csv"
  echo Kind,Agent_Id,Queue_Id,Dispatch_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp \
    >"${prefix}_kernel_trace.csv"
  echo Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp \
    >"${prefix}_marker_api_trace.csv"
  while read -r kernel start end; do
    local times=$((++id)),$((now + start * 1000)),$((now + end * 1000))
    if [[ $kernel == @* ]]; then
      echo "\"MARKER_CORE_API\",\"${kernel#@}\",$$,$$,$times" >>"${prefix}_marker_api_trace.csv"
    else
      echo "\"KERNEL_DISPATCH\",\"Agent 2\",1,${times%%,*},\"$kernel\",$times" >>"${prefix}_kernel_trace.csv"
    fi
  done
  [[ $fault != damage ]] || printf '1,2,3\n4,5,6\n' >>"${prefix}_kernel_trace.csv"
}

norm_error=2.4e-07
[[ $fault == wrong ]] && norm_error=0.5
case $name in
  rocminfo)
    echo "ROCk module is loaded"
    rocminfo_agent 1 "AMD EPYC" CPU-XX "AMD EPYC" CPU 64
    rocminfo_agent 2 "${STAND_IN_ARCH:-gfx90a}" "GPU-$STAND_IN_UUID" "AMD Instinct MI210" GPU 104
    rocminfo_agent 3 gfx1030 GPU-XX "" GPU 60
    ;;
  MIOpenDriver) miopen_driver "$@" ;;
  rocblas-bench) blas_table transA,transB,M,N,K,rocblas-Gflops,us "N,T,8,8,8, 10037.5, 30.5" norm_error_1 "$norm_error" ;;
  hipblaslt-bench)
    [[ $fault == decline ]] && echo "error: NO solution found! at testing_matmul.hpp:2815" >&2 && exit 1
    blas_table "[0]:transA,transB,m,n,k,hipblaslt-Gflops,us" "    N,N,8,8,8,403.298,10.4" norm_error,atol,rtol \
      "$norm_error,1e-05,1e-05"
    ;;
  ckProfiler) ck_profiler "$@" ;;
  rocmlir-gen)
    [[ $1 == --help && $fault == old ]] && echo "    =conv2d_bwd_data - Backpropogate convolution data"
    echo "module $*"
    ;;
  rocmlir-driver) echo "compiled $(cat)" ;;
  mlir-runner)
    module=$(cat)
    [[ $module == "compiled module "* ]] || exit 9
    if [[ $module == *" -pv"* ]]; then
      if [[ $fault == wrong ]]; then echo "[1 0 1]"; else echo "[1 1 1]"; fi
    else
      printf '%s\n' "zero 0 20" "rock_conv 20 110" "__amd_rocclr_copyBuffer 110 900" "rock_conv 900 1020" | hip_program
    fi
    ;;
  rocprofv3)
    STAND_IN_OUTPUT=
    while [[ $1 != -- ]]; do
      [[ $1 == -d ]] && STAND_IN_OUTPUT=$2/$(value -o)
      shift
    done
    export STAND_IN_OUTPUT
    [[ $(value --output-format) != rocpd ]] || cp "$STAND_IN_ROCPD" "${STAND_IN_OUTPUT//%pid%/$$}_results.db"
    exec "${@:2}"
    ;;
  hip_program) hip_program ;;
esac
