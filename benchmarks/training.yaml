# The library that `python -m benchmarks.training` times.
ops:
  gated_rms:
    inputs: [x, gate, w]
    outputs: {y: "rms_norm(x, w) * silu(gate)"}
  cross_entropy:
    inputs: [x, label]
    per_row: [label]
    let: {m: "max(x)"}
    outputs: {loss: "f32(log(sum(exp(x - m))) + (m - x[..., label]))"}
matrix:
  - {ops: [rms_norm, layer_norm, softmax, swiglu, gated_rms], dtypes: bf16, backward: true}
  - {ops: cross_entropy, dtypes: {in: {x: bf16, label: i64}}, backward: true}
