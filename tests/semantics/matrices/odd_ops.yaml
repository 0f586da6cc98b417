# Ops that nobody would write on purpose. Whatever `generate` accepts must compile and verify.
ops:
  # No reducer, and yet they refer to rows.
  ramp:
    inputs: [x]
    outputs: {y: "x * index / count", place: "index", length: "count"}
  row_shift:
    inputs: [x, shift, unused]
    per_row: [shift, unused]
    outputs: {y: "x - shift", same: "shift", zero: "0"}
  row_length:
    inputs: [x]
    outputs: {y: "count"}
  row_double:
    inputs: [x, r]
    per_row: [r]
    outputs: {y: "2 * r", same: "r"}
  iota:
    inputs: [x]
    outputs: {y: "index"}

  # Little or nothing is read.
  fill:
    inputs: [x, unused]
    scalars: {value: 3, spare: 1}
    outputs: {y: "value", two: "2", half: "1 / 2", endless: "1 / 0", undefined: "log(-1)"}
  second:
    inputs: [unused, x]
    outputs: {y: "like(x, x)", again: "like(x, x)"}
  constants_reduced:
    inputs: [x]
    scalars: {s: 2}
    outputs: {ones: "sum(1)", most: "max(s)", first: "argmin(3)", flat: "var(2)", ramp: "sum(index)"}
  per_row_reduced:
    inputs: [x, r]
    per_row: [r]
    outputs: {y: "sum(r) + max(x / r)", twice: "sum(r) + max(x / r)"}

  # Reducers inside reducers, with no full-shape output.
  spread:
    inputs: [x]
    let: {d: "abs(x - max(x))"}
    outputs: {y: "min(x + max(d))", far: "argmax(d)"}
  sum_of_sum:
    inputs: [x]
    outputs: {y: "sum(max(x))"}
  # The second input is read by the last pass alone, and the first by the first.
  handover:
    inputs: [a, b]
    outputs: {y: "where(index == argmax(a), b, 0)"}
  # Only the maximum of a fused pattern is an output.
  shifted_and_indexed:
    inputs: [x]
    outputs: {total: "sum(exp(x - max(x)))", peak: "max(x)", place: "argmax(x)"}
  # Weighted sums of exponentials, which share the pass of their maximum, and a picked element.
  weighted:
    inputs: [x, w]
    let: {d: "x - max(x)"}
    outputs: {by_gap: "sum(exp(d) * d)", by_input: "sum(w * exp(d))", third: "sum(where(index == 2, w, 0))"}
  # A costly value that two passes need.
  carried:
    inputs: [x]
    outputs: {y: "erf(x) * max(erf(x))"}
  # A divisor that serves a row: a literal, a scalar, and a value that is also an output.
  divisors:
    inputs: [x]
    scalars: {s: 4}
    let: {m: "max(abs(x)) + 1"}
    outputs: {a: "x / 3", b: "x / s", c: "x / m", m: "m", d: "m / s", e: "sum(x / m) / m"}

  integers:
    inputs: [a, b]
    outputs:
      quotient: "a // b"
      rest: "a % b"
      power: "a ** (b % 5 - 1)"
      wraps: "a * 1000000007 * b * 998244353"
      logic: "(not a) + (a and b) - (a or 0) + (0 < a <= b)"
      rounded: "floor(a) + ceil(b) - round(-a) * sign(b) + relu(a) - abs(b)"
      fraction: "a / b + 2 ** -1"
      clamped: "u8(clamp(a, -3, 300)) + i8(b)"
  huge_literals:
    inputs: [x]
    outputs:
      beyond_f32: "x * 1e39"
      beyond_f64: "minimum(x, 1e999)"
      tiny: "x + 1e-50 + 1e-320"
      beyond_i32: "x + 3000000000"
      beyond_i64: "x - 99999999999999999999"
      lowest: "maximum(x, -9223372036854775807 - 1) + maximum(x, -2147483648)"
      cast: "i32(1e30) + u8(-5) + f8e4m3(1e9) + i64(0 / 0)"
      negative: "x - -1 - (-0.0) * -inf ** -2"
  weights_first:
    inputs: [w, x]
    outputs: {y: "sum(w * x)"}
  self_compared:
    inputs: [x]
    outputs: {a: "x == x", b: "x != x", c: "where(1, x, 0)", d: "(x < x) / (x >= x)", e: "not not x"}

matrix:
  - ops: [ramp, row_shift, row_length, row_double, iota, fill, constants_reduced, per_row_reduced]
    dtypes: f32
  - {ops: [spread, sum_of_sum, handover, shifted_and_indexed, weighted, carried, divisors], dtypes: f32}
  - {ops: second, dtypes: {in: {unused: f64, x: u8}}}
  - {ops: weights_first, dtypes: {in: {w: f32, x: bf16}}}
  - {ops: integers, dtypes: [i8, i64]}
  - {ops: [huge_literals, self_compared], dtypes: [f32, i32]}
