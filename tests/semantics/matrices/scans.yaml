# The scans: alone, under reducers, within each other, and in subscripts.
ops:
  share: {inputs: [x], let: {c: "cumsum(x)"}, outputs: {y: "c - max(c)", total: "sum(x)"}}
  twice: {inputs: [x], outputs: {y: "cumsum(cumsum(x))"}}
  suffix: {inputs: [x], outputs: {y: "cumsum(x, reverse=True)"}}
  zigzag:
    inputs: [x]
    let: {back: "cumsum(cumsum(x) % 5, reverse=True)"}
    outputs: {y: "cumsum(back % 7)", top: "max(back)"}
  compact:
    inputs: [x]
    outputs: {"y[..., where(x > 0, cumsum(x > 0) - 1, -1)]": x}
  place: {inputs: [x], scalars: {k: i64(5)}, outputs: {y: "rank(x, k)"}}
  weighted: {inputs: [x, w], fill: {w: 0}, outputs: {y: "sum(x * w[rank(x, 3)])"}}
  peaks:
    inputs: [x]
    scalars: {k: i64(2)}
    let: {r: "rank(cumsum(x) - cumsum(x % 2, reverse=True), k)"}
    outputs: {"at[..., r]": "index", "low[..., rank(-x, 1)]": x}
  before: {inputs: [x], outputs: {total: "cumsum(x, exclusive=True)", low: "cummin(x, reverse=True, exclusive=True)"}}
  returns: {inputs: [r], scalars: {gamma: 0.5}, outputs: {y: "scan(gamma, r, reverse=True)"}}
  there_and_back:
    inputs: [a, b]
    outputs: {y: "scan(a, scan(a, b, reverse=True, exclusive=True))"}
tiles:
  slim: {block_warps: 1, block_tile: 256, warp_tile: 256, thread_tile: 4}
matrix:
  - {ops: [cumsum, topk], dtypes: f32, tiles: [auto, slim]}
  - {ops: cumsum, dtypes: [bf16, i8]}
  - {ops: [suffix, cumprod, scan, returns], dtypes: f32}
  - {ops: cummax, dtypes: f32, nan: [propagate, ignore]}
  - {ops: [before, there_and_back], dtypes: i32}
  - {ops: topk, dtypes: [bf16, i64]}
  - {ops: place, dtypes: f32, nan: [propagate, ignore]}
  - {ops: [share, twice, zigzag, compact, weighted, peaks], dtypes: i32}
