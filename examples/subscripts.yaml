# Kernels that load or store through indices: a decode step, a mixture of experts, and windows.
# The shapes use T tokens, H heads of D values, and K experts a token.
#
#   tilewright build examples/subscripts.yaml --python
name: indexed

ops:
  # table (V, D); id (T, 1)
  embedding:
    inputs: [table, id]
    outputs: {y: "table[id]"}

  embedding_backward:
    inputs: [dy, id]
    outputs: {"dw[id] +=": dy}

  # x1, x2 (T, H, D/2) are the halves of each head; pos (T, 1, 1); cos, sin (positions, D/2)
  rotary:
    inputs: [x1, x2, pos, cos, sin]
    outputs: {y1: "x1 * cos[pos] - x2 * sin[pos]", y2: "x2 * cos[pos] + x1 * sin[pos]"}

  # RMSNorm over both halves of a head, with the weights w1 and w2, and then rotary.
  qk_norm_rotary:
    inputs: [x1, x2, w1, w2, pos, cos, sin]
    scalars: {eps: 1e-6}
    let:
      r: rsqrt(mean(x1 * x1 + x2 * x2) / 2 + eps)
      n1: x1 * r * w1
      n2: x2 * r * w2
    outputs: {y1: "rotary(n1, n2, pos, cos, sin).y1", y2: "rotary(n1, n2, pos, cos, sin).y2"}

  # k, v (T, H, D); slot (T, 1, 1), where -1 is padding; keys, values (blocks, page, H, D)
  cache_write:
    inputs: [k, v, slot, k_scale, v_scale]
    defaults: {k_scale: 1, v_scale: 1}
    scalars: {page: i64(16)}
    let: {block: "slot // page", place: "slot % page"}
    outputs: {"keys[block, place]": "k / k_scale", "values[block, place]": "v / v_scale"}

  # table (sequences, blocks) lists each sequence's blocks; seq, pos (T, 1, 1)
  cache_gather:
    inputs: [cache, table, seq, pos]
    scalars: {page: i64(16)}
    outputs: {y: "cache[table[seq, pos // page], pos % page]"}

  # x (T, 1, D); place (T, K, 1) is the row of y (T * K, D) that each copy of a token goes to.
  moe_permute:
    inputs: [x, place]
    outputs: {"y[place]": x}

  # y (T * K, D); place, weight (T, K, 1)
  moe_unpermute:
    inputs: [y, place, weight]
    axis: 1
    outputs: {x: "sum(y[place] * weight)"}

  # x (1, T, D); smooth (experts, D); expert (K, T, 1)
  moe_smoothquant:
    inputs: [x, smooth, expert]
    let: {y: "x * smooth[expert]"}
    outputs: {q: "row_quant(y).q", scale: "row_quant(y).scale"}

  # x is an image seen as (height, width, N, C). The row i (OH, 1, KH, 1, 1, 1) and the column
  # j (1, OW, 1, KW, 1, 1) of each place of each window count from -padding.
  img2col:
    inputs: [x, i, j]
    fill: {x: 0}
    outputs: {y: "x[i, j]"}

  max_pool:
    inputs: [x, i, j]
    fill: {x: -inf}
    axis: [2, 3]
    outputs: {y: "max(x[i, j])"}

  avg_pool:
    inputs: [x, i, j]
    fill: {x: 0}
    axis: [2, 3]
    outputs: {y: "mean(x[i, j])"}

matrix:
  - {ops: embedding, dtypes: {in: {table: bf16, id: i64}}}
  - {ops: embedding_backward, dtypes: {in: {dy: bf16, id: i64}, out: f32}}
  - {ops: [rotary, qk_norm_rotary], dtypes: {in: {"*": bf16, pos: i64, cos: f32, sin: f32}, out: bf16}}
  - {ops: cache_write, dtypes: {in: {"*": f32, k: bf16, v: bf16, slot: i64}, out: f8e4m3}}
  - {ops: cache_gather, dtypes: {in: {"*": i32, cache: bf16}}}
  - {ops: moe_permute, dtypes: {in: {x: bf16, place: i32}}}
  - {ops: moe_unpermute, dtypes: {in: {y: bf16, place: i32, weight: f32}, out: bf16}}
  - {ops: moe_smoothquant, dtypes: {in: {x: bf16, smooth: f32, expert: i32}, out: i8}}
  - {ops: [img2col, max_pool, avg_pool], dtypes: {in: {"*": i32, x: f16}}}
