# A transformer's memory-bound kernels, all in the op language.
#
#   tilewright build examples/llm.yaml --python
name: llm

ops:
  gemma_rms_norm:
    inputs: [x, w]
    scalars: {eps: 1e-6}
    shapes: {x: "... D", w: "D", y: "... D"}
    axis: D
    outputs: {y: "rms_norm(x, 1 + w, eps=eps)"}

  # The new residual h may be written onto r. q * scale is the normalised row.
  add_rms_norm_quant:
    inputs: [x, r, w]
    scalars: {eps: 1e-5}
    shapes: {x: "... D", r: "... D", w: "D", q: "... D", scale: "...", h: "... D"}
    axis: D
    let:
      h: like(x + r, r)
      y: rms_norm(h, w, eps=eps)
    outputs: {q: "row_quant(y).q", scale: "row_quant(y).scale", h: h}

  # x is the output of a fused projection: its first half is the gate, and its second the up values.
  swiglu_packed:
    inputs: [x]
    shapes: {x: "... ([2] D)", y: "... D"}
    outputs: {y: "swiglu(x[0], x[1])"}

  # The same, quantised with one scale for each `group` values.
  swiglu_quant:
    inputs: [x]
    scalars: {group: i64(128)}
    shapes: {x: "... ([2] G D)", q: "... (G D)", scale: "... G"}
    lengths: {D: group}
    axis: D
    let: {y: "swiglu(x[0], x[1])"}
    outputs: {q: "row_quant(y).q", scale: "row_quant(y).scale"}

  # x has the scores of I queries against J keys, and the queries are the last I of those J tokens.
  # Each head has a slope for ALiBi.
  causal_softmax:
    inputs: [x, slope]
    defaults: {slope: 0}
    scalars: {scale: 1}
    shapes: {x: "... H I J", slope: "H", y: "... H I J"}
    axis: J
    let: {distance: "I + len(J) - len(I) - J"}
    outputs: {y: "softmax(where(distance >= 0, x * scale - slope * distance, -inf))"}

  temperature_softmax:
    inputs: [x, temperature]
    shapes: {x: "... V", temperature: "...", y: "... V"}
    axis: V
    outputs: {y: "softmax(x * (1 / temperature))"}

  cross_entropy:
    inputs: [x, label]
    shapes: {x: "... [V]", label: "...", loss: "..."}
    axis: V
    let: {m: "max(x[V])"}
    # A negative label marks padding.
    outputs: {loss: "f32(where(label < 0, 0, log(sum(exp(x[V] - m))) + (m - x[label])))"}

  # y is the forward pass's result.
  softmax_backward:
    inputs: [y, dy]
    shapes: {y: "... D", dy: "... D", dx: "... D"}
    axis: D
    outputs: {dx: "y * (dy - sum(y * dy))"}

  rms_norm_backward:
    inputs: [x, w, dy]
    scalars: {eps: 1e-5}
    shapes: {x: "... D", w: "D", dy: "... D", dx: "... D", rstd: "..."}
    axis: D
    let:
      r: rsqrt(mean(x * x) + eps)
      g: dy * w
    outputs: {dx: "r * (g - x * (r * r * mean(g * x)))", rstd: "f32(r)"}

  # It sums over the tokens. rstd comes from rms_norm_backward.
  rms_norm_backward_weight:
    inputs: [x, dy, rstd]
    shapes: {x: "... D", dy: "... D", rstd: "...", dw: "D"}
    axis: "..."
    outputs: {dw: "f32(sum(dy * x * rstd))"}

  # Rotates element d of each head's first half with element d of its second half. With out=x it
  # works in place.
  rotary:
    inputs: [x, cos, sin]
    shapes: {x: "T H ([2] D)", cos: "T D", sin: "T D", y: "T H ([2] D)"}
    outputs: {"y[0]": "x[0] * cos - x[1] * sin", "y[1]": "x[1] * cos + x[0] * sin"}

matrix:
  - {ops: [gemma_rms_norm, swiglu_packed, softmax_backward, rms_norm_backward], dtypes: bf16}
  - {ops: [add_rms_norm_quant, swiglu_quant], dtypes: {in: bf16, out: f8e4m3}}
  - {ops: causal_softmax, dtypes: {in: {x: bf16, slope: f32}}}
  - {ops: temperature_softmax, dtypes: {in: {x: bf16, temperature: f32}, out: f32}}
  - {ops: cross_entropy, dtypes: {in: {x: bf16, label: i64}}}
  - {ops: rms_norm_backward_weight, dtypes: {in: {x: bf16, dy: bf16, rstd: f32}}}
  - {ops: rotary, dtypes: {in: {x: bf16, cos: f32, sin: f32}}}
