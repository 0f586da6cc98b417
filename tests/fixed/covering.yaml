# Small problems that between them reach every part of the fixed pipeline.
ops:
  biased_softmax: {inputs: [x, bias], outputs: {y: "softmax(x * 0.125 + bias)"}}
  pairs: {inputs: [a, b], outputs: {p: "a * b", q: "f32(a - b + position)"}}
  loss:
    inputs: [x, label]
    per_row: [label]
    let: {d: "x - max(x)"}
    outputs: {loss: "f32(log(sum(exp(d))) - x[..., label] + sum(where(index == label, x, 0)))", gap: "f32(sum(exp(d) * d))"}
  paged: {inputs: [t, pages, i], outputs: {y: "t[pages[i // 3], i % 3]"}}
  bag: {inputs: [t, i, w], axis: 1, outputs: {y: "sum(t[i] * w)"}}
  added: {inputs: [x, i], outputs: {"y[i] +=": x}}
  nibbles: {inputs: [q], let: {s: "absmax(q) + 1"}, outputs: {y: "f4e2m1(6 * q / s)", scale: "f32(s)"}}
  ramp: {inputs: [x, r], per_row: [r], outputs: {y: "x * r + index", same: r}}
  zigzag: {inputs: [x], let: {back: "cumsum(x % 5, reverse=True)"}, outputs: {y: "cumsum(back % 7)", top: "max(back)"}}
  recur: {inputs: [a, b], outputs: {y: "scan(a, b)", low: "cummin(b, reverse=True, exclusive=True)"}}
  decay: {inputs: [t, i], unique: [i], outputs: {"y[i]": "t[i] / 2"}}
  pool:
    inputs: [x]
    scalars: {step: i64(2)}
    shapes: {x: "N C [H] [W]", y: "N C I J"}
    lengths: {I: "(len(H) - 1) // step + 1", J: "(len(W) - 1) // step + 1", A: 3, B: 3}
    axis: [A, B]
    fill: {x: -inf}
    outputs: {y: "max(x[step * I + A - 1, step * J + B - 1])"}
  joined:
    inputs: [a, b]
    shapes: {a: "... [M]", b: "... [N]", y: "... K", cut: "... [M]"}
    lengths: {K: "len(M) + len(N)"}
    let: {v: "where(K < len(M), a[K], b[K - len(M)])"}
    outputs: {y: v, "cut[K - 8]": v}
  halves:
    inputs: [x]
    shapes: {x: "T ([2] D)", y: "T ([2] D)"}
    axis: D
    outputs: {"y[0]": "x[1] - max(x[0])", "y[1]": "x[0] + (D <= T)"}
matrix:
  - {ops: [pool, joined, halves], dtypes: f16, tiles: fixed}
  - {ops: [softmax, biased_softmax, layer_norm, pairs, sum], dtypes: f16, tiles: fixed}
  - {ops: [mean_var, cumsum, ramp], dtypes: f32, tiles: fixed}
  - {ops: max_with_index, dtypes: bf16, nan: ignore, tiles: fixed}
  - {ops: [sum, copy], dtypes: u8, tiles: fixed}
  - {ops: row_quant, dtypes: {in: bf16, out: f8e4m3}, tiles: fixed}
  - {ops: loss, dtypes: {in: {x: bf16, label: i64}}, tiles: fixed}
  - {ops: [paged, bag, decay], dtypes: {in: {t: f16, w: f32, "*": i32}}, tiles: fixed}
  - {ops: added, dtypes: {in: {x: f16, i: i64}, out: f32}, tiles: fixed}
  - {ops: nibbles, dtypes: i4, tiles: fixed}
  - {ops: [zigzag, recur], dtypes: i32, tiles: fixed}
problems:
  - {op: pool, shape: [3, 2, 9, 32], scalars: {step: 1}}
  - {op: pool, shape: [3, 16, 9, 7], strides: [1008, 1, 112, 16]}
  - {op: joined, shape: {a: [40, 12], b: [40, 20]}, strides: {a: [16, 1], b: [24, 1], cut: [16, 1]}, offset: {b: 4}}
  - {op: halves, shape: [50, 128]}
  - {op: softmax, shape: [40, 197], offset: 3}
  - {op: softmax, shape: [3, 9001]}
  - {op: biased_softmax, shape: {x: [5, 3, 10, 50], bias: [3, 10, 50]}, strides: {bias: [1, 150, 3]}}
  - {op: layer_norm, shape: {x: [3, 28, 48], w: 48}, strides: {x: [1344, 1, 28]}}
  - {op: layer_norm, shape: {x: [2, 700, 3, 12], w: [3, 12], b: [3, 12]}, axes: [1, 3]}
  - {op: pairs, shape: 5000}
  - {op: pairs, shape: {a: [4, 30, 36], b: [4, 30, 1]}, strides: {a: [2160, 2, 60], q: [1200, 40, 1]}}
  - {op: sum, dtype: f16, shape: [6000, 24], axes: 0}
  - {op: sum, dtype: u8, shape: [3, 20000]}
  - {op: copy, shape: [4, 3, 500], strides: [1500, 1, 3]}
  - {op: mean_var, shape: [90, 5, 49], axes: [0, 2]}
  - {op: max_with_index, shape: [4, 3, 2500], strides: [1, 10000, 4], axes: [1, 2]}
  - {op: row_quant, shape: [6, 20, 2, 256], axes: [1, 3]}
  - {op: loss, shape: [4, 5003]}
  - {op: paged, shape: {t: [9, 3, 40], pages: 7, i: [30, 1]}}
  - {op: bag, shape: {t: [20, 64], i: [9, 5, 1], w: [9, 5, 1]}}
  - {op: added, shape: {x: [30, 24], i: [30, 1], y: [11, 24]}}
  - {op: nibbles, shape: [50, 32]}
  - {op: ramp, shape: [7, 300]}
  - {op: cumsum, shape: [5, 1000]}
  - {op: zigzag, shape: [3, 70, 20], axes: 1}
  - {op: recur, shape: [5, 900]}
  - {op: decay, shape: {t: [40, 64], i: [9, 1], y: [40, 64]}}
