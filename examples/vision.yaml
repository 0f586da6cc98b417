# Norms, windows and resizing for images and sequences. Each op takes a model's tensors as they are.
# A channels-last tensor has the same shape as any other in PyTorch, so the same ops serve it.
#
#   tilewright build examples/vision.yaml --python
name: vision

ops:
  group_norm:
    inputs: [x, w, b]
    defaults: {w: 1, b: 0}
    scalars: {groups: i64(32), eps: 1e-5}
    shapes: {x: "N (G C) ...", w: "(G C)", b: "(G C)", y: "N (G C) ..."}
    lengths: {G: groups}
    axis: [C, ...]
    outputs: {y: "layer_norm(x, w, b, eps=eps)"}

  # k is the window's size, `step` the stride, `pad` the padding and `gap` the dilation.
  max_pool1d: &pool1d
    inputs: [x]
    scalars: &window {k: i64(3), step: i64(2), pad: i64(1), gap: i64(1)}
    shapes: {x: "N C [W]", y: "N C J"}
    lengths: {J: "(len(W) + reach) // step + 1", B: k}
    axis: [B]
    fill: {x: -inf}
    let: {reach: "2 * pad - gap * (k - 1) - 1", v: "x[step * J + gap * B - pad]"}
    outputs: {y: "max(v)"}

  max_pool2d: &pool2d
    inputs: [x]
    scalars: *window
    shapes: {x: "N C [H] [W]", y: "N C I J"}
    lengths: {I: "(len(H) + reach) // step + 1", J: "(len(W) + reach) // step + 1", A: k, B: k}
    axis: [A, B]
    fill: {x: -inf}
    let:
      reach: 2 * pad - gap * (k - 1) - 1
      v: x[step * I + gap * A - pad, step * J + gap * B - pad]
    outputs: {y: "max(v)"}

  max_pool3d: &pool3d
    inputs: [x]
    scalars: *window
    shapes: {x: "N C [D] [H] [W]", y: "N C L I J"}
    lengths:
      L: (len(D) + reach) // step + 1
      I: (len(H) + reach) // step + 1
      J: (len(W) + reach) // step + 1
      E: k
      A: k
      B: k
    axis: [E, A, B]
    fill: {x: -inf}
    let:
      reach: 2 * pad - gap * (k - 1) - 1
      v: x[step * L + gap * E - pad, step * I + gap * A - pad, step * J + gap * B - pad]
    outputs: {y: "max(v)"}

  # The padding counts as zeros.
  avg_pool1d: {<<: *pool1d, fill: {x: 0}, outputs: {y: "mean(v)"}}
  avg_pool2d: {<<: *pool2d, fill: {x: 0}, outputs: {y: "mean(v)"}}
  avg_pool3d: {<<: *pool3d, fill: {x: 0}, outputs: {y: "mean(v)"}}

  # Each window becomes a row, for a matrix product.
  img2col:
    <<: *pool2d
    shapes: {x: "N C [H] [W]", y: "N (I J) (A B C)"}
    axis: []
    fill: {x: 0}
    outputs: {y: v}

  # A negative amount crops.
  pad2d:
    inputs: [x]
    scalars: {left: i64(1), right: i64(1), top: i64(1), bottom: i64(1)}
    shapes: {x: "... [H] [W]", y: "... I J"}
    lengths: {I: "top + len(H) + bottom", J: "left + len(W) + right"}
    fill: {x: 0}
    outputs: {y: "x[I - top, J - left]"}

  concat:
    inputs: [a, b]
    shapes: {a: "... [M]", b: "... [N]", y: "... K"}
    lengths: {K: "len(M) + len(N)"}
    outputs: {y: "where(K < len(M), a[K], b[K - len(M)])"}

  # A depthwise convolution. The filter's last tap multiplies the current time step.
  causal_conv:
    inputs: [x, w, b]
    defaults: {b: 0}
    shapes: {x: "N C [T]", w: "C A", b: "C", y: "N C T"}
    axis: [A]
    fill: {x: 0}
    outputs: {y: "silu(sum(w * x[T + A + 1 - len(A)]) + b)"}

  # As PyTorch's, with align_corners=False.
  bilinear:
    inputs: [x]
    scalars: {height: i64(16), width: i64(16)}
    shapes: {x: "N C [H] [W]", y: "N C I J"}
    lengths: {I: height, J: width}
    let:
      row: maximum((I + 0.5) * (len(H) / height) - 0.5, 0)
      column: maximum((J + 0.5) * (len(W) / width) - 0.5, 0)
      top: i32(floor(row))
      left: i32(floor(column))
      bottom: minimum(top + 1, len(H) - 1)
      right: minimum(left + 1, len(W) - 1)
      down: row - floor(row)
      along: column - floor(column)
      upper: (1 - along) * x[top, left] + along * x[top, right]
      lower: (1 - along) * x[bottom, left] + along * x[bottom, right]
    outputs: {y: "(1 - down) * upper + down * lower"}

matrix:
  - {ops: [max_pool1d, max_pool2d, max_pool3d, avg_pool1d, avg_pool2d, avg_pool3d], dtypes: f16}
  - {ops: [group_norm, img2col, pad2d, concat, causal_conv, bilinear], dtypes: f16}
