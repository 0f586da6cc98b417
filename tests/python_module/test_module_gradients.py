"""Derived gradients under PyTorch, against its own autograd."""

from contextlib import nullcontext
from importlib import import_module

import pytest
from gradient_module import gradients, leaf, module_for
from module_builds import DEVICES, imported

torch = imported("torch")
F = imported("torch.nn.functional")
aot_autograd = imported("torch._dynamo.backends.common").aot_autograd
make_boxed_func = imported("functorch.compile").make_boxed_func


@pytest.fixture(params=DEVICES)
def kernels(request):
    torch.manual_seed(0)
    torch.compiler.reset()
    torch.set_default_device(None if request.param == "cpu" else request.param)
    yield module_for(request.param)
    torch.set_default_device(None)


def agree(ours, theirs, *inputs):
    torch.testing.assert_close(gradients(ours, inputs), gradients(theirs, inputs))


def gated(x, gate, w, axis=-1, keepdims=False):
    x = x.expand(torch.broadcast_tensors(x, gate, torch.as_tensor(w))[0].shape)
    r = (x.square().mean(axis, keepdim=True) + 0.1).rsqrt()
    return x * r * w * F.silu(gate), r if keepdims else r.squeeze(axis)


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [-1, 0, (0, 2)])
@pytest.mark.parametrize(
    "shapes",
    [
        [(3, 4, 5), (3, 4, 5), (5,)],
        [(3, 4, 5), (4, 1), (3, 4, 5)],
        [(1, 5), (3, 4, 5), ()],
        [(3, 1, 1), (4, 1), (5,)],
    ],
)
def test_any_broadcasting_and_any_axes(kernels, shapes, axis, keepdims):
    agree(
        lambda *x: kernels.gated(*x, axis, eps=0.1, keepdims=keepdims),
        lambda *x: gated(*x, axis, keepdims),
        *(leaf(*shape) for shape in shapes),
    )


@pytest.mark.parametrize("wanted", [0, 1, 2])
def test_only_one_input_requires_it(kernels, wanted):
    inputs = [x if i == wanted else x.detach() for i, x in enumerate(leaf(3, 2, 5))]
    agree(lambda *x: kernels.gated(*x, eps=0.1), gated, *inputs)


def test_numbers_for_inputs_and_a_named_instance(kernels):
    agree(lambda *x: kernels.gated(*x, eps=0.1), gated, leaf(2, 5), leaf(2, 5), 2.0)
    agree(kernels.mul, torch.mul, 3.0, leaf(5))
    named = {"eps": 0.1, "instance": "gated.f64.small"}
    agree(lambda *x: kernels.gated(*x, **named), gated, leaf(2, 5), leaf(2, 5), leaf(5))


def test_a_pick_from_each_row(kernels):
    agree(
        kernels.cross_entropy,
        lambda x, label: F.cross_entropy(x, label, reduction="none", ignore_index=-1),
        leaf(4, 70),
        torch.tensor([3, -1, 69, 0]),
    )


@pytest.mark.parametrize("rows", [(2, 3), (3,), ()])
def test_a_cumsum_and_an_input_of_each_row(kernels, rows):
    def theirs(x, t):
        return (x / t[..., None]).softmax(-1).cumsum(-1)

    agree(kernels.tempered, theirs, leaf(2, 3, 150), leaf(*rows).abs() + 1)


def test_ties_share_a_gradient_and_a_product_may_hold_zeros(kernels):
    def theirs(x):
        return x.amax(1) - 2 * x.amin(1) + x.prod(1) + x.var(1, correction=0), x.argmax(1)

    x = torch.tensor([[1, 3, 3, -2], [0, 2, 5, 5], [0, 0, 1, 4], [2, 2, 2, 2]], dtype=torch.float64)
    agree(lambda x: kernels.extremes(x, 1), theirs, x.requires_grad_())


def test_a_table_and_ranks(kernels):
    def theirs(table, i):
        padded = F.pad(table, (0, 0, 0, 1))
        return padded[i[:, 0]] * padded[i[:, 0] + 1]

    agree(kernels.embedding, theirs, leaf(5, 6), torch.tensor([[1], [4], [1], [0]]))
    agree(lambda x: kernels.topk(x, k=3), lambda x: tuple(x.topk(3)), leaf(4, 9))


@pytest.mark.parametrize(
    ("op", "shapes", "ids"),
    [
        ("take", [(3, 1, 4)], [[0, 3], [2, 2], [-1, 1]]),
        ("take", [(4,)], [[0, 3], [3, 4]]),
        ("shuffled", [(2, 3)], [[2, 0, 0], [1, 3, 2]]),
        ("by_row", [(3, 4), (5,)], [4, 0, 4]),
        ("by_row", [(4,), (5,)], 1),
        ("pooled", [(5, 2)], [[[-1], [0], [1]], [[1], [2], [3]]]),
        ("counted", [(3, 4), (4,)], 7),
        ("counted", [(4,), (3, 1)], 7),
        ("embedding", [(4, 1)], [[0, 1], [2, 2]]),
        ("route", [(3, 5)], None),
    ],
)
def test_against_finite_differences(kernels, op, shapes, ids):
    last = [] if ids is None else [torch.tensor(ids)]
    inputs = [leaf(*shape) for shape in shapes]
    assert torch.autograd.gradcheck(getattr(kernels, op), [*inputs, *last], nondet_tol=1e-12)


def test_a_store_passes_a_gradient_to_its_value_alone(kernels):
    def put(x, base):
        return kernels.put(x, torch.tensor([2, -1, 0]), out=base.clone())

    assert torch.autograd.gradcheck(put, [leaf(3, 4), leaf(3, 3).detach()])
    with pytest.raises(RuntimeError, match="what 'y' holds requires grad"):
        put(leaf(3, 4), leaf(3, 3))


def test_a_subscripted_output_and_what_it_held(kernels):
    agree(
        lambda x, i, base: kernels.spread(x, i, out=base * 2, deterministic=False),
        lambda x, i, base: (base * 2).index_add(0, i[:, 0], x * x),
        leaf(4, 6),
        torch.tensor([[1], [2], [1], [0]]),
        leaf(3, 6),
    )


def test_out_alpha_and_beta(kernels):
    def in_place(a, b):
        c = a + 1
        assert kernels.mul(c, b, out=c) is c
        return c

    agree(in_place, lambda a, b: (a + 1) * b, leaf(3, 4), leaf(4))
    agree(
        lambda x, y: kernels.mean(x, 1, alpha=3, beta=0.5, out=y + 0),
        lambda x, y: 3 * x.mean(1) + 0.5 * y,
        leaf(3, 4),
        leaf(3),
    )
    agree(kernels.mean, torch.mean, leaf(3, 4))
    with pytest.raises(ValueError, match=r"must be \(4,?\)"):
        kernels.mul(leaf(4), leaf(4), out=torch.empty(2, 4, dtype=torch.float64))


def test_no_elements_and_no_axes(kernels):
    agree(kernels.mul, torch.mul, leaf(0, 4), leaf(4))
    agree(lambda x: kernels.mean(x, 0), torch.mean, leaf())


def test_narrow_gradients_are_rounded_once(kernels):
    inputs = [leaf(*shape, dtype=torch.bfloat16) for shape in [(300, 40), (40,), (40,)]]
    dy = torch.randn(300, 40, dtype=torch.bfloat16)
    wide = [x.detach().double().requires_grad_() for x in inputs]
    wanted = torch.autograd.grad(F.layer_norm(wide[0], [40], *wide[1:]), wide, dy.double())
    got = torch.autograd.grad(kernels.layer_norm(*inputs), inputs, dy)
    torch.testing.assert_close([x.double() for x in got], wanted, rtol=2**-8, atol=1e-5)
    assert kernels.layer_norm(inputs[0]).grad_fn


@pytest.fixture
def steps(kernels, monkeypatch):
    """The ops that share a pass with the weights' gradients, now for tensors of any size."""
    monkeypatch.setattr(import_module(f"{kernels.__name__}._summing"), "_LEAST_ELEMENTS", 0)
    call, found = import_module(f"{kernels.__name__}._gradients").Call, []
    in_one_pass = call.in_one_pass

    def noting(self, step, *rest):
        found.append([y.name for y in step.outputs if y.accumulates])
        return in_one_pass(self, step, *rest)

    monkeypatch.setattr(call, "in_one_pass", noting)
    return found


@pytest.mark.parametrize(
    ("shapes", "summed"),
    [
        ([(3, 50, 16), (3, 50, 16), (16,)], [["d_w"]]),
        ([(70, 1024), (1, 1024), (1024,)], [["d_gate", "d_w"]]),
        ([(9, 2048), (9, 2048), (2048,)], [["d_w"]]),
        ([(9, 2056), (9, 2056), (2056,)], []),
        ([(9, 12), (9, 12), (12,)], []),
        ([(4, 9, 16), (4, 9, 16), (4, 1, 16)], []),
        ([(9, 16), (16,), (9, 16)], []),
    ],
)
def test_weights_share_the_pass_where_the_kernel_takes_them(kernels, steps, shapes, summed):
    agree(lambda *x: kernels.gated(*x, eps=0.1), gated, *(leaf(*shape) for shape in shapes))
    assert steps == summed


def test_so_does_the_bias_of_an_elementwise_op_or_none(kernels, steps):
    agree(kernels.mul, torch.mul, leaf(33, 24), leaf(24))
    agree(kernels.mul, torch.mul, leaf(33, 25)[:, 1:], leaf(24))
    x, w = leaf(9, 16, dtype=torch.bfloat16), leaf(16, dtype=torch.bfloat16)
    (got,) = torch.autograd.grad(kernels.layer_norm(x, w), [x, w], torch.ones_like(x))[1:]
    torch.testing.assert_close(got, F.layer_norm(x.double(), [16]).sum(0).bfloat16())
    assert steps == [["d_b"], ["d_w", "d_b"]]


@pytest.mark.parametrize(("width", "is_taken"), [(8192, True), (8200, False)])
def test_python_knows_the_longest_row_that_is_summed_in_registers(kernels, steps, width, is_taken):
    x, w = torch.ones(2, width, dtype=torch.bfloat16), torch.ones(width, dtype=torch.bfloat16)
    rule = import_module(f"{kernels.__name__}._summing").sums_in_registers
    assert (
        rule(import_module(f"{kernels.__name__}._pytorch").TORCH, x.shape, [x, w], [2]) == is_taken
    )
    op = "layer_norm_backward_summing_w"
    (name,) = (i.name for i in kernels.instances(op) if i.name.endswith("summed_registers"))
    out = None, torch.zeros(1, width), torch.zeros(1, width)
    with nullcontext() if is_taken else pytest.raises(Exception, match="does not fit"):
        getattr(kernels, op)(x, w, x, 0.0, 1.0, out=out, deterministic=False, instance=name)


def test_the_shared_pass_under_torch_compile(kernels, monkeypatch):
    monkeypatch.setattr(import_module(f"{kernels.__name__}._summing"), "_LEAST_ELEMENTS", 0)
    kernels.register_torch()
    graphs = []

    def noting(graph, _):
        graphs.append(graph.code)
        return make_boxed_func(graph)

    backend = aot_autograd(fw_compiler=noting)
    compiled = torch.compile(lambda *x: kernels.gated(*x, eps=0.1), fullgraph=True, backend=backend)
    agree(compiled, gated, leaf(9, 16), leaf(9, 16), leaf(16))
    assert "gated_backward_summing_w" in graphs[-1]


@pytest.mark.parametrize("dynamic", [False, True])
def test_custom_ops_and_torch_compile(kernels, dynamic):
    ops = kernels.register_torch()

    def ours(x, gate, w, label):
        y, r = kernels.gated(x, gate, w, eps=0.1)
        z = kernels.mul(y, 2.0, out=torch.empty_like(y))
        return ops.cross_entropy(z, label) + r

    def theirs(x, gate, w, label):
        y, r = gated(x, gate, w)
        return F.cross_entropy(2 * y, label, reduction="none") + r

    backend = "inductor" if leaf().is_cuda else "aot_eager"
    compiled = torch.compile(ours, fullgraph=True, dynamic=dynamic, backend=backend)
    for function, rows in (ours, 3), (compiled, 3), (compiled, 4):
        agree(function, theirs, leaf(rows, 5), leaf(rows, 5), leaf(5), torch.arange(rows))


def test_a_second_derivative_raises(kernels):
    x = leaf(4)
    (slope,) = torch.autograd.grad(kernels.mul(x, x).sum(), x, create_graph=True)
    torch.testing.assert_close(slope, 2 * x)
    with pytest.raises(RuntimeError, match="mul: there is no second derivative"):
        (slope + x).sum().backward()


def test_a_dtype_with_no_gradient_raises_in_backward(kernels):
    x = leaf(2, dtype=torch.float32)
    y = kernels.mul(x, 2.0)
    assert torch.equal(y, 2 * x)
    with pytest.raises(RuntimeError, match="`backward: true`"):
        y.sum().backward()
