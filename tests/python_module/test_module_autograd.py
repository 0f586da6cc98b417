"""What autograd and PyTorch's tracers learn of a call."""

import pytest
from module_builds import imported, kernels_for

torch = imported("torch")
make_fx = imported("torch.fx.experimental.proxy_tensor").make_fx
forward_ad = torch.autograd.forward_ad


@pytest.fixture
def kernels():
    torch.compiler.reset()
    return kernels_for()


def compiled(kernels):
    kernels.register_torch()
    return torch.compile(
        lambda *x, **options: kernels.add(*x, **options), fullgraph=True, backend="aot_eager"
    )


ADDS = {
    "module": lambda kernels: kernels.add,
    "torch.ops": lambda kernels: kernels.register_torch().add,
    "compiled": compiled,
}


@pytest.mark.parametrize("way", ADDS)
def test_autograd_refuses_a_value_that_was_overwritten(kernels, way):
    y = torch.zeros(3, requires_grad=True).exp()
    ADDS[way](kernels)(torch.ones(3), torch.ones(3), out=y.detach())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_only_what_was_written_has_a_new_version(kernels):
    x, r, w = torch.ones(3, 4), torch.ones(6, 4), torch.ones(4)
    y, _ = kernels.add_rms_norm(x, x, w, out=(None, r[::2]))
    with pytest.raises(ValueError, match="has shape"):
        kernels.add(x, x, out=r)
    assert [t._version for t in (x, w, y, r)] == [0, 0, 0, 1]


def test_an_inference_tensor_has_no_version_and_is_written(kernels):
    with torch.inference_mode():
        x = torch.ones(2)
        assert kernels.add(x, x, out=x).tolist() == [2, 2]


NO_GRADIENT = "add has no gradient .* `backward: true`"


@pytest.mark.filterwarnings("error:.*gradient")
@pytest.mark.parametrize("way", ADDS)
@pytest.mark.parametrize("place", ["input", "input, with out", "out", "in place", "in a view"])
def test_an_op_with_no_gradient_runs_and_backward_raises(kernels, way, place):
    add, x = ADDS[way](kernels), torch.ones(3)
    w = torch.ones(3, requires_grad=True)
    y = torch.zeros(3) if place == "input, with out" else w * 1
    if place == "input":
        y = add(x, w)
    elif place == "in a view":
        add(x[1:], y[1:], out=y[1:])
    else:
        add(x, {"out": x, "in place": y}.get(place, w), out=y)
    assert y.tolist() == [1 if place == "in a view" else 2, 2, 2]
    with pytest.raises(RuntimeError, match=NO_GRADIENT):
        (y + w).sum().backward()


@pytest.mark.parametrize("way", ADDS)
def test_without_grad_nothing_is_tied(kernels, way):
    add, w = ADDS[way](kernels), torch.ones(3, requires_grad=True)
    with torch.no_grad():
        assert not add(w, w).requires_grad
        add(w, w, out=w)
    (add(w.detach(), 1.0) * w).sum().backward()
    assert w.grad.tolist() == [3, 3, 3]


def test_a_leaf_is_not_written_in_grad_mode(kernels):
    w = torch.ones(3, requires_grad=True)
    with pytest.raises(RuntimeError, match="a leaf Variable"):
        kernels.add(w, w, out=w)
    assert w.tolist() == [1, 1, 1]


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_result_that_the_loss_does_not_use_is_no_obstacle(kernels, is_compiled):
    def function(w):
        peak, place = kernels.max_with_index(w)
        return (w * place).sum(), peak

    kernels.register_torch()
    w = torch.arange(3.0).requires_grad_()
    run = torch.compile(function, fullgraph=True, backend="aot_eager") if is_compiled else function
    run(w)[0].backward()
    assert w.grad.tolist() == [2, 2, 2]


def test_a_gradient_is_not_lost_to_another_kind_of_array(kernels):
    w = torch.ones(3, requires_grad=True)
    with pytest.raises(TypeError, match="other kind of array"):
        kernels.add(w.detach().numpy(), w)


def dual(function, x):
    with forward_ad.dual_level():
        return function(forward_ad.make_dual(x, x))


FORWARD_MODES = {
    "dual": dual,
    "dual, no_grad": torch.no_grad()(dual),
    "jvp": lambda function, x: torch.func.jvp(function, (x,), (x,)),
    "jacfwd": lambda function, x: torch.func.jacfwd(function)(x),
}


@pytest.mark.parametrize("way", ["module", "torch.ops"])
@pytest.mark.parametrize("mode", FORWARD_MODES)
def test_forward_mode_is_refused(kernels, way, mode):
    add, x = ADDS[way](kernels), torch.ones(3)
    for call in (lambda y: add(x, y), lambda y: add(x, x, out=y * 1)):
        with pytest.raises(NotImplementedError, match="add: a tensor has a forward-mode tangent"):
            FORWARD_MODES[mode](call, x)
    assert dual(lambda _: add(x, x), x).tolist() == [2, 2, 2]


def test_so_is_the_grad_of_torch_func_through_a_custom_op(kernels):
    add = ADDS["torch.ops"](kernels)
    with pytest.raises(NotImplementedError, match=r"add: torch\.func cannot differentiate it"):
        torch.func.grad(lambda x: add(x, x).sum())(torch.ones(3))


def exported(function, x, strict=False):
    module = type("Module", (torch.nn.Module,), {"forward": lambda self, x: function(x)})
    return torch.export.export(module(), (x,), strict=strict).module()


TRACERS = {
    "jit": lambda function, x: torch.jit.trace(function, x),
    "make_fx": lambda function, x: make_fx(function)(x),
    "symbolic": lambda function, x: make_fx(function, tracing_mode="symbolic")(x),
    "pre_dispatch": lambda function, x: make_fx(function, pre_dispatch=True)(x),
    "export": exported,
}


@pytest.mark.filterwarnings("ignore:.*jit.trace.* deprecated")
@pytest.mark.parametrize("tracer", TRACERS)
def test_a_trace_holds_the_calls(kernels, tracer):
    def function(x):
        total = kernels.sum(kernels.add(x, x), 1)
        kernels.sum(x, 1, beta=2, out=total)
        return total, *kernels.max_with_index(x, 1)

    traced = TRACERS[tracer](function, torch.zeros(2, 3))
    found = traced(torch.tensor([[1.0, 5, 2], [7, 3, 4]]))
    assert [y.tolist() for y in found] == [[40, 70], [5, 7], [1, 0]]


@pytest.mark.filterwarnings("ignore:.*jit.trace.* deprecated")
@pytest.mark.parametrize("tracer", TRACERS)
def test_a_trace_holds_a_write_to_several_outputs_or_is_refused(kernels, tracer):
    def function(x):
        return kernels.max_with_index(x, 1, out=(x.new_empty(1), None))

    if tracer == "jit":
        with pytest.raises(RuntimeError, match="would drop"):
            TRACERS[tracer](function, torch.zeros(1, 3))
    else:
        traced = TRACERS[tracer](function, torch.zeros(1, 3))
        assert [y.tolist() for y in traced(torch.tensor([[1.0, 5, 2]]))] == [[5], [1]]


def test_a_mode_that_traces_nothing_leaves_the_call_alone(kernels):
    x = torch.ones(3)
    with torch.device("cpu"), imported("torch.utils.flop_counter").FlopCounterMode(display=False):
        assert kernels.sum(x) == 3


def test_a_symbolic_length_stays_a_symbol_as_a_number_and_as_a_scalar(kernels):
    def function(x):
        return kernels.sum(kernels.add(x, x.shape[0]), alpha=1 / x.shape[0])

    assert TRACERS["symbolic"](function, torch.zeros(2))(torch.zeros(4)) == 4


def through_4_bits(kernels, x):
    q = kernels.neg(x, dtype="i4")
    out = torch.empty_like(q)
    kernels.neg(kernels.neg(kernels.packed(q, "i4")), out=kernels.packed(out, "i4"))
    return kernels.either(kernels.packed(out, "i4"))


@pytest.mark.filterwarnings("ignore:.*jit.trace.* deprecated")
@pytest.mark.parametrize("tracer", [*TRACERS, "strict export", "compile"])
def test_packed_is_traced(kernels, tracer):
    kernels.register_torch()
    trace = TRACERS | {
        "strict export": lambda function, x: exported(function, x, strict=True),
        "compile": lambda f, x: torch.compile(f, fullgraph=True, dynamic=True, backend="aot_eager"),
    }
    x = torch.arange(-4.0, 4).view(2, 4)
    traced = trace[tracer](lambda x: through_4_bits(kernels, x), torch.zeros(2, 4))
    assert torch.equal(traced(x), -x)
