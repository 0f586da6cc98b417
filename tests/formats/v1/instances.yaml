# Format version 1, with every key. Never edit the files of this folder: users have their like.
version: 1
name: saved
x-floats: &floats [f32, half]
ops:
  gated:
    inputs: [x, gate]
    per_row: [gate]
    axis: -1
    scalars: {eps: 1e-5}
    let: {r: "rsqrt(mean(x * x) + eps)"}
    outputs: {y: "x * r * silu(gate)", rstd: "f32(r)"}
tiles:
  wide: {block_warps: [4, 1], block_tile: [128, 128], warp_tile: [32, 128], thread_tile: [8, 8]}
  sweep:
    block_warps: [[1, 4], [2, 2]]
    block_tile: [[1, 2048], [4, 4096]]
    warp_tile: [1, 512]
    thread_tile: 8
    order: n_fastest
    streaming: true
matrix:
  - ops: [sum, max]
    dtypes: *floats
    tiles: [auto, wide]
    nan: [propagate, ignore]
    atomic: true
    exclude: [{op: sum, nan: ignore}, {op: "ma*", dtype: f32, tile: wide}]
  - {ops: sum, dtypes: {in: i8, acc: i32, out: i32}, tiles: sweep}
  - {ops: gated, dtypes: [{in: {x: bf16, gate: f32}, out: {y: fp8}}]}
