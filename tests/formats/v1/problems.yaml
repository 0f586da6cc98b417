version: 1
problems:
  - {op: sum, dtype: f32, shape: [3328, 4096], axes: all, deterministic: false}
  - {op: max, dtype: f16, out: f16, shape: [64, 128], strides: [1, 64], axes: [1], nan: ignore}
  - op: gated
    dtype: {x: bf16, gate: f32}
    shape: {x: [8, 7168], gate: 8}
    strides: {y: [8192, 1]}
    scalars: {eps: 1e-6}
