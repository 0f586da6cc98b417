# Formats of 4 bits with a scale for each block, and stochastic rounding.
# The last axis of a tensor is B blocks of D elements.
#
#   tilewright build examples/quantisation.yaml --python
name: quantisation

ops:
  # Blocks of 32, each with a power of two.
  mxfp4_quant:
    inputs: [x]
    shapes: {x: "... (B D)", q: "... (B D)", scale: "... B"}
    lengths: {D: 32}
    axis: D
    # A quarter of the power of two at or below the largest size, which is the one nearest to 3/4
    # of that size. A log2 would round up just below a power.
    let: {s: "e8m0(0.75 / 4 * absmax(x))"}
    outputs: {q: "f4e2m1(x / s)", scale: s}

  mxfp4_dequant:
    inputs: [q, scale]
    shapes: {q: "... (B D)", scale: "... B", y: "... (B D)"}
    lengths: {D: 32}
    outputs: {y: "q * scale"}

  # Blocks of 16, each with an 8-bit float; `unit` is the whole tensor's scale.
  nvfp4_quant:
    inputs: [x, unit]
    shapes: {x: "... (B D)", unit: "", q: "... (B D)", scale: "... B"}
    lengths: {D: 16}
    axis: D
    let: {s: "f8e4m3(where(absmax(x) == 0, 0, absmax(x) / (6 * unit)))"}
    outputs: {q: "f4e2m1(where(s == 0, 0, x / (s * unit)))", scale: s}

  nvfp4_dequant:
    inputs: [q, scale, unit]
    shapes: {q: "... (B D)", scale: "... B", unit: "", y: "... (B D)"}
    lengths: {D: 16}
    outputs: {y: "q * (scale * unit)"}

  # Weights in blocks of any length.
  int4_dequant:
    inputs: [q, zero, scale]
    shapes: {q: "N (B D)", zero: "N B", scale: "N B", y: "N (B D)"}
    outputs: {y: "like((q - zero) * scale, scale)"}

  # Rounds up with the probability that makes the mean exact.
  stochastic_bf16:
    inputs: [x, seed]
    let:
      # The power of two nearest to 3/4 of a size is the one at or below that size.
      step: maximum(e8m0(0.75 * abs(x)), 2 ** -126) / 128
      below: floor(x / step)
    outputs: {y: "bf16((below + (random(seed, position) < x / step - below)) * step)"}

matrix:
  - {ops: mxfp4_quant, dtypes: [bf16, f32]}
  - {ops: mxfp4_dequant, dtypes: {in: {q: f4e2m1, scale: e8m0}, out: bf16}}
  - {ops: nvfp4_quant, dtypes: {in: {x: bf16, unit: f32}}}
  - {ops: nvfp4_dequant, dtypes: {in: {q: f4e2m1, scale: f8e4m3, unit: f32}, out: bf16}}
  - {ops: int4_dequant, dtypes: {in: {q: u4, zero: u8, scale: f16}}}
  - {ops: stochastic_bf16, dtypes: {in: {x: f32, seed: i64}}}
