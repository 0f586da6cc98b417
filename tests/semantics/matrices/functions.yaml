# Every function and operator of the language. Each op holds many, for one compile.
ops:
  powers:
    inputs: [x]
    outputs: {a: "sqrt(x)", b: "rsqrt(x)", c: "exp(x)", d: "exp2(x)", e: "expm1(x)", f: "log(x)", g: "log2(x)", h: "log1p(x)"}
  circular:
    inputs: [x]
    outputs: {a: "sin(x)", b: "cos(x)", c: "tan(x)", d: "asin(x)", e: "acos(x)", f: "atan(x)"}
  hyperbolic:
    inputs: [x]
    outputs: {a: "sinh(x)", b: "cosh(x)", c: "tanh(x)", d: "asinh(x)", e: "acosh(x)", f: "atanh(x)"}
  activations:
    inputs: [x]
    outputs: {a: "erf(x)", b: "sigmoid(x)", c: "silu(x)", d: "gelu(x)", e: "gelu_tanh(x)", f: "softplus(x)"}
  fast_forms:
    inputs: [x]
    outputs: {a: "exp(x)", b: "exp2(x)", c: "sigmoid(x)", d: "silu(x)", e: "gelu_tanh(x)", f: "3 / x", g: "x / 7"}
  more_fast_forms:
    inputs: [x]
    outputs: {a: "expm1(x)", b: "log(x)", c: "log2(x)", d: "log1p(x)", e: "tanh(x)", f: "gelu(x)", g: "softplus(x)"}

  unrounded:
    inputs: [x]
    outputs: {a: "abs(x)", b: "floor(x)", c: "ceil(x)", d: "round(x)", e: "sign(x)", f: "relu(x)", g: "-x", h: "trunc(x)"}
  arithmetic:
    inputs: [x, y]
    outputs: {a: "x + y", b: "x - y", c: "x * y", d: "x // y", e: "x % y", f: "x ** y", g: "x / y"}
  choices:
    inputs: [x, y]
    outputs:
      a: "maximum(x, y)"
      b: "minimum(x, y)"
      c: "clamp(x, y, 2)"
      d: "where(x, y, 7)"
      e: "(x < y) + 2 * (x <= y) + 4 * (x > y) + 8 * (x >= y) + 16 * (x == y) + 32 * (x != y)"
      f: "(x and y) + 2 * (x or y) + 4 * (not x) + 8 * (-1 < x < y)"
  signs:
    inputs: [x, y]
    outputs: {a: "atan2(x, y)", b: "copysign(x, y)", c: "isnan(x)", d: "isinf(x)", e: "isfinite(x)"}
  truths:
    inputs: [x]
    scalars: {c: 1}
    outputs: {a: "any(x)", b: "all(x)", v: "var(x, correction=c)"}
  shared_divisor:
    inputs: [x]
    scalars: {s: 1}
    outputs: {y: "x / s"}

matrix:
  - {ops: [powers, circular, hyperbolic, activations], dtypes: [f32, f64]}
  - {ops: [fast_forms, more_fast_forms], dtypes: [f16, bf16]}
  - {ops: [unrounded, arithmetic, choices, signs], dtypes: [f32, f64, i64]}
  - {ops: [shared_divisor, truths], dtypes: f32}
