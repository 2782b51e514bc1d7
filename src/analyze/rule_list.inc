// Every rule, one to a line. Each is defined in a file of its own, and their order does not matter.

// In timeline_rules/.
WARPSMITH_RULE(find_allocation_churn)
WARPSMITH_RULE(find_copy_overlap)
WARPSMITH_RULE(find_exposed_communication)
WARPSMITH_RULE(find_gpu_imbalance)
WARPSMITH_RULE(find_host_sync)
WARPSMITH_RULE(find_host_work)
WARPSMITH_RULE(find_launch_overhead)
WARPSMITH_RULE(find_layout_transposes)
WARPSMITH_RULE(find_missing_timeline)
WARPSMITH_RULE(find_no_tensor_cores)
WARPSMITH_RULE(find_pageable_transfer)
WARPSMITH_RULE(find_staged_input)
WARPSMITH_RULE(find_unaligned_gemm)
WARPSMITH_RULE(find_uncertain_steady_state)
WARPSMITH_RULE(find_unfused_attention)
WARPSMITH_RULE(find_unfused_elementwise)

// In kernel_rules/.
WARPSMITH_RULE(find_kernel_faults)
