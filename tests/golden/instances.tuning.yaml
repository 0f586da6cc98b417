# Written by hand, to show how a winner is baked in.
version: 1
architectures:
  gfx942:
    - op: l2_distance
      tensors:
        a: {dtype: f16, shape: [3328, 4096], strides: [4096, 1]}
        b: {dtype: f16, shape: [4096], strides: [1]}
        y: {dtype: f16, shape: [3328], strides: [1]}
      axes: [1]
      instance: l2_distance.f16.wide
      tile: 4x1_128x128_32x128_8x8
