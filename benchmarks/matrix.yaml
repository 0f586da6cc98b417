# The ops of cases.yaml and the sweeps, whose AMD machine code the tests inspect.
matrix:
  - {ops: [sum, norm2, argmax, mean_var, add, copy, log_softmax], dtypes: f32}
  - {ops: [sum, max, mean, add, add4, fma, copy, layer_norm], dtypes: f16}
  - ops: [sum, absmax, argmax, bias_gelu, swiglu, copy, softmax, rms_norm, add_rms_norm]
    dtypes: bf16
  - {ops: [copy, row_quant], dtypes: [{in: bf16, out: f8e4m3}]}
  - {ops: sum, dtypes: i8}
  - {ops: copy, dtypes: [u8, f64]}
