# `threshold` with weights and as a count, beside another and before a scan; updates in place.
ops:
  cut: {inputs: [x, w, total], per_row: [total], outputs: {y: "threshold(x, w, total)"}}
  kth: {inputs: [x], scalars: {k: i64(3)}, outputs: {y: "threshold(x, 1, k)"}}
  trimmed:
    inputs: [x]
    scalars: {k: i64(3)}
    outputs: {y: "clamp(x, -threshold(-x, 1, k), threshold(x, 1, k))"}
  number_best:
    inputs: [x]
    outputs: {y: "cumsum(x >= threshold(x, 1, count // 2 + 1))"}
  decay:
    inputs: [pool, slot, gate]
    unique: [slot]
    outputs: {"y[slot]": "pool[slot] * gate + 1"}
  centre_state:
    inputs: [pool, steps, slot, x]
    unique: [slot]
    shapes: {pool: "[P] ([2] D)", steps: "[P]", slot: T, x: T D, y: "[P] ([2] D)", next: "[P]"}
    axis: D
    outputs:
      "y[slot, 0]": pool[slot, 1] - max(pool[slot, 1])
      "y[slot, 1]": pool[slot, 0] + x * steps[slot]
      next[slot]: steps[slot] + 1
  careless: {inputs: [pool, slot], outputs: {"y[slot]": "pool[slot] + 1"}}
tiles:
  slim: {block_warps: 1, block_tile: 256, warp_tile: 256, thread_tile: 4}
matrix:
  - {ops: cut, dtypes: f32, nan: [propagate, ignore]}
  - {ops: kth, dtypes: [bf16, i64], tiles: slim}
  - {ops: kth, dtypes: f64, tiles: slim}
  - {ops: [trimmed, number_best], dtypes: f16}
  - {ops: [decay, centre_state], dtypes: {in: {"*": f32, slot: i64}}}
  - {ops: careless, dtypes: {in: {"*": f32, slot: i64}}, tiles: slim}
