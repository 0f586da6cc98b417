# Kernels of order and chance: routing to experts, sampling a token, and dropout.
# The shapes use T tokens, E experts and a vocabulary of V. A seed is a number, or a tensor of
# rank 0 that changes between replays of a graph.
#
#   tilewright build examples/sampling.yaml --python
name: sampling

ops:
  # x (T, E); gives the k likeliest experts and their probabilities, each (T, k)
  topk_softmax:
    inputs: [x]
    scalars: {k: i64(8)}
    let: {r: "rank(x, k)"}
    outputs: {"weights[..., r]": "f32(softmax(x))", "ids[..., r]": "i32(index)"}

  # The same, with weights that add up to 1.
  topk_softmax_renormalised:
    inputs: [x]
    scalars: {k: i64(8)}
    let: {r: "rank(x, k)"}
    outputs: {"weights[..., r]": "f32(softmax(where(r < k, x, -inf)))", "ids[..., r]": "i32(index)"}

  # Follows `topk`, whose outputs are logit and token (T, k). It draws among the fewest of them that
  # have the probability top_p. The others are numbers, or (T).
  sample_top_p:
    inputs: [logit, token, temperature, top_p, seed]
    per_row: [temperature, top_p, seed]
    let:
      p: softmax(logit / temperature)
      total: cumsum(p)
      last: minimum(sum(total < top_p), count - 1)
      target: random(seed, min(position)) * max(where(index == last, total, 0))
      drawn: minimum(sum(total < target), last)
    outputs: {y: "i64(token[..., where(temperature == 0, 0, drawn)])"}

  # x (T, V); draws from softmax(x / temperature) in one pass; at temperature 0, the likeliest
  sample_gumbel:
    inputs: [x, temperature, seed]
    per_row: [temperature]
    axis: -1
    outputs: {y: "argmax(x - temperature * log(-log(random(seed, position))))"}

  # Gives the normalised sum, and the sum as the next residual.
  dropout_add_rms_norm:
    inputs: [x, r, w, seed]
    scalars: {p: 0.1, eps: 1e-6}
    let: {s: "like(dropout(x, seed, p=p) + r, r)"}
    outputs: {y: "rms_norm(s, w, eps=eps)", h: s}

matrix:
  - {ops: [topk_softmax, topk_softmax_renormalised, topk], dtypes: bf16}
  - ops: sample_top_p
    dtypes: {in: {logit: bf16, temperature: f32, top_p: f32, "*": i64}}
  - {ops: sample_gumbel, dtypes: {in: {x: bf16, temperature: f32, seed: i64}}}
  - {ops: dropout_add_rms_norm, dtypes: {in: {"*": bf16, seed: i64}}}
