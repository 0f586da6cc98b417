# The built-in ops, in the same language and form as the `ops:` of a matrix file.

# Reduce
sum: {inputs: x, outputs: {y: "sum(x)"}}
prod: {inputs: x, outputs: {y: "prod(x)"}}
mean: {inputs: x, outputs: {y: "mean(x)"}}
max: {inputs: x, outputs: {y: "max(x)"}}
min: {inputs: x, outputs: {y: "min(x)"}}
absmax: {inputs: x, outputs: {y: "max(abs(x))"}}
sum_squares: {inputs: x, outputs: {y: "sum(x * x)"}}
norm1: {inputs: x, outputs: {y: "sum(abs(x))"}}
norm2: {inputs: x, outputs: {y: "sqrt(sum_squares(x))"}}
var: {inputs: x, outputs: {y: "var(x)"}}
argmax: {inputs: x, outputs: {y: "argmax(x)"}}
argmin: {inputs: x, outputs: {y: "argmin(x)"}}
any: {inputs: x, outputs: {y: "any(x)"}}
all: {inputs: x, outputs: {y: "all(x)"}}
mean_var: {inputs: x, outputs: {mean: "mean(x)", var: "var(x)"}}
max_with_index: {inputs: x, outputs: {value: "max(x)", index: "argmax(x)"}}
min_with_index: {inputs: x, outputs: {value: "min(x)", index: "argmin(x)"}}
absmax_with_index: {inputs: x, outputs: {value: "absmax(x)", index: "argmax(abs(x))"}}

# Elementwise
copy: {inputs: x, outputs: {y: "x"}}
neg: {inputs: x, outputs: {y: "-x"}}
square: {inputs: x, outputs: {y: "x * x"}}
abs: {inputs: x, outputs: {y: "abs(x)"}}
sqrt: {inputs: x, outputs: {y: "sqrt(x)"}}
rsqrt: {inputs: x, outputs: {y: "rsqrt(x)"}}
exp: {inputs: x, outputs: {y: "exp(x)"}}
exp2: {inputs: x, outputs: {y: "exp2(x)"}}
expm1: {inputs: x, outputs: {y: "expm1(x)"}}
log: {inputs: x, outputs: {y: "log(x)"}}
log2: {inputs: x, outputs: {y: "log2(x)"}}
log1p: {inputs: x, outputs: {y: "log1p(x)"}}
sin: {inputs: x, outputs: {y: "sin(x)"}}
cos: {inputs: x, outputs: {y: "cos(x)"}}
tan: {inputs: x, outputs: {y: "tan(x)"}}
asin: {inputs: x, outputs: {y: "asin(x)"}}
acos: {inputs: x, outputs: {y: "acos(x)"}}
atan: {inputs: x, outputs: {y: "atan(x)"}}
sinh: {inputs: x, outputs: {y: "sinh(x)"}}
cosh: {inputs: x, outputs: {y: "cosh(x)"}}
tanh: {inputs: x, outputs: {y: "tanh(x)"}}
asinh: {inputs: x, outputs: {y: "asinh(x)"}}
acosh: {inputs: x, outputs: {y: "acosh(x)"}}
atanh: {inputs: x, outputs: {y: "atanh(x)"}}
erf: {inputs: x, outputs: {y: "erf(x)"}}
floor: {inputs: x, outputs: {y: "floor(x)"}}
ceil: {inputs: x, outputs: {y: "ceil(x)"}}
round: {inputs: x, outputs: {y: "round(x)"}}
trunc: {inputs: x, outputs: {y: "trunc(x)"}}
isnan: {inputs: x, outputs: {y: "isnan(x)"}}
isinf: {inputs: x, outputs: {y: "isinf(x)"}}
isfinite: {inputs: x, outputs: {y: "isfinite(x)"}}
sign: {inputs: x, outputs: {y: "sign(x)"}}
relu: {inputs: x, outputs: {y: "relu(x)"}}
sigmoid: {inputs: x, outputs: {y: "sigmoid(x)"}}
silu: {inputs: x, outputs: {y: "silu(x)"}}
gelu: {inputs: x, outputs: {y: "gelu(x)"}}
gelu_tanh: {inputs: x, outputs: {y: "gelu_tanh(x)"}}
softplus: {inputs: x, outputs: {y: "softplus(x)"}}
add: {inputs: [a, b], outputs: {y: "a + b"}}
sub: {inputs: [a, b], outputs: {y: "a - b"}}
mul: {inputs: [a, b], outputs: {y: "a * b"}}
div: {inputs: [a, b], outputs: {y: "a / b"}}
maximum: {inputs: [a, b], outputs: {y: "maximum(a, b)"}}
minimum: {inputs: [a, b], outputs: {y: "minimum(a, b)"}}
atan2: {inputs: [a, b], outputs: {y: "atan2(a, b)"}}
copysign: {inputs: [a, b], outputs: {y: "copysign(a, b)"}}
scale: {inputs: x, scalars: {alpha: 1}, outputs: {y: "alpha * x"}}
axpby: {inputs: [a, b], scalars: {alpha: 1, beta: 1}, outputs: {y: "alpha * a + beta * b"}}
leaky_relu: {inputs: x, scalars: {slope: 0.01}, outputs: {y: "where(x > 0, x, slope * x)"}}
elu: {inputs: x, scalars: {alpha: 1}, outputs: {y: "where(x > 0, x, alpha * expm1(x))"}}
clamp: {inputs: x, scalars: {lo: -.inf, hi: .inf}, outputs: {y: "clamp(x, lo, hi)"}}
fma: {inputs: [a, b, c], outputs: {y: "a * b + c"}}
add4: {inputs: [a, b, c, d], outputs: {y: "a + b + c + d"}}
bias_gelu: {inputs: [x, b], outputs: {y: "gelu_tanh(x + b)"}}
swiglu: {inputs: [a, b], outputs: {y: "silu(a) * b"}}
dropout:
  inputs: [x, seed]
  scalars: {p: 0.1}
  outputs: {y: "where(random(seed, position) >= p, x / (1 - p), 0)"}

# Rowwise
softmax:
  inputs: x
  let: {e: "exp(x - max(x))"}
  outputs: {y: "e / sum(e)"}
log_softmax:
  inputs: x
  let: {d: "x - max(x)"}
  outputs: {y: "d - log(sum(exp(d)))"}
logsumexp:
  inputs: x
  let: {m: "max(x)"}
  outputs: {y: "where(abs(m) == inf, m, m + log(sum(exp(x - m))))"}
rms_norm:
  inputs: [x, w]
  defaults: {w: 1}
  scalars: {eps: 1e-5}
  outputs: {y: "x * rsqrt(mean(x * x) + eps) * w"}
layer_norm:
  inputs: [x, w, b]
  defaults: {w: 1, b: 0}
  scalars: {eps: 1e-5}
  outputs: {y: "(x - mean(x)) * rsqrt(var(x) + eps) * w + b"}
add_rms_norm:
  inputs: [x, r, w]
  defaults: {w: 1}
  scalars: {eps: 1e-5}
  let: {s: "like(x + r, r)"}
  outputs: {y: "rms_norm(s, w, eps=eps)", h: "s"}
row_quant:
  inputs: x
  let: {s: "f32(maximum(absmax(x), 1e-12) / out_max)"}
  outputs: {q: "x / s", scale: "s"}
cumsum: {inputs: x, outputs: {y: "cumsum(x)"}}
cumprod: {inputs: x, outputs: {y: "cumprod(x)"}}
cummax: {inputs: x, outputs: {y: "cummax(x)"}}
cummin: {inputs: x, outputs: {y: "cummin(x)"}}
scan: {inputs: [a, b], outputs: {y: "scan(a, b)"}}
topk:
  inputs: x
  scalars: {k: i64(1)}
  let: {r: "rank(x, k)"}
  outputs: {"value[..., r]": "x", "index[..., r]": "index"}
