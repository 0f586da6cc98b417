# Jobs for the built-in ops. An input is [dtype, shape], or [dtype, shape, strides, offset] in
# elements; outputs are packed. `torch` is the same job as a PyTorch user writes it, and `out` the
# output type where it is not the default.
reduce:
  - {name: sum_all_f32, op: sum, axes: [0], inputs: {x: [f32, [134217728]]}, torch: "x.sum()"}
  - {name: sum_rows_bf16, op: sum, axes: [1], inputs: {x: [bf16, [16384, 4096]]}, torch: "x.sum(1)"}
  - {name: sum_rows_small_f16, op: sum, axes: [1], inputs: {x: [f16, [3328, 4096]]}, torch: "x.sum(1)"}
  - {name: bias_grad_bf16, op: sum, axes: [0], inputs: {x: [bf16, [16384, 4096]]}, torch: "x.sum(0)"}
  - {name: max_short_rows_f16, op: max, axes: [1], inputs: {x: [f16, [1048576, 64]]}, torch: "x.amax(1)"}
  - {name: sum_tiny_rows_f32, op: sum, axes: [1], inputs: {x: [f32, [8388608, 7]]}, torch: "x.sum(1)"}
  - {name: sum_tall_f32, op: sum, axes: [0], inputs: {x: [f32, [16777216, 3]]}, torch: "x.sum(0)"}
  - {name: sum_middle_f32, op: sum, axes: [1], inputs: {x: [f32, [512, 512, 512]]}, torch: "x.sum(1)"}
  - {name: sum_4d_small_f32, op: sum, axes: [0, 1, 2], inputs: {x: [f32, [64, 4, 280, 82]]}, torch: "x.sum((0, 1, 2))"}
  - {name: sum_rows_i8, op: sum, axes: [1], inputs: {x: [i8, [16384, 16384]]}, torch: "x.sum(1)"}
  - {name: norm2_odd_rows_f32, op: norm2, axes: [1], inputs: {x: [f32, [2048, 50257]]}, torch: "torch.linalg.vector_norm(x, dim=1)"}
  - {name: absmax_all_bf16, op: absmax, axes: [0, 1], inputs: {x: [bf16, [8192, 8192]]}, torch: "torch.linalg.vector_norm(x, float('inf'))"}
  - {name: argmax_vocab_f32, op: argmax, axes: [1], inputs: {x: [f32, [256, 128256]]}, torch: "x.argmax(1)"}
  - {name: argmax_decode_bf16, op: argmax, axes: [1], inputs: {x: [bf16, [32, 151936]]}, torch: "x.argmax(1)"}
  - {name: mean_nhwc_f16, op: mean, axes: [0, 1, 2], inputs: {x: [f16, [128, 56, 56, 256]]}, torch: "x.mean((0, 1, 2))"}
  - {name: global_pool_f16, op: mean, axes: [2, 3], inputs: {x: [f16, [512, 2048, 7, 7]]}, torch: "x.mean((2, 3))"}
  - {name: batch_stats_nchw_f32, op: mean_var, axes: [0, 2, 3], inputs: {x: [f32, [64, 256, 56, 56]]}, torch: "torch.var_mean(x, (0, 2, 3), correction=0)"}
elementwise:
  - {name: add_f32, op: add, inputs: {a: [f32, [67108864]], b: [f32, [67108864]]}, torch: "a + b"}
  - {name: add_misaligned_f16, op: add, inputs: {a: [f16, [67108863], [1], 1], b: [f16, [67108863], [1], 3]}, torch: "a + b"}
  - {name: add4_f16, op: add4, inputs: {a: [f16, [256, 512, 256]], b: [f16, [256, 512, 256]], c: [f16, [256, 512, 256]], d: [f16, [256, 512, 256]]}, torch: "a + b + c + d"}
  - {name: bias_gelu_bf16, op: bias_gelu, inputs: {x: [bf16, [16384, 4096]], b: [bf16, [4096]]}, torch: "F.gelu(x + b, approximate='tanh')"}
  - {name: swiglu_halves_bf16, op: swiglu, inputs: {a: [bf16, [4096, 14336], [28672, 1], 0], b: [bf16, [4096, 14336], [28672, 1], 0]}, torch: "F.silu(a) * b"}
  - {name: scale_shift_nchw_f16, op: fma, inputs: {a: [f16, [128, 256, 55, 55]], b: [f16, [256, 1, 1]], c: [f16, [256, 1, 1]]}, torch: "torch.addcmul(c, a, b)"}
  - {name: cast_bf16_to_e4m3, op: copy, out: f8e4m3, inputs: {x: [bf16, [16384, 8192]]}, torch: "x.to(torch.float8_e4m3fn)"}
  - {name: transpose_f16, op: copy, inputs: {x: [f16, [8192, 8192], [1, 8192], 0]}, torch: "x.contiguous()"}
  - {name: transpose_odd_f32, op: copy, inputs: {x: [f32, [8191, 8193], [1, 8191], 0]}, torch: "x.contiguous()"}
  - {name: nchw_to_nhwc_f16, op: copy, inputs: {x: [f16, [128, 56, 56, 256], [802816, 56, 1, 3136], 0]}, torch: "x.contiguous()"}
  - {name: image_hwc_to_chw_u8, op: copy, inputs: {x: [u8, [1024, 3, 224, 224], [150528, 1, 672, 3], 0]}, torch: "x.contiguous()"}
  - {name: split_heads_bf16, op: copy, inputs: {x: [bf16, [8, 32, 2048, 128], [8388608, 128, 4096, 1], 0]}, torch: "x.contiguous()"}
  - {name: reverse_5d_f32, op: copy, inputs: {x: [f32, [48, 28, 28, 28, 48], [1, 48, 1344, 37632, 1053696], 0]}, torch: "x.contiguous()"}
  - {name: add_transposed_f32, op: add, inputs: {a: [f32, [8192, 8192]], b: [f32, [8192, 8192], [1, 8192], 0]}, torch: "a + b"}
rowwise:
  - {name: softmax_128_bf16, op: softmax, axes: [1], inputs: {x: [bf16, [524288, 128]]}, torch: "x.softmax(1)"}
  - {name: softmax_8k_bf16, op: softmax, axes: [1], inputs: {x: [bf16, [8192, 8192]]}, torch: "x.softmax(1)"}
  - {name: softmax_vocab_bf16, op: softmax, axes: [1], inputs: {x: [bf16, [1024, 128256]]}, torch: "x.softmax(1)"}
  - {name: log_softmax_odd_f32, op: log_softmax, axes: [1], inputs: {x: [f32, [2048, 50257]]}, torch: "x.log_softmax(1)"}
  - {name: rms_norm_bf16, op: rms_norm, axes: [1], inputs: {x: [bf16, [16384, 4096]], w: [bf16, [4096]]}, torch: "F.rms_norm(x, x.shape[1:], w, 1e-5)"}
  - {name: layer_norm_f16, op: layer_norm, axes: [1], inputs: {x: [f16, [65536, 768]], w: [f16, [768]], b: [f16, [768]]}, torch: "F.layer_norm(x, x.shape[1:], w, b, 1e-5)"}
  - {name: add_rms_norm_bf16, op: add_rms_norm, axes: [1], inputs: {x: [bf16, [8192, 7168]], r: [bf16, [8192, 7168]], w: [bf16, [7168]]}, torch: "(F.rms_norm(h := x + r, x.shape[1:], w, 1e-5), h)"}
  - {name: row_quant_bf16, op: row_quant, out: f8e4m3, axes: [1], inputs: {x: [bf16, [16384, 7168]]}, torch: "((x / (s := x.abs().amax(1, keepdim=True).float().clamp(min=1e-12) / 448)).to(torch.float8_e4m3fn), s)"}
