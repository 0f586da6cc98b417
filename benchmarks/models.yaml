# Fused ops and awkward layouts from real models, in the format of cases.yaml. The ops that are not
# built in are in ops.yaml.
language:
  - {name: add_rms_norm_quant, op: add_rms_norm_quant, out: f8e4m3, axes: [1], inputs: {x: [bf16, [8192, 7168]], r: [bf16, [8192, 7168]], w: [bf16, [7168]]}, torch: "(((y := (h := x + r).float() * torch.rsqrt(h.float().square().mean(1, True) + 1e-5) * w) / (s := y.abs().amax(1, True).clamp_min(1e-12) / 448)).to(torch.float8_e4m3fn), s, h)"}
  - {name: swiglu_quant_groups, op: swiglu_quant, out: f8e4m3, axes: [2], inputs: {gate: [bf16, [4096, 112, 128], [28672, 128, 1], 0], up: [bf16, [4096, 112, 128], [28672, 128, 1], 14336]}, torch: "(((y := F.silu(gate.float()) * up) / (s := y.abs().amax(2, True).clamp_min(1e-12) / 448)).to(torch.float8_e4m3fn), s)"}
  - {name: quant_groups_32, op: row_quant, out: f8e4m3, axes: [2], inputs: {x: [bf16, [16384, 224, 32]]}, torch: "((x.float() / (s := x.abs().amax(2, True).float().clamp_min(1e-12) / 448)).to(torch.float8_e4m3fn), s)"}
  - {name: quant_blocks_128x128, op: row_quant, out: f8e4m3, axes: [1, 3], inputs: {x: [bf16, [128, 128, 56, 128]]}, torch: "((x.float() / (s := x.abs().amax((1, 3), True).float().clamp_min(1e-12) / 448)).to(torch.float8_e4m3fn), s)"}
  - {name: quant_columns_128, op: row_quant, out: f8e4m3, axes: [1], inputs: {x: [bf16, [128, 128, 7168]]}, torch: "((x.float() / (s := x.abs().amax(1, True).float().clamp_min(1e-12) / 448)).to(torch.float8_e4m3fn), s)"}
  - {name: dequant_blocks, op: dequant, out: bf16, inputs: {q: [f8e4m3, [128, 128, 56, 128]], s: [f32, [128, 1, 56, 1]]}, torch: "(q.float() * s).bfloat16()"}
  - {name: cross_entropy_vocab, op: cross_entropy, axes: [1], inputs: {x: [bf16, [2048, 128256]], label: [i64, [2048]]}, torch: "F.cross_entropy(x.float(), label, reduction='none')"}
  - {name: cross_entropy_backward, op: cross_entropy_backward, axes: [1], inputs: {x: [bf16, [2048, 50257]], label: [i64, [2048]]}, torch: "(x.float().softmax(1) - (torch.arange(x.shape[1], device=x.device) == label[:, None]).float()).bfloat16()"}
  - {name: softmax_backward, op: softmax_backward, axes: [1], inputs: {y: [bf16, [32768, 2048]], dy: [bf16, [32768, 2048]]}, torch: "(y * (dy - (y.float() * dy).sum(1, True))).bfloat16()"}
  - {name: causal_softmax, op: causal_softmax, axes: [2], inputs: {x: [bf16, [32, 1500, 1500]], length: [i32, [1500]]}, torch: "x.float().masked_fill(torch.arange(1500, device=x.device) >= length[:, None], -torch.inf).softmax(2).bfloat16()"}
  - {name: rms_norm_backward, op: rms_norm_backward, axes: [1], inputs: {x: [bf16, [16384, 4096]], w: [bf16, [4096]], dy: [bf16, [16384, 4096]]}, torch: "(((r := torch.rsqrt(x.float().square().mean(1, True) + 1e-5)) * ((g := dy.float() * w) - x * (r * r * (g * x).mean(1, True)))).bfloat16(), r)"}
  - {name: rms_norm_backward_weight, op: rms_norm_backward_weight, axes: [0], inputs: {x: [bf16, [16384, 4096]], dy: [bf16, [16384, 4096]], rstd: [f32, [16384, 1]]}, torch: "(dy.float() * x * rstd).sum(0)"}
  - {name: rotary_halves, op: rotary_given, inputs: {x1: [bf16, [16384, 32, 64], [6144, 128, 1], 0], x2: [bf16, [16384, 32, 64], [6144, 128, 1], 64], cos: [f32, [16384, 1, 64]], sin: [f32, [16384, 1, 64]]}, torch: "((x1 * cos - x2 * sin).bfloat16(), (x2 * cos + x1 * sin).bfloat16())"}
  - {name: qk_norm, op: rms_norm, axes: [2], inputs: {x: [bf16, [16384, 32, 128], [6144, 128, 1], 0], w: [bf16, [128]]}, torch: "F.rms_norm(x, (128,), w, 1e-5)"}
  - {name: moe_combine, op: weighted_sum, axes: [1], inputs: {x: [bf16, [4096, 8, 7168]], w: [f32, [4096, 8, 1]]}, torch: "(x * w).sum(1).bfloat16()"}
  - {name: adamw, op: adamw, inputs: {p: [f32, [33554432]], g: [bf16, [33554432]], m: [f32, [33554432]], v: [f32, [33554432]]}, torch: "(p * 0.999 - 1e-3 * (a := 0.9 * m + 0.1 * g.float()) / ((b := 0.99 * v.abs() + 0.01 * g.float() ** 2).sqrt() + 1e-8), a, b)"}
  - {name: gelu_erf_bf16, op: gelu, inputs: {x: [bf16, [16384, 4096]]}, torch: "F.gelu(x)"}
  - {name: softcap_bf16, op: softcap, inputs: {x: [bf16, [256, 256000]]}, torch: "(30 * torch.tanh(x.float() / 30)).bfloat16()"}
  - {name: swiglu_backward, op: swiglu_backward, inputs: {a: [bf16, [4096, 14336]], b: [bf16, [4096, 14336]], dy: [bf16, [4096, 14336]]}, torch: "((dy.float() * b * (s := a.float().sigmoid()) * (1 + a * (1 - s))).bfloat16(), (dy * s * a).bfloat16())"}
  - {name: entropy_vocab, op: entropy, axes: [1], inputs: {x: [bf16, [1024, 151936]]}, torch: "-((l := x.float().log_softmax(1)).exp() * l).sum(1)"}
  - {name: rms_norm_512_tokens, op: rms_norm, axes: [1], inputs: {x: [bf16, [512, 4096]], w: [bf16, [4096]]}, torch: "F.rms_norm(x, (4096,), w, 1e-5)"}
vision:
  - {name: group_norm_nchw, op: norm_silu, axes: [2, 3], inputs: {x: [f16, [32, 32, 10, 4096]], w: [f16, [32, 10, 1]], b: [f16, [32, 10, 1]]}, torch: "F.silu((x - x.float().mean((2, 3), True)) * torch.rsqrt(x.float().var((2, 3), correction=0, keepdim=True) + 1e-5) * w + b).half()"}
  - {name: group_norm_nhwc, op: norm_silu, axes: [1, 3], inputs: {x: [f16, [32, 4096, 32, 10]], w: [f16, [32, 10]], b: [f16, [32, 10]]}, torch: "F.silu((x - x.float().mean((1, 3), True)) * torch.rsqrt(x.float().var((1, 3), correction=0, keepdim=True) + 1e-5) * w + b).half()"}
  - {name: batch_norm_nchw, op: layer_norm, axes: [0, 2], inputs: {x: [f16, [64, 256, 3136]], w: [f16, [256, 1]], b: [f16, [256, 1]]}, torch: "F.batch_norm(x, None, None, w[:, 0], b[:, 0], True)"}
  - {name: batch_norm_nhwc, op: layer_norm, axes: [0], inputs: {x: [f16, [200704, 256]], w: [f16, [256]], b: [f16, [256]]}, torch: "F.batch_norm(x, None, None, w, b, True)"}
  - {name: layer_norm_channels_first, op: layer_norm, axes: [1], inputs: {x: [f16, [128, 96, 3136]], w: [f16, [96, 1]], b: [f16, [96, 1]]}, torch: "((x - x.float().mean(1, True)) * torch.rsqrt(x.float().var(1, correction=0, keepdim=True) + 1e-5) * w + b).half()"}
  - {name: softmax_first_axis, op: softmax, axes: [0], inputs: {x: [bf16, [1024, 65536]]}, torch: "x.softmax(0)"}
  - {name: adaptive_layer_norm, op: modulate, axes: [2], inputs: {x: [bf16, [16, 4096, 1152]], scale: [bf16, [16, 1, 1152]], shift: [bf16, [16, 1, 1152]]}, torch: "(F.layer_norm(x.float(), (1152,)) * (1 + scale.float()) + shift).bfloat16()"}
  - {name: max_pool_2x2_nchw, op: max, axes: [2, 4], inputs: {x: [f16, [8192, 56, 2, 56, 2]]}, torch: "x.amax((2, 4))"}
  - {name: max_pool_3x3_nhwc, op: max, axes: [4, 5], inputs: {x: [f16, [128, 55, 55, 64, 3, 3], [802816, 14336, 128, 1, 7168, 64], 0]}, torch: "x.amax((4, 5))"}
  - {name: upsample_2x_nchw, op: copy, inputs: {x: [f16, [8192, 64, 2, 64, 2], [4096, 64, 0, 1, 0], 0]}, torch: "x.contiguous()"}
  - {name: img2col_3x3_nhwc, op: copy, inputs: {x: [f16, [64, 54, 54, 3, 3, 64], [200704, 3584, 64, 3584, 64, 1], 0]}, torch: "x.contiguous()"}
  - {name: pixel_shuffle, op: copy, inputs: {x: [f16, [1024, 128, 2, 128, 2], [65536, 128, 32768, 1, 16384], 0]}, torch: "x.contiguous()"}
  - {name: normalise_image, op: normalise, out: f16, inputs: {x: [u8, [512, 3, 50176], [150528, 1, 3], 0], centre: [f32, [3, 1]], scale: [f32, [3, 1]]}, torch: "((x - centre) * scale).half().contiguous()"}
science:
  - {name: var_columns_f64, op: var, axes: [0], inputs: {x: [f64, [1000000, 37]]}, torch: "x.var(0, correction=0)"}
  - {name: distances, op: l2_distance, axes: [1], inputs: {a: [f32, [1000000, 96]], b: [f32, [96]]}, torch: "(a - b).square().sum(1).sqrt()"}
  - {name: every_other_f32, op: sum, axes: [1], inputs: {x: [f32, [8192, 4096, 2]]}, torch: "x.sum(1)"}
