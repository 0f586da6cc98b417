# A showcase of the matrix file; docs/matrix.md has all of it. `make verify` builds and checks this.
version: 1
name: kernels # the C++ namespace, C prefix, CMake package and Python module

# Your own ops, in the language that the built-in ones are written in.
ops:
  l2_distance:
    inputs: [a, b]
    outputs: {y: "sqrt(sum((a - b) ** 2))"}
  gated_rms:
    inputs: [x, gate, w]
    scalars: {eps: 1e-5} # an argument of the call, with its default
    let: {r: "rsqrt(mean(x * x) + eps)"}
    outputs: {y: "x * r * w * silu(gate)", rstd: "f32(r)"}
  cross_entropy:
    inputs: [x, label]
    per_row: [label] # one value a row
    axis: -1
    let: {m: "max(x)", picked: "where(label < count, sum(where(index == label, x, 0)), nan)"}
    # A negative label marks padding.
    outputs: {loss: "f32(where(label < 0, 0, log(sum(exp(x - m))) + (m - picked)))"}

# Tiles of your own, each value [M, N]. Most matrices need none: `auto` is fast on every layout.
tiles:
  wide: {block_warps: [4, 1], block_tile: [128, 128], warp_tile: [32, 128], thread_tile: [8, 8]}
  long: # lists of pairs make a sweep; `tilewright list --dropped` shows its invalid members
    block_warps: [[1, 4], [2, 2]]
    block_tile: [[1, 2048], [2, 2048]]
    warp_tile: [1, 512]
    thread_tile: [1, 8]

# Each entry is ops x dtypes x tiles x nan.
matrix:
  # Reductions
  - ops: [sum, mean, absmax]
    dtypes: [f32, f16, bf16]
    exclude: [{op: absmax, dtype: f32}]
  - {ops: sum, dtypes: f16, tiles: [wide, long]}
  - {ops: sum, dtypes: [f32, i8], atomic: true}
  - {ops: max, dtypes: f32, nan: [propagate, ignore]}
  - {ops: [argmax, mean_var, sum_squares, l2_distance], dtypes: f32}
  - {ops: cross_entropy, dtypes: [{in: {x: bf16, label: i64}}]}

  # Elementwise. A transpose is `copy` with other strides.
  - {ops: [copy, add], dtypes: [f32, f16, bf16]}
  - {ops: [relu, add4], dtypes: f16}
  - {ops: [swiglu, bias_gelu], dtypes: bf16}
  - {ops: copy, dtypes: [{in: bf16, out: f8e4m3}]}

  # Rowwise
  - {ops: [softmax, rms_norm], dtypes: bf16}
  - {ops: layer_norm, dtypes: f16}
  - {ops: row_quant, dtypes: [{in: bf16, out: f8e4m3}]}
  - {ops: gated_rms, dtypes: [{in: {x: bf16, gate: bf16, w: f32}, out: bf16}]}

# Calls that you really make. Each gets a kernel of its own, for any batch size: see docs/fixed.md.
problems:
  - {op: softmax, shape: [16, 12, 197, 197]}
  - {op: rms_norm, shape: {x: [256, 2560], w: 2560}}
