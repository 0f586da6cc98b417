# Ops whose gradients are derived. One small tile keeps the build short.
ops:
  gated:
    inputs: [x, gate, w]
    scalars: {eps: 1e-5}
    let: {r: "rsqrt(mean(x * x) + eps)"}
    outputs: {y: "x * r * w * silu(gate)", rstd: r}
  cross_entropy:
    inputs: [x, label]
    per_row: [label]
    let: {m: "max(x)"}
    outputs: {loss: "where(label < 0, 0, log(sum(exp(x - m))) + (m - x[..., label]))"}
  tempered:
    inputs: [x, t]
    per_row: [t]
    outputs: {y: "cumsum(softmax(x / t))"}
  extremes:
    inputs: [x]
    outputs: {y: "max(x) - 2 * min(x) + prod(x) + var(x)", at: "argmax(x)"}
  embedding:
    inputs: [table, id]
    fill: {table: 0}
    outputs: {y: "table[id] * table[id + 1]"}
  spread:
    inputs: [x, id]
    outputs: {"y[id] +=": "x * x"}
  take: {inputs: [x, id], fill: {x: 0}, outputs: {y: "x[..., id] ** 2"}}
  shuffled: {inputs: [x, id], fill: {x: 0}, outputs: {y: "x[..., id] * x"}}
  put: {inputs: [x, id], per_row: [id], outputs: {"y[..., id]": "sum(x * x)"}}
  by_row: {inputs: [x, table, id], per_row: [table, id], outputs: {y: "x * table[id]"}}
  pooled: {inputs: [x, id], fill: {x: -inf}, axis: 1, outputs: {y: "max(x[id])"}}
  route:
    inputs: [x]
    let: {r: "rank(x, 2)"}
    outputs: {"weights[..., r]": "softmax(where(r < 2, x, -inf))"}
  counted: {inputs: [x, w, id], outputs: {y: "dropout(x, id, p=0.5) * w / count"}}
tiles:
  small: {block_warps: 1, block_tile: 64, warp_tile: 64, thread_tile: 2}
matrix:
  - {ops: [gated, tempered, extremes, topk, mul, mean], dtypes: f64, tiles: small, backward: true}
  - ops: cross_entropy
    dtypes: {in: {x: f64, label: i64}}
    tiles: small
    backward: true
  - ops: [embedding, spread, take, shuffled, put, by_row, pooled, route, counted]
    dtypes: {in: {"*": f64, id: i64}}
    tiles: small
    backward: true
  - {ops: layer_norm, dtypes: bf16, tiles: small, backward: true}
  - {ops: mul, dtypes: f32, tiles: small}
