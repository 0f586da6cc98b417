# The ops of the sets `subscripts`, `quantisation` and `sampling`. They have no `shapes`, so their
# cases pass views. examples/ has the same ops with shapes.

embedding:
  inputs: [table, id]
  outputs: {y: "table[id]"}

embedding_backward:
  inputs: [dy, id]
  outputs: {"dw[id] +=": dy}

rotary:
  inputs: [x1, x2, pos, cos, sin]
  outputs: {y1: "x1 * cos[pos] - x2 * sin[pos]", y2: "x2 * cos[pos] + x1 * sin[pos]"}

qk_norm_rotary:
  inputs: [x1, x2, w1, w2, pos, cos, sin]
  scalars: {eps: 1e-6}
  let:
    r: rsqrt(mean(x1 * x1 + x2 * x2) / 2 + eps)
    n1: x1 * r * w1
    n2: x2 * r * w2
  outputs: {y1: "rotary(n1, n2, pos, cos, sin).y1", y2: "rotary(n1, n2, pos, cos, sin).y2"}

cache_write:
  inputs: [k, v, slot, k_scale, v_scale]
  defaults: {k_scale: 1, v_scale: 1}
  scalars: {page: i64(16)}
  let: {block: "slot // page", place: "slot % page"}
  outputs: {"keys[block, place]": "k / k_scale", "values[block, place]": "v / v_scale"}

cache_gather:
  inputs: [cache, table, seq, pos]
  scalars: {page: i64(16)}
  outputs: {y: "cache[table[seq, pos // page], pos % page]"}

moe_permute:
  inputs: [x, place]
  outputs: {"y[place]": x}

moe_unpermute:
  inputs: [y, place, weight]
  axis: 1
  outputs: {x: "sum(y[place] * weight)"}

moe_smoothquant:
  inputs: [x, smooth, expert]
  let: {y: "x * smooth[expert]"}
  outputs: {q: "row_quant(y).q", scale: "row_quant(y).scale"}

img2col:
  inputs: [x, i, j]
  fill: {x: 0}
  outputs: {y: "x[i, j]"}

max_pool:
  inputs: [x, i, j]
  fill: {x: -inf}
  axis: [2, 3]
  outputs: {y: "max(x[i, j])"}

avg_pool:
  inputs: [x, i, j]
  fill: {x: 0}
  axis: [2, 3]
  outputs: {y: "mean(x[i, j])"}

mxfp4_quant:
  inputs: [x]
  let: {s: "e8m0(0.75 / 4 * absmax(x))"}
  outputs: {q: "f4e2m1(x / s)", scale: s}

mxfp4_dequant:
  inputs: [q, scale]
  outputs: {y: "q * scale"}

nvfp4_quant:
  inputs: [x, unit]
  per_row: [unit]
  let: {s: "f8e4m3(where(absmax(x) == 0, 0, absmax(x) / (6 * unit)))"}
  outputs: {q: "f4e2m1(where(s == 0, 0, x / (s * unit)))", scale: s}

nvfp4_dequant:
  inputs: [q, scale, unit]
  outputs: {y: "q * (scale * unit)"}

int4_dequant:
  inputs: [q, zero, scale]
  outputs: {y: "like((q - zero) * scale, scale)"}

topk_softmax:
  inputs: [x]
  scalars: {k: i64(8)}
  let: {r: "rank(x, k)"}
  outputs: {"weights[..., r]": "f32(softmax(x))", "ids[..., r]": "i32(index)"}

dropout_add_rms_norm:
  inputs: [x, r, w, seed]
  scalars: {p: 0.1, eps: 1e-6}
  let: {s: "like(dropout(x, seed, p=p) + r, r)"}
  outputs: {y: "rms_norm(s, w, eps=eps)", h: s}
