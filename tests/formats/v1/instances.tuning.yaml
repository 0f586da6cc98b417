# The figures are made up.
version: 1
architectures:
  gfx942:
    - op: max
      tensors:
        x: {dtype: f16, shape: [64, 128], strides: [1, 64]}
        y: {dtype: f16, shape: [64], strides: [1]}
      axes: [1]
      nan: ignore
      instance: max.f16.wide.ignore_nan
      tile: 4x1_128x128_32x128_8x8
      time_us: 1.5
      untuned_us: 2.0
      device: Some GPU
  sm_90:
    - op: sum
      tensors:
        x: {dtype: f32, shape: [3328, 4096], strides: [4096, 1]}
        y: {dtype: f32, shape: [], strides: []}
      axes: [0, 1]
      deterministic: false
      instance: sum.f32.wide.atomic
      tile: 4x1_128x128_32x128_8x8
