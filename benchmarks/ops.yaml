# The ops that a user would define, as under `ops:` in a matrix file: those of models.yaml and served.yaml.
add_rms_norm_quant: {inputs: [x, r, w], scalars: {eps: 1e-5}, let: {h: 'like(x + r, r)', y: h * rsqrt(mean(h * h) + eps) * w, scale: 'f32(maximum(max(abs(y)), 1e-12) / out_max)'}, outputs: {q: y / scale, scale: scale, h: h}}
swiglu_quant: {inputs: [gate, up], let: {y: silu(gate) * up, scale: 'f32(maximum(max(abs(y)), 1e-12) / out_max)'}, outputs: {q: y / scale, scale: scale}}
causal_softmax: {inputs: [x, length], per_row: [length], scalars: {scale: 1}, let: {s: 'where(index < length, x * scale, -inf)', e: exp(s - max(s))}, outputs: {y: e / sum(e)}}
cross_entropy: {inputs: [x, label], per_row: [label], let: {m: max(x)}, outputs: {loss: 'f32(log(sum(exp(x - m))) + (m - where(label < count, sum(where(index == label, x, 0)), nan)))'}}
softmax_backward: {inputs: [y, dy], outputs: {dx: y * (dy - sum(y * dy))}}
rms_norm_backward: {inputs: [x, w, dy], scalars: {eps: 1e-5}, let: {r: rsqrt(mean(x * x) + eps), g: dy * w}, outputs: {dx: r * (g - x * (r * r * mean(g * x))), rstd: f32(r)}}
rms_norm_backward_weight: {inputs: [x, dy, rstd], axis: 0, outputs: {dw: f32(sum(dy * x * rstd))}}
rotary_given: {inputs: [x1, x2, cos, sin], outputs: {y1: x1 * cos - x2 * sin, y2: x2 * cos + x1 * sin}}
dequant: {inputs: [q, s], outputs: {y: q * s}}
cross_entropy_backward: {inputs: [x, label], per_row: [label], let: {e: exp(x - max(x))}, outputs: {dx: e / sum(e) - (index == label)}}
weighted_sum: {inputs: [x, w], outputs: {y: sum(x * w)}}
adamw: {inputs: [p, g, m, v], let: {a: 0.9 * m + 0.1 * g, b: 0.99 * abs(v) + 0.01 * g * g}, outputs: {new_p: p * 0.999 - 1e-3 * a / (sqrt(b) + 1e-8), new_m: a, new_v: b}}
softcap: {inputs: [x], outputs: {y: 30 * tanh(x / 30)}}
swiglu_backward: {inputs: [a, b, dy], let: {s: sigmoid(a)}, outputs: {da: dy * b * s * (1 + a * (1 - s)), db: dy * s * a}}
entropy: {inputs: [x], axis: -1, let: {d: x - max(x), z: sum(exp(d))}, outputs: {h: f32(log(z) - sum(exp(d) * d) / z)}}
norm_silu: {inputs: [x, w, b], outputs: {y: silu((x - mean(x)) * rsqrt(var(x) + 1e-5) * w + b)}}
modulate: {inputs: [x, scale, shift], outputs: {y: (x - mean(x)) * rsqrt(var(x) + 1e-5) * (1 + scale) + shift}}
normalise: {inputs: [x, centre, scale], outputs: {y: (x - centre) * scale}}
l2_distance: {inputs: [a, b], outputs: {y: sqrt(sum((a - b) ** 2))}}
add_layer_norm: {inputs: [x, r, w, b], outputs: {y: 'layer_norm(x + r, w, b)'}}
biased_softmax: {inputs: [x, bias], outputs: {y: softmax(x * 0.125 + bias)}}
# Those of the set `recurrences`.
cumprod_back: {inputs: [x], outputs: {y: 'cumprod(x, reverse=True)'}}
cummax_back: {inputs: [x], outputs: {y: 'cummax(x, reverse=True)'}}
scan_back: {inputs: [a, b], outputs: {y: 'scan(a, b, reverse=True)'}}
top_p: {inputs: [x], scalars: {p: 0.9}, let: {s: softmax(x), kept: 'where(x >= threshold(x, s, p), s, 0)'}, outputs: {y: kept / sum(kept)}}
halve_states: {inputs: [pool, slot], unique: [slot], outputs: {'y[slot]': 'pool[slot] / 2'}}
