"""What autograd and PyTorch's tracers learn of a call."""

import sys
import warnings

import pytest
from module_builds import imported, kernels_for

torch = imported("torch")
make_fx = imported("torch.fx.experimental.proxy_tensor").make_fx
forward_ad = torch.autograd.forward_ad


@pytest.fixture
def kernels():
    """As if no op had warned yet."""
    module = kernels_for()
    module.copy(torch.ones(0))
    sys.modules[f"{module.__name__}._tensors"]._warned.clear()
    torch.compiler.reset()
    return module


def compiled(kernels):
    kernels.register_torch()
    return torch.compile(lambda *x, **options: kernels.add(*x, **options), backend="aot_eager")


ADDS = {
    "module": lambda kernels: kernels.add,
    "torch.ops": lambda kernels: kernels.register_torch().add,
    "compiled": compiled,
}


def gradient_warnings(work):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        work()
    return [warning for warning in caught if "has no gradient" in str(warning.message)]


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


@pytest.mark.parametrize("way", ADDS)
@pytest.mark.parametrize("place", ["input", "out"])
def test_a_lost_gradient_warns_once(kernels, way, place):
    add, x = ADDS[way](kernels), torch.ones(3)
    w = torch.ones(3, requires_grad=True) * 2

    def call():
        return add(x, w) if place == "input" else add(x, x, out=w)

    assert not gradient_warnings(lambda: add(x, x))
    assert not gradient_warnings(torch.no_grad()(call))
    assert len(gradient_warnings(lambda: (call(), call()))) == 1


def test_each_op_warns_at_the_callers_line(kernels):
    w = torch.ones(3, requires_grad=True)
    caught = gradient_warnings(lambda: (kernels.sum(w), kernels.copy(w), kernels.sum(w)))
    assert [str(warning.message).split(":")[0] for warning in caught] == ["sum", "copy"]
    assert {warning.filename for warning in caught} == {__file__}


def test_a_lost_tangent_warns(kernels):
    x = torch.ones(3)
    with forward_ad.dual_level():
        assert not gradient_warnings(lambda: kernels.sum(x))
        assert gradient_warnings(lambda: kernels.sum(forward_ad.make_dual(x, x)))


def exported(function, x):
    module = type("Module", (torch.nn.Module,), {"forward": lambda self, x: function(x)})
    return torch.export.export(module(), (x,)).module()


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
