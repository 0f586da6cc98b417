# Bit operators, the narrow types, numbers for them, `position` and `random`, in each family.
ops:
  twiddle:
    inputs: [a, n]
    outputs:
      both: "i64(a & n)"
      either: "i64(a | n)"
      other: "i64(a ^ n)"
      flipped: "i64(~a)"
      up: "i64(a << n)"
      down: "i64(a >> n)"
      field: "i64(a >> 2 & 15 | 1 << 5)"
  to_small:
    inputs: [x]
    outputs:
      as_bool: "bool(x)"
      as_i16: "i16(x)"
      as_u16: "u16(x)"
      as_u32: "u32(x)"
      as_e8m0: "e8m0(x)"
      as_f4e2m1: "f4e2m1(x)"
      as_i4: "i4(x)"
      as_u4: "u4(x)"
  from_small:
    inputs: [a, b, c, d, e, f, g, h]
    outputs: {s: "a", t: "b", u: "c", v: "d", w: "e", x: "f", y: "g", z: "h"}
  block_quant:
    inputs: [x]
    let: {s: "e8m0(exp2(floor(log2(max(abs(x)))) - 2))"}
    outputs: {q: "f4e2m1(x / s)", scale: s}
  nibble_rows: {inputs: [t, i], outputs: {y: "t[i]"}}
  nibble_scatter: {inputs: [v, i], outputs: {"y[i]": "i4(v)"}}
  places: {inputs: [x], outputs: {y: "i64(i64(x) + position)"}}
  last_place: {inputs: [x], outputs: {y: "i64(max(where(x > 0, position, -1)))"}}
  uniform: {inputs: [seed, n], outputs: {y: "f32(random(seed, n))"}}
  noisy:
    inputs: [x, seed]
    scalars: {offset: i64(0)}
    let: {v: "x + random(seed, position + offset)"}
    outputs: {y: "v - max(v)"}
  ema:
    inputs: [avg, w, decay]
    defaults: {decay: 0.999}
    outputs: {y: "f32(decay * avg + (1 - decay) * w)"}
  product: {inputs: [a, b], outputs: {y: "a * b"}}
  lowered:
    inputs: [x, s, t]
    per_row: [t]
    outputs: {y: "f32(x * s - max(x * s) * t)"}
  peak:
    inputs: [x, s, t]
    per_row: [t]
    outputs: {y: "f32(max(x * s) * t)"}
  scaled_sums: {inputs: [x, s], outputs: {y: "f32(cumsum(x) * s)"}}
  stretched: {inputs: [t, x, s], outputs: {y: "t[i64(floor(x * s))]"}}
  tripled: {inputs: [shape, s], outputs: {y: "f32(3 * s)"}}
tiles:
  slim: {block_warps: 1, block_tile: 256, warp_tile: 256, thread_tile: 4}
matrix:
  - {ops: twiddle, dtypes: [bool, i8, u8, u16, u32, i64], tiles: slim}
  - {ops: to_small, dtypes: [f32, f64, i64], tiles: slim}
  - ops: from_small
    dtypes:
      in: {a: bool, b: i16, c: u16, d: u32, e: e8m0, f: f4e2m1, g: i4, h: u4}
      acc: f64
      out: f64
    tiles: slim
  - {ops: copy, dtypes: [{in: [i4, u4], out: f16}, {in: f16, out: i4}]}
  - {ops: block_quant, dtypes: bf16}
  - {ops: sum, dtypes: i4}
  - {ops: nibble_rows, dtypes: {in: {t: u4, i: i64}}}
  - {ops: nibble_scatter, dtypes: {in: {v: f32, i: i32}}, tiles: slim}
  - {ops: [places, last_place], dtypes: f16}
  - {ops: uniform, dtypes: i64, tiles: slim}
  - {ops: dropout, dtypes: {in: {x: f16, seed: i64}}, tiles: [auto, slim]}
  - {ops: noisy, dtypes: {in: {x: f32, seed: i64}}}
  - {ops: ema, dtypes: {in: {"*": bf16, avg: f32}}}
  - {ops: product, dtypes: f16}
  - {ops: product, dtypes: {in: f32, acc: f64, out: f64}, tiles: slim}
  - {ops: product, dtypes: {in: {a: i8, b: f4e2m1}, out: f32}, tiles: slim}
  - {ops: lowered, dtypes: f16}
  - {ops: peak, dtypes: {in: {"*": f8e4m3, s: e8m0}}}
  - {ops: [scaled_sums, stretched, tripled], dtypes: bf16, tiles: slim}
