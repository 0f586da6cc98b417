# Kernels that load or store through indices: a decode step, and a mixture of experts.
# The shapes use T tokens, H heads, and K experts a token.
#
#   tilewright build examples/subscripts.yaml --python
name: indexed

ops:
  embedding:
    inputs: [table, id]
    shapes: {table: "[V] D", id: "...", y: "... D"}
    outputs: {y: "table[id]"}

  embedding_backward:
    inputs: [dy, id]
    shapes: {dy: "... D", id: "...", dw: "[V] D"}
    outputs: {"dw[id] +=": dy}

  # Rotates element d of each head's first half with element d of its second half. With out=x it
  # works in place.
  rotary:
    inputs: [x, pos, cos, sin]
    shapes: {x: "T H ([2] D)", pos: "T", cos: "[P] D", sin: "[P] D", y: "T H ([2] D)"}
    outputs:
      y[0]: x[0] * cos[pos] - x[1] * sin[pos]
      y[1]: x[1] * cos[pos] + x[0] * sin[pos]

  # Rotates the queries and keys of a packed QKV projection. It does not write the values, so call
  # it with out=x.
  rotary_qkv: &rotary_qkv
    inputs: [x, pos, cos, sin]
    shapes: {x: "T ([3] H [2] D)", pos: "T", cos: "[P] D", sin: "[P] D", y: "T ([3] H [2] D)"}
    let: {c: "cos[pos]", s: "sin[pos]"}
    outputs:
      "y[0, 0]": x[0, 0] * c - x[0, 1] * s
      "y[0, 1]": x[0, 1] * c + x[0, 0] * s
      "y[1, 0]": x[1, 0] * c - x[1, 1] * s
      "y[1, 1]": x[1, 1] * c + x[1, 0] * s

  rotary_qkv_interleaved:
    <<: *rotary_qkv
    shapes: {x: "T ([3] H D [2])", pos: "T", cos: "[P] D", sin: "[P] D", y: "T ([3] H D [2])"}

  # x has all H heads of a token: first the queries, then the keys, then the values. Queries and
  # keys are normalised and rotated. Keys and values, K heads in all, also go to the cache,
  # quantised with one scale for each head. `place` is negative for a query's head, so its stores to
  # the cache are dropped, as are those of a token whose slot is -1.
  qk_norm_rotary_cache:
    inputs: [x, wq, wk, pos, cos, sin, slot]
    scalars: {eps: 1e-6}
    shapes:
      x: T (H [2] D)
      wq: ([2] D)
      wk: ([2] D)
      pos: T
      cos: "[P] D"
      sin: "[P] D"
      slot: T
      y: T (H [2] D)
      cache: "[S] [K] ([2] D)"
      scales: "[S] [K]"
    axis: D
    let:
      place: H - (len(H) - len(K))
      is_value: place >= len(K) // 2
      r: rsqrt(mean(x[0] * x[0] + x[1] * x[1]) / 2 + eps)
      a: x[0] * r * where(place < 0, wq[0], wk[0])
      b: x[1] * r * where(place < 0, wq[1], wk[1])
      first: where(is_value, x[0], a * cos[pos] - b * sin[pos])
      second: where(is_value, x[1], b * cos[pos] + a * sin[pos])
      scale: f32(maximum(max(maximum(abs(first), abs(second))), 1e-12) / 127)
    outputs:
      y[0]: first
      y[1]: second
      "cache[slot, place, 0]": i8(first / scale)
      "cache[slot, place, 1]": i8(second / scale)
      "scales[slot, place]": scale

  # A cache has B blocks of P tokens each. A slot of -1 is padding.
  cache_write:
    inputs: [k, v, slot, k_scale, v_scale]
    defaults: {k_scale: 1, v_scale: 1}
    shapes:
      {k: "T H D", v: "T H D", slot: "T", k_scale: "", v_scale: "", keys: "[B] [P] H D", values: "[B] [P] H D"}
    let: {block: "slot // len(P)", place: "slot % len(P)"}
    outputs: {"keys[block, place]": "k / k_scale", "values[block, place]": "v / v_scale"}

  # `table` lists the blocks of each sequence.
  cache_gather:
    inputs: [cache, table, seq, pos]
    shapes: {cache: "[B] [P] H D", table: "[S] [N]", seq: "T", pos: "T", y: "T H D"}
    outputs: {y: "cache[table[seq, pos // len(P)], pos % len(P)]"}

  # `place` is the row of y that each copy of a token goes to.
  moe_permute:
    inputs: [x, place]
    shapes: {x: "T D", place: "T K", y: "[R] D"}
    outputs: {"y[place]": x}

  moe_unpermute:
    inputs: [y, place, weight]
    shapes: {y: "[R] D", place: "T K", weight: "T K", x: "T D"}
    axis: K
    outputs: {x: "sum(y[place] * weight)"}

  moe_smoothquant:
    inputs: [x, smooth, expert]
    shapes: {x: "T D", smooth: "[E] D", expert: "T K", q: "K T D", scale: "K T"}
    axis: D
    let: {y: "x * smooth[expert]"}
    outputs: {q: "row_quant(y).q", scale: "row_quant(y).scale"}

matrix:
  - {ops: embedding, dtypes: {in: {table: bf16, id: i64}}}
  - {ops: embedding_backward, dtypes: {in: {dy: bf16, id: i64}, out: f32}}
  - ops: [rotary, rotary_qkv, rotary_qkv_interleaved]
    dtypes: {in: {x: bf16, pos: i64, cos: f32, sin: f32}}
  - {ops: qk_norm_rotary_cache, dtypes: {in: {"*": bf16, pos: i64, slot: i64, cos: f32, sin: f32}}}
  - {ops: cache_write, dtypes: {in: {"*": f32, k: bf16, v: bf16, slot: i64}, out: f8e4m3}}
  - {ops: cache_gather, dtypes: {in: {"*": i32, cache: bf16}}}
  - {ops: moe_permute, dtypes: {in: {x: bf16, place: i32}}}
  - {ops: moe_unpermute, dtypes: {in: {y: bf16, place: i32, weight: f32}, out: bf16}}
  - {ops: moe_smoothquant, dtypes: {in: {x: bf16, smooth: f32, expert: i32}, out: i8}}
