# State-space layers and other linear recurrences, for a prefill and for a decode step.
# The shapes use B sequences, T steps, C channels and N states a channel.
#
#   tilewright build examples/recurrences.yaml --python
name: recurrences

ops:
  # h[t] = gate[t] * h[t - 1] + (1 - gate[t]) * x[t], where h[-1] is `first`.
  gated_recurrence:
    inputs: [x, gate, first]
    defaults: {first: 0}
    shapes: {x: "B T C", gate: "B T C", first: "B C", h: "B T C"}
    axis: T
    outputs: {h: "scan(gate, (1 - gate) * x + where(T == 0, gate * first, 0))"}

  # Mamba's selective scan is this op and the next.
  selective_states:
    inputs: [u, delta, a, b]
    shapes: {u: "B T C", delta: "B T C", a: "C N", b: "B T N", h: "B T C N"}
    axis: T
    let: {step: "softplus(delta)"}
    outputs: {h: "scan(exp(step * a), step * b * u)"}

  selective_output:
    inputs: [u, z, h, c, d]
    shapes: {u: "B T C", z: "B T C", h: "B T C N", c: "B T N", d: "C", y: "B T C"}
    axis: N
    outputs: {y: "(sum(h * c) + d * u) * silu(z)"}

  # An episode ends with the step at which `done` is set.
  discounted_returns:
    inputs: [reward, done]
    defaults: {done: 0}
    scalars: {gamma: 0.99}
    shapes: {reward: "... T", done: "... T", y: "... T"}
    axis: T
    outputs: {y: "scan(where(done, 0, gamma), reward, reverse=True)"}

  # One decode step of a causal convolution of width 4. The pool keeps each sequence's last three
  # inputs, and out=(None, pool) shifts them in place. A slot of -1 is padding.
  conv_step:
    inputs: [x, pool, slot, w, b]
    defaults: {b: 0}
    unique: [slot]
    shapes: {x: "B C", pool: "[P] [3] C", slot: "B", w: "[4] C", b: "C", y: "B C", next: "[P] [3] C"}
    outputs:
      y: silu(w[0] * pool[slot, 0] + w[1] * pool[slot, 1] + w[2] * pool[slot, 2] + w[3] * x + b)
      "next[slot, 0]": pool[slot, 1]
      "next[slot, 1]": pool[slot, 2]
      "next[slot, 2]": x

matrix:
  - {ops: gated_recurrence, dtypes: bf16}
  - {ops: selective_states, dtypes: {in: {"*": bf16, a: f32}, out: f32}}
  - {ops: selective_output, dtypes: {in: {"*": bf16, h: f32, d: f32}}}
  - {ops: discounted_returns, dtypes: {in: {reward: f32, done: bool}}}
  - {ops: conv_step, dtypes: {in: {"*": bf16, slot: i32}}}
