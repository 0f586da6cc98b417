# Kernels of order and chance: routing to experts, sampling a token, and dropout.
# The shapes use E experts and a vocabulary of V. A seed is a number, or a tensor of rank 0 that
# changes between replays of a graph.
#
#   tilewright build examples/sampling.yaml --python
name: sampling

ops:
  # Gives the k likeliest experts and their probabilities.
  topk_softmax: &routing
    inputs: [x]
    scalars: {k: i64(8)}
    shapes: {x: "... E", weights: "... [K]", ids: "... [K]"}
    lengths: {K: k}
    axis: E
    let: {r: "rank(x, k)"}
    outputs: {"weights[r]": "f32(softmax(x))", "ids[r]": "i32(E)"}

  # The same, with weights that add up to 1.
  topk_softmax_renormalised:
    <<: *routing
    outputs: {"weights[r]": "f32(softmax(where(r < k, x, -inf)))", "ids[r]": "i32(E)"}

  # Takes the outputs of `topk` as logit and token. It draws from the shortest prefix of them whose
  # probabilities add up to top_p.
  sample_top_p:
    inputs: [logit, token, temperature, top_p, seed]
    shapes: {logit: "... K", token: "... [K]", temperature: "...", top_p: "...", seed: "...", y: "..."}
    axis: K
    let:
      p: softmax(logit / temperature)
      total: cumsum(p)
      last: minimum(sum(total < top_p), count - 1)
      target: random(seed, min(position)) * max(where(index == last, total, 0))
      drawn: minimum(sum(total < target), last)
    outputs: {y: "i64(token[where(temperature == 0, 0, drawn)])"}

  # Draws from softmax(x / temperature) in one pass. At temperature 0 it takes the likeliest.
  sample_gumbel:
    inputs: [x, temperature, seed]
    shapes: {x: "... V", temperature: "...", seed: "", y: "..."}
    axis: V
    outputs: {y: "argmax(x - temperature * log(-log(random(seed, position))))"}

  # Keeps the top_k likeliest tokens of a whole vocabulary, then the fewest of those that hold the
  # fraction top_p of their total probability, and draws one. Ties at either cut are all kept. At
  # temperature 0 it takes the likeliest.
  sample_top_k_top_p:
    inputs: [x, temperature, top_k, top_p, seed]
    shapes: {x: "... V", temperature: "...", top_k: "...", top_p: "...", seed: "", y: "..."}
    axis: V
    let:
      kth: threshold(x, 1, top_k)
      weight: where(x >= kth, exp((x - max(x)) / temperature), 0)
      least: maximum(kth, threshold(x, weight, top_p * sum(weight)))
      score: x - temperature * log(-log(random(seed, position)))
    outputs: {y: "argmax(where(x < least, -inf, score))"}

  # The indices of the K largest elements, not sorted by value. K is the length of `ids`, which the
  # caller passes, and is not limited to 256. Among equal elements the lowest indices win.
  top_indices:
    inputs: [x]
    shapes: {x: "... V", ids: "... [K]"}
    axis: V
    let:
      v: where(isnan(x), inf, x)
      kth: threshold(v, 1, len(K))
      larger: cumsum(v > kth, exclusive=True)
      equal: sum(v > kth) + cumsum(v == kth, exclusive=True)
    outputs: {"ids[where(v > kth, larger, where(v == kth, equal, -1))]": "i32(V)"}

  # As PyTorch's: the lower of two middle values, or NaN if the row has one.
  median:
    inputs: [x]
    shapes: {x: "... V", y: "..."}
    axis: V
    outputs: {y: "where(any(isnan(x)), nan, threshold(x, 1, count // 2 + 1))"}

  # Gives the normalised sum, and the sum as the next residual.
  dropout_add_rms_norm:
    inputs: [x, r, w, seed]
    scalars: {p: 0.1, eps: 1e-6}
    shapes: {x: "... D", r: "... D", w: "D", seed: "", y: "... D", h: "... D"}
    axis: D
    let: {s: "like(dropout(x, seed, p=p) + r, r)"}
    outputs: {y: "rms_norm(s, w, eps=eps)", h: s}

matrix:
  - {ops: [topk_softmax, topk_softmax_renormalised, topk], dtypes: bf16}
  - ops: sample_top_p
    dtypes: {in: {logit: bf16, temperature: f32, top_p: f32, "*": i64}}
  - {ops: sample_gumbel, dtypes: {in: {x: bf16, temperature: f32, seed: i64}}}
  - {ops: sample_top_k_top_p, dtypes: {in: {"*": f32, x: bf16, top_k: i32, seed: i64}}}
  - {ops: [top_indices, median], dtypes: f32}
  - {ops: dropout_add_rms_norm, dtypes: {in: {"*": bf16, seed: i64}}}
