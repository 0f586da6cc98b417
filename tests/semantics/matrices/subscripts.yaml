# Each form of subscript in each family, and ops that take numbers.
ops:
  lookup: {inputs: [t, i, w], fill: {t: 7}, outputs: {y: "t[i] * w"}}
  paged:
    inputs: [t, pages, i]
    fill: {pages: -1}
    scalars: {page: i64(3)}
    outputs: {y: "t[pages[i // page], i % page]"}
  along: {inputs: [x, i], outputs: {y: "x[..., i]"}}
  spread: {inputs: [x, i, j], outputs: {"y[i, j]": x}}
  tally: {inputs: [x, i], outputs: {"y[i] +=": x}}
  pool: {inputs: [t, i, w], outputs: {y: "sum(t[i] * w)"}}
  centred: {inputs: [t, i, w], let: {v: "t[i] + w"}, outputs: {y: "v - max(v)"}}
  margin: {inputs: [x, i], per_row: i, outputs: {y: "max(x) - x[..., i]"}}
  bucket: {inputs: [x, i], per_row: i, outputs: {"y[i] +=": "sum(x)"}}
  affine:
    inputs: [x, a, b]
    defaults: {a: 2, b: 0}
    scalars: {k: i64(0)}
    outputs: {y: "x * a + b + k"}
  running: {inputs: [x, total], per_row: total, outputs: {y: "total + sum(x)"}}
tiles:
  slim: {block_warps: 1, block_tile: 256, warp_tile: 256, thread_tile: 4}
matrix:
  - {ops: lookup, dtypes: {in: {"*": f16, i: i64}}, tiles: [auto, slim]}
  - {ops: paged, dtypes: {in: {t: u8, pages: i32, i: i64}}}
  - {ops: [along, margin], dtypes: {in: {x: f32, i: i64}}}
  - {ops: spread, dtypes: {in: {"*": i64, x: bf16}}}
  - {ops: tally, dtypes: {in: {x: f32, i: i64}}}
  - {ops: [pool, centred], dtypes: {in: {"*": f32, i: i64}}, tiles: [auto, slim]}
  - {ops: [tally, bucket], dtypes: {in: {x: i32, i: i64}, out: i32}}
  - {ops: affine, dtypes: [{in: {x: i64, a: [u8, i32], b: i64}}, f16], tiles: slim}
  - {ops: running, dtypes: f32, tiles: slim}
