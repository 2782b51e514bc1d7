"""Runs one KernelBench problem for `warpsmith suite`, which carries these files and needs only PyTorch."""
