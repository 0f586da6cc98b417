"""Times calls on a GPU, for `tilewright compare` and for the benchmarks. It needs PyTorch."""
