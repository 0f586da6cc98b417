# A little of everything that a matrix can ask for: few kernels, each unusual in several ways.
ops:
  widest:
    inputs: [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p]
    outputs:
      s: "a + b"
      t: "c * d"
      u: "e - f"
      v: "maximum(g, h)"
      w: "i + j"
      x: "k - l"
      y: "where(m > 0, n, o)"
      z: "p"

tiles:
  square: {block_warps: [4, 1], block_tile: [128, 128], warp_tile: [32, 128], thread_tile: [8, 8], order: m_fastest}
  long: {block_warps: [2, 2], block_tile: [2, 1024], warp_tile: [1, 512], thread_tile: [1, 8], streaming: true}
  tall: {block_warps: [1, 1], block_tile: [256, 1], warp_tile: [256, 1], thread_tile: [1, 1]}
  scalar: {block_warps: 8, block_tile: 2048, warp_tile: 64, thread_tile: 1}
  vector: {block_warps: 1, block_tile: 256, warp_tile: 256, thread_tile: 4, streaming: true}

matrix:
  - ops: widest
    dtypes:
      in: {a: f32, b: f64, c: f16, d: bf16, e: f8e4m3, f: f8e5m2, g: f8e4m3fnuz, h: f8e5m2fnuz,
           i: i8, j: u8, k: i32, l: i64, m: f32, n: f16, o: i8, p: bf16}
      out: {s: f64, t: f16, u: f8e5m2, v: f8e4m3fnuz, w: u8, x: i64, y: i32, z: f8e5m2fnuz}
  - {ops: axpby, dtypes: {in: bf16, out: i8}, tiles: [scalar, vector]}
  - {ops: mean, dtypes: {in: f8e5m2, out: f32}, tiles: [square, long], atomic: true}
  - {ops: min, dtypes: {in: u8, acc: i64, out: i64}, atomic: true}
  - {ops: absmax_with_index, dtypes: f16, tiles: [auto, tall], nan: ignore}
  - {ops: var, dtypes: {in: i32, acc: f32, out: bf16}}
  - {ops: logsumexp, dtypes: {in: f32, acc: f64}, nan: ignore}
  - {ops: row_quant, dtypes: {in: bf16, out: f8e4m3}, tiles: [square, long]}
