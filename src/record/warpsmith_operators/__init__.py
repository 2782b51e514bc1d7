"""Has PyTorch name its operators and modules in NVTX ranges, for `warpsmith profile --operators`."""
