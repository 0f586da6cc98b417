# A transformer's memory-bound kernels, all in the op language.
#
#   tilewright build examples/llm.yaml --python
name: llm

ops:
  gemma_rms_norm:
    inputs: [x, w]
    scalars: {eps: 1e-6}
    outputs: {y: "rms_norm(x, 1 + w, eps=eps)"}

  # The new residual h may be written onto r. q * scale is the normalised row.
  add_rms_norm_quant:
    inputs: [x, r, w]
    scalars: {eps: 1e-5}
    let:
      h: like(x + r, r)
      y: rms_norm(h, w, eps=eps)
    outputs: {q: "row_quant(y).q", scale: "row_quant(y).scale", h: h}

  # For a scale for each group of 128, pass views of shape (tokens, groups, 128).
  swiglu_quant:
    inputs: [gate, up]
    let: {y: "swiglu(gate, up)"}
    outputs: {q: "row_quant(y).q", scale: "row_quant(y).scale"}

  # A row sees its first `length` scores, at least one; the rest get 0.
  causal_softmax:
    inputs: [x, length]
    per_row: [length]
    scalars: {scale: 1}
    outputs: {y: "softmax(where(index < length, x * scale, -inf))"}

  temperature_softmax:
    inputs: [x, temperature]
    per_row: [temperature]
    outputs: {y: "softmax(x * (1 / temperature))"}

  cross_entropy:
    inputs: [x, label]
    per_row: [label]
    # Unlike x[..., label], this picks along any axis.
    let: {m: "max(x)", picked: "where(label < count, sum(where(index == label, x, 0)), nan)"}
    # A negative label marks padding.
    outputs: {loss: "f32(where(label < 0, 0, log(sum(exp(x - m))) + (m - picked)))"}

  # y is the forward pass's result.
  softmax_backward:
    inputs: [y, dy]
    outputs: {dx: "y * (dy - sum(y * dy))"}

  rms_norm_backward:
    inputs: [x, w, dy]
    scalars: {eps: 1e-5}
    let:
      r: rsqrt(mean(x * x) + eps)
      g: dy * w
    outputs: {dx: "r * (g - x * (r * r * mean(g * x)))", rstd: "f32(r)"}

  # It sums over the tokens. rstd comes from rms_norm_backward, with keepdims.
  rms_norm_backward_weight:
    inputs: [x, dy, rstd]
    axis: 0
    outputs: {dw: "f32(sum(dy * x * rstd))"}

  # x1 and x2 are views of the two halves of each head; y1 and y2 may be the same views.
  rotary:
    inputs: [x1, x2, cos, sin]
    outputs: {y1: "x1 * cos - x2 * sin", y2: "x2 * cos + x1 * sin"}

matrix:
  - {ops: [gemma_rms_norm, softmax_backward, rms_norm_backward], dtypes: bf16}
  - {ops: [add_rms_norm_quant, swiglu_quant], dtypes: {in: bf16, out: f8e4m3}}
  - {ops: causal_softmax, dtypes: {in: {x: bf16, length: i32}}}
  - {ops: temperature_softmax, dtypes: {in: {x: bf16, temperature: f32}, out: f32}}
  - {ops: cross_entropy, dtypes: {in: {x: bf16, label: i64}}}
  - {ops: rms_norm_backward_weight, dtypes: {in: {x: bf16, dy: bf16, rstd: f32}}}
  - {ops: rotary, dtypes: {in: {x1: bf16, x2: bf16, cos: f32, sin: f32}}}
