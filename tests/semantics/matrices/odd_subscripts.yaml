# Subscripts that rule out some kernels, or that the verifier must lay out with care to reach them all.
ops:
  paged: {inputs: [t, pages, i], outputs: {y: "t[pages[i // 3], i % 3]"}}
  paged2: {inputs: [pages, i, t], outputs: {y: "t[pages[i]]"}}
  hist: {inputs: [i], outputs: {"y[i] +=": "1"}}
  inverse: {inputs: [i], outputs: {"y[i]": "position"}}
  twice: {inputs: [pages, i], outputs: {y: "pages[pages[i]]"}}
  lut: {inputs: [t, x], outputs: {y: "t[i32(x)] * x"}}
  lut2: {inputs: [x, t], outputs: {y: "t[i32(x)] * x"}}
  flip: {inputs: [t], outputs: {y: "t[5 - position]"}}
  fixed: {inputs: [t], outputs: {y: "t[2]"}}
  along: {inputs: [x, i], outputs: {y: "x[..., i]"}}
  put: {inputs: [x, i], outputs: {"y[..., i]": "x"}}
  keyfirst: {inputs: [i, x], outputs: {"y[i]": "x"}}
  indirect: {inputs: [x, pages, i], outputs: {"y[pages[i]]": "x"}}
  bag: {inputs: [pages, t, i], outputs: {y: "sum(t[pages[i]])"}}
  byindex: {inputs: [t, x], outputs: {y: "sum(t[index] * x)"}}
  sumlut: {inputs: [x, t], outputs: {y: "sum(t[i32(x)])"}}
  normlut: {inputs: [x, t], outputs: {y: "t[i32(x)] - max(x)"}}
  rowbag: {inputs: [pages, t, i], let: {v: "t[pages[i]]"}, outputs: {y: "v - max(v)"}}
  rowindex: {inputs: [x, t], outputs: {y: "t[index] - max(x)"}}
  rowarg: {inputs: [x, t], outputs: {y: "t[argmax(x)] * x"}}
  drawn: {inputs: [x, i], outputs: {y: "sum(x * random(i, position))"}}
  drawnrow: {inputs: [x, i], outputs: {y: "softmax(x * random(i, position))"}}
  drawngather: {inputs: [t, i], outputs: {y: "t[i32(random(i, position) * 9)]"}}
  sumalong: {inputs: [x, i], outputs: {y: "sum(x[..., i])"}}
  rowalong: {inputs: [x, i], outputs: {y: "softmax(x[..., i])"}}
  rowput: {inputs: [x, i], outputs: {"y[..., i]": "softmax(x)"}}
  byrow: {inputs: [x, t, i], per_row: [t, i], outputs: {y: "sum(x) * t[i]"}}
  both: {inputs: [x, i], outputs: {"y[i]": "softmax(x) * i"}}
  summing: {inputs: [x, i], outputs: {"y[0] +=": "x * i - max(x)"}}
  scan: {inputs: [x, i], outputs: {y: "cumsum(x[i])"}}
  shifted: {inputs: [x, i], outputs: {y: "sum(x[i + index])"}}
  seedonly: {inputs: [i], outputs: {y: "random(i, position)"}}
  rowhist: {inputs: [i], outputs: {"y[i] +=": "i32(count)"}}
  nf4: {inputs: [q, t], outputs: {y: "t[q]"}}
  nf4row: {inputs: [q, t], outputs: {y: "softmax(t[q])"}}
  between: {inputs: [x, i, w], outputs: {y: "softmax(dropout(x, i) * w)"}}
  before: {inputs: [i, x, w], outputs: {y: "sum(dropout(x, i) * w)"}}
  gathered: {inputs: [x, seed, i], outputs: {y: "softmax(dropout(x[i], seed))"}}
matrix:
  - {ops: [between, before], dtypes: {in: {"*": f32, i: i64}}}
  - {ops: gathered, dtypes: {in: {"*": i64, x: f32}}}
  - {ops: [nf4, nf4row], dtypes: {in: {q: u4, t: f32}}}
  - {ops: [paged, bag, rowbag], dtypes: {in: {t: f4e2m1, "*": i32}, out: f32}}
  - {ops: [keyfirst, drawn, drawnrow], dtypes: {in: {x: f32, "*": i32}, out: i4}}
  - {ops: [paged, paged2, bag, rowbag], dtypes: {in: {t: f32, "*": i32}}}
  - {ops: [hist, inverse, twice], dtypes: {in: i32, out: i32}}
  - {ops: [lut, lut2, flip, fixed, byindex, sumlut, normlut, rowindex, rowarg], dtypes: f32}
  - {ops: [along, put, keyfirst, indirect, drawn, drawnrow], dtypes: {in: {x: f32, "*": i32}}}
  - {ops: drawngather, dtypes: {in: {t: f32, "*": i32}}}
  - {ops: [sumalong, rowalong, rowput, byrow, both, summing, scan, shifted], dtypes: {in: {"*": f32, i: i32}}}
  - {ops: [seedonly, rowhist], dtypes: {in: i32}}
  - {ops: [lut, normlut, sumlut], dtypes: {in: {t: f4e2m1, x: u4}, out: f32}}
  - {ops: [sum, softmax, add], dtypes: {in: i4, out: f4e2m1}}
