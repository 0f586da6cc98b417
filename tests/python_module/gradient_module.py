"""The module whose ops have derived gradients, and a way to take the gradients of a call."""

from functools import cache

import yaml
from module_builds import imported, module_alone, target_of

from tests.semantics.libraries import matrix_file, merged

torch = imported("torch")

# What only the Python side of a gradient can get wrong.
MORE = """
ops:
  weighted: {inputs: [q, s], outputs: {y: "mean((q * s) ** 2)"}}
  by_rows: {inputs: [x, w, q], per_row: [q], outputs: {y: "x * w * q"}}
  halved: {inputs: [x], outputs: {y: "x * x", q: "i4(x)"}}
  times: {inputs: [x, by], outputs: {y: "x * by"}}
matrix:
  - {ops: weighted, dtypes: {in: {q: i4, s: f32}}, tiles: small, backward: true}
  - {ops: by_rows, dtypes: {in: {"*": f32, q: i4}}, tiles: small, backward: true}
  - {ops: halved, dtypes: f32, tiles: small, backward: true}
  - {ops: [sum, norm2], dtypes: f16, tiles: small, backward: true}
  - {ops: times, dtypes: i32, tiles: small}
  - {ops: times, dtypes: f16, tiles: small, backward: true}
"""


@cache
def module_for(device):
    matrix = merged(matrix_file("gradients"), yaml.safe_load(MORE))
    return module_alone("gradients_module", "kernels", matrix, target_of(device))


def leaf(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype).requires_grad_()


def gradients(function, inputs):
    results = function(*inputs)
    results = results if isinstance(results, tuple) else [results]
    loss = sum((y.flatten() * torch.arange(y.numel()).cos()).sum() for y in results)
    leaves = [x for x in inputs if isinstance(x, torch.Tensor) and x.requires_grad]
    return [y.detach() for y in results], torch.autograd.grad(loss, leaves)
