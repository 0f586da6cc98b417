problems:
  - {op: embedding, dtype: {table: bf16, id: i64, y: bf16}, shape: {table: [128256, 4096], id: [1]}}  # 2423e872b486
  - {op: add_rms_norm, dtype: {x: bf16, r: bf16, w: bf16, y: bf16, h: bf16}, shape: {x: [1, 4096], r: [], w: [4096]}, axes: [1]}  # cbefbffff20c
  - {op: rotary, dtype: {x: bf16, pos: i64, cos: f32, sin: f32, y: bf16}, shape: {x: [1, 4096], pos: [1], cos: [1024, 64], sin: [1024, 64]}}  # 28db22ef74e5
  - {op: cache_write, dtype: {k: bf16, v: bf16, pos: i64, keys: bf16, values: bf16}, shape: {k: [1, 8, 128], v: [1, 1024], pos: [1], keys: [1024, 8, 128], values: [1024, 8, 128]}}  # 70299290822e
  - {op: causal_softmax, dtype: {x: bf16, pos: i64, y: bf16}, shape: {x: [8, 4, 1, 1024], pos: [1]}}  # 10a6363f5764
  - {op: add_rms_norm, dtype: {x: bf16, r: bf16, w: bf16, y: bf16, h: bf16}, shape: {x: [1, 4096], r: [1, 4096], w: [4096]}, axes: [1]}  # a04ee442da05
  - {op: swiglu, dtype: {a: bf16, b: bf16, y: bf16}, shape: {a: [1, 14336], b: [1, 14336]}}  # ce246df26c8d
  - {op: sample, dtype: {x: bf16, seed: i64, y: i64}, shape: {x: [1, 128256], seed: []}}  # 66093adbc496
