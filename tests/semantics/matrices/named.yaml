# Ops with shapes whose rules the random ones of named_ops.py do not reach.
ops:
  swap: {inputs: [x], shapes: {x: "N ([2] D)", y: "N ([2] D)"}, outputs: {"y[0]": "x[1]", "y[1]": "x[0]"}}
  third: {inputs: [x], shapes: {x: "[V] 1 D", y: "D"}, outputs: {y: "x[2]"}}
  scaled:
    inputs: [x, w]
    scalars: {groups: i64(2)}
    shapes: {x: "... (G C)", w: "C", y: "C ... G"}
    lengths: {G: groups}
    outputs: {y: "x * w + position"}
  flip:
    inputs: [x]
    scalars: {cut: i64(0), by: i64(1)}
    shapes: {x: "N [K]", y: "N J"}
    lengths: {J: "(len(K) - cut) // by"}
    outputs: {y: "x[len(K) - 1 - by * J]"}
  first_largest:
    inputs: [x]
    shapes: {x: "A N B", y: "N"}
    axis: [B, A]
    outputs: {y: "argmax(x)"}
  # A place that changes between a row's segments, and not along them.
  by_segment:
    inputs: [x, t]
    shapes: {x: "N S D", t: "[V] D", y: "N S D"}
    axis: [S, D]
    outputs: {y: "x - max(x + t[S % 3])"}
  # Windows with weights, which change from one plane to the next.
  filtered:
    inputs: [x, w]
    shapes: {x: "N [W]", w: "N B", y: "N W"}
    axis: B
    outputs: {y: "sum(w * x[W + B - 1])"}
  noisy:
    inputs: [x]
    shapes: {x: "N D", y: "N D"}
    outputs: {y: "x + i32(16 * random(N, position + D))"}
tiles:
  slim: {block_warps: 1, block_tile: 256, warp_tile: 256, thread_tile: 4}
matrix:
  - {ops: [swap, third, scaled, first_largest, noisy], dtypes: i32, tiles: slim}
  - {ops: [flip, by_segment, filtered], dtypes: i32}
