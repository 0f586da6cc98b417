# Each op makes many conversions, for one compile.
ops:
  to_narrow:
    inputs: [x]
    outputs:
      as_f16: "f16(x)"
      as_bf16: "bf16(x)"
      as_f8e4m3: "f8e4m3(x)"
      as_f8e5m2: "f8e5m2(x)"
      as_f8e4m3fnuz: "f8e4m3fnuz(x)"
      as_f8e5m2fnuz: "f8e5m2fnuz(x)"
      as_i8: "i8(x)"
      as_u8: "u8(x)"
  to_wide:
    inputs: [x]
    outputs: {as_f64: "f64(x)", as_f32: "f32(x)", as_i32: "i32(x)", as_i64: "i64(x)"}
  # The same casts, inside an expression rather than in a store.
  through_narrow:
    inputs: [x]
    outputs:
      via_f16: "f32(f16(x))"
      via_bf16: "f32(bf16(x))"
      via_f8e4m3: "f32(f8e4m3(x))"
      via_f8e5m2: "f32(f8e5m2(x))"
      via_f8e4m3fnuz: "f32(f8e4m3fnuz(x))"
      via_f8e5m2fnuz: "f32(f8e5m2fnuz(x))"
      via_i8: "f32(i8(x))"
      via_u8: "f32(u8(x))"
  from_narrow:
    inputs: [a, b, c, d, e, f, g, h]
    outputs: {s: "a", t: "b", u: "c", v: "d", w: "e", x: "f", y: "g", z: "h"}

matrix:
  - {ops: to_narrow, dtypes: [f64, f32, f16, bf16, i32, i64]}
  - {ops: to_wide, dtypes: [f64, f32, i64]}
  - {ops: through_narrow, dtypes: f32}
  - ops: from_narrow
    dtypes:
      in: {a: f16, b: bf16, c: f8e4m3, d: f8e5m2, e: f8e4m3fnuz, f: f8e5m2fnuz, g: i8, h: u8}
      out: f32
  - {ops: copy, dtypes: [f64, f32, f16, bf16, f8e4m3, f8e5m2, f8e4m3fnuz, f8e5m2fnuz, i8]}
