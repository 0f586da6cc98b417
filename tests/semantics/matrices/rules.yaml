# The ops and dtypes of the hard inputs and of the rules.
ops:
  floor_divide:
    inputs: [a, b]
    outputs: {quotient: "a // b", rest: "a % b"}
  scaled_softmax:
    inputs: [x]
    scalars: {s: 1}
    let: {e: "exp(x * s - max(x * s))"}
    outputs: {y: "e / sum(e)"}
  pick:
    inputs: [x, label]
    per_row: [label]
    axis: -1
    outputs: {y: "sum(where(index == label, x, 0))"}
  centred:
    inputs: [x]
    outputs: {y: "where(var(x) > 0, 1, x - mean(x))"}
  largest_odd:
    inputs: [x]
    outputs: {y: "i64(max(where(x % 2, x, -inf)))"}
  as_written:
    inputs: [a, b, c]
    scalars: {s: 0}
    outputs:
      unfused: "a * b + c"
      in_order: "a + b + c"
      rounded: "bf16(a) - a"
      literal: "(1e100 / 1e99 + (16777217 - 16777216)) * a"
      scalar: "f64(s)"
      compared: "(a < b) + (a < c)"
  stays_whole:
    inputs: [x, n]
    outputs: {exact: "i64(n * n + 1)", met: "n + x"}
  wrapping:
    inputs: [x]
    outputs: {wrapped: "i64(x * x * x * x * x)", half: "x / 2"}

tiles:
  three_warps: {block_warps: [1, 3], block_tile: [1, 192], warp_tile: [1, 64], thread_tile: [1, 1]}
  wide: {block_warps: [4, 1], block_tile: [128, 128], warp_tile: [32, 128], thread_tile: [8, 8]}

matrix:
  - {ops: sum, dtypes: f32, tiles: [auto, three_warps, wide], atomic: true}
  - {ops: sum, dtypes: [f16, bf16, i8, {in: i8, out: i8}, i64]}
  - {ops: sum_squares, dtypes: f32, tiles: [auto, three_warps]}
  - {ops: [max, argmax, min_with_index], dtypes: f32, nan: [propagate, ignore]}
  - {ops: max, dtypes: [i8, i64]}
  - {ops: argmax, dtypes: i8}
  - {ops: mean, dtypes: f16}
  - {ops: [min, prod, var], dtypes: f32}
  - {ops: pick, dtypes: {in: {x: f32, label: i64}}}

  - {ops: [add, maximum, relu, gelu_tanh, as_written], dtypes: f32}
  - {ops: add, dtypes: [bf16, i8]}
  - {ops: [scale, mul], dtypes: f16}
  - {ops: clamp, dtypes: {in: i64, out: i64}}
  - {ops: largest_odd, dtypes: i64}
  - {ops: floor_divide, dtypes: i32}
  - {ops: stays_whole, dtypes: {in: {x: f32, n: i64}}}
  - {ops: wrapping, dtypes: [i8, i32]}
  - ops: copy
    dtypes:
      - {in: f32, out: bf16}
      - {in: f32, out: f8e4m3}
      - {in: f32, out: f8e5m2}
      - {in: f8e4m3, out: f32}
      - {in: f8e4m3fnuz, out: f32}

  - {ops: [softmax, log_softmax, logsumexp, scaled_softmax, add_rms_norm, layer_norm], dtypes: f32}
  - {ops: centred, dtypes: f32}
  - {ops: softmax, dtypes: bf16}
  - {ops: row_quant, dtypes: {in: f32, out: f8e4m3}}
