# A Tilewright matrix. `tilewright verify` generates it, builds it and checks every kernel.
version: 1
name: $name # the C++ namespace, C prefix, CMake package and Python module

# Your own ops, beside the built-in ones.
ops:
  l2_distance:
    inputs: [a, b]
    outputs: {y: "sqrt(sum((a - b) ** 2))"}

# Each entry is ops x dtypes x tiles. The default tile, `auto`, is fast on every layout.
matrix:
  - ops: [sum, add]
    dtypes: [f32, f16]
  - ops: [softmax, l2_distance]
    dtypes: [bf16]
