"""torch.func's grad and vmap, on the module's functions."""

import pytest
from module_builds import DEVICES, imported
from transformed_module import NAMES, batchings, cases, module_for, with_batch

torch = imported("torch")
func = imported("torch.func")
each_case = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(params=DEVICES)
def ops(request):
    torch.manual_seed(0)
    with torch.device(request.param):
        yield module_for(request.param)


def grad_of(function, count):
    return func.grad(lambda *inputs: function(*inputs).sin().sum(), tuple(range(count)))


def agree(transform, ours, theirs, shapes):
    inputs = [torch.randn(shape) for shape in shapes]
    found, wanted = (transform(function)(*inputs) for function in (ours, theirs))
    torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-5)


@each_case
def test_grad_and_jacrev(ops, name):
    ours, theirs, shapes = cases(ops, torch)[name]
    agree(lambda f: grad_of(f, len(shapes)), ours, theirs, shapes)
    agree(func.jacrev, ours, theirs, shapes)


@each_case
def test_vmap_alone_and_with_grad(ops, name):
    ours, theirs, shapes = cases(ops, torch)[name]
    count = len(shapes)
    for axes in batchings(count):
        batched = [*map(with_batch, shapes, axes)]
        agree(lambda f, axes=axes: func.vmap(f, axes), ours, theirs, batched)
        agree(lambda f, axes=axes: func.vmap(grad_of(f, count), axes), ours, theirs, batched)
        agree(lambda f, axes=axes: grad_of(func.vmap(f, axes), count), ours, theirs, batched)


def test_vmap_within_vmap_and_under_plain_autograd(ops):
    a, b = torch.randn(3, 5).requires_grad_(), torch.randn(4, 5)
    y = func.vmap(func.vmap(ops.mul, (None, 0)), (0, None))(a, b)
    torch.testing.assert_close(y, a[:, None] * b)
    torch.testing.assert_close(torch.autograd.grad(y.sum(), a)[0], b.sum(0).expand(3, 5))


def test_a_batch_is_one_call_unless_that_would_change_the_op(ops, monkeypatch):
    calls, run = [], ops._native.run
    monkeypatch.setattr(ops._native, "run", lambda *given: calls.append(1) or run(*given))
    x = torch.randn(3, 4, 6)
    assert torch.equal(func.vmap(ops.topk)(x)[1], x.argmax(-1, keepdim=True))
    func.vmap(ops.packed_glu, (0, None))(x, torch.ones(4))
    assert len(calls) == 2
    assert torch.equal(func.vmap(ops.ramp)(x), x + torch.arange(24).view(4, 6))
    assert len(calls) == 5


def test_an_empty_batch(ops):
    for op in ops.rms_norm, ops.ramp:
        assert func.vmap(op)(torch.ones(0, 3)).shape == (0, 3)


def test_out_is_written(ops):
    pools, x = torch.randn(3, 5, 4), torch.randn(2, 4)
    slot, wanted = torch.tensor([4, 1], dtype=torch.int32), pools.clone()
    wanted[:, slot] = wanted[:, slot] / 2 + x
    func.vmap(lambda pool: ops.decay(pool, slot, x, out=pool))(pools)
    assert torch.equal(pools, wanted)


def test_what_has_no_gradient_is_refused(ops):
    x = torch.randn(4)
    with pytest.raises(RuntimeError, match="ramp has no gradient"):
        func.grad(lambda x: ops.ramp(x).sum())(x)
    with pytest.raises(RuntimeError, match="mul: there is no second derivative"):
        func.grad(lambda x: func.grad(lambda y: ops.mul(y, y).sum())(x).sum())(x)
    assert func.grad(lambda x: (x * ops.ramp(x.detach())).sum())(x).equal(ops.ramp(x))
