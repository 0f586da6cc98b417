"""Each op of examples/vision.yaml against PyTorch, and as a custom op."""

import formulas
import pytest
from module_builds import DEVICES, example_for, imported
from rounding import check

torch = imported("torch")
F = torch.nn.functional

pytestmark = pytest.mark.parametrize("device", DEVICES)
layouts = pytest.mark.parametrize("channels_last", [False, True])

WINDOWS = [(3, 2, 1, 1), (2, 2, 0, 1), (3, 1, 1, 2)]


@pytest.fixture
def vision(device):
    return example_for("vision", "vision", device)


@pytest.fixture
def normal(device):
    generator = torch.Generator().manual_seed(0)

    def made(*shape, channels_last=False):
        x = torch.randn(shape, generator=generator).to(device, torch.float16)
        return x.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else x

    return made


@layouts
@pytest.mark.parametrize("kind", ["max", "avg"])
@pytest.mark.parametrize("size", [(41,), (9, 32), (5, 6, 7)], ids=str)
def test_pools(vision, normal, size, kind, channels_last):
    x, op = normal(2, 16, *size, channels_last=channels_last), f"{kind}_pool{len(size)}d"
    for k, step, pad, gap in WINDOWS:
        exact = getattr(formulas, f"{kind}_pool")(x.double(), k, step, pad, gap)
        out = normal(*exact.shape, channels_last=channels_last)
        getattr(vision, op)(x, k=k, step=step, pad=pad, gap=gap, out=out)
        check(out, exact, torch.float16, terms=1)
    assert getattr(vision, op)(x).shape == formulas.max_pool(x.double(), *WINDOWS[0]).shape


@layouts
def test_group_norm(vision, normal, channels_last):
    w, b = normal(64), normal(64)
    for size in (), (50,), (7, 8):
        x = normal(3, 64, *size, channels_last=channels_last)
        exact = F.group_norm(x.double(), 4, w.double(), b.double())
        check(vision.group_norm(x, w, b, groups=4), exact, torch.float16, terms=1)
    check(vision.group_norm(x), F.group_norm(x.double(), 32), torch.float16, terms=1)


@layouts
def test_padding_and_windows_as_rows(vision, normal, channels_last):
    x = normal(2, 8, 9, 24, channels_last=channels_last)
    assert torch.equal(vision.img2col(x), formulas.img2col(x, *WINDOWS[0]))
    for left, right, top, bottom in (1, 1, 1, 1), (8, 0, 0, 3), (-3, 20, 2, -8):
        y = vision.pad2d(x, left=left, right=right, top=top, bottom=bottom)
        assert torch.equal(y, F.pad(x, (left, right, top, bottom)))


@pytest.mark.parametrize(("first", "second"), [(512, 64), (5, 1001), (0, 9), (3, 0)])
def test_concat(vision, normal, first, second):
    a, b = normal(3, 4, first), normal(4, second)
    assert torch.equal(vision.concat(a, b), torch.cat([a, b.expand(3, 4, second)], -1))


@layouts
def test_causal_conv(vision, normal, channels_last):
    x, w, b = normal(2, 24, 70, channels_last=channels_last), normal(24, 4), normal(24)
    exact = formulas.causal_conv(x.double(), w.double(), b.double())
    check(vision.causal_conv(x, w, b), exact, torch.float16, terms=1)


@layouts
@pytest.mark.parametrize("size", [(16, 16), (3, 41)], ids=str)
def test_bilinear(vision, normal, size, channels_last):
    x = normal(2, 8, 7, 10, channels_last=channels_last)
    exact = F.interpolate(x.double(), size, mode="bilinear")
    check(vision.bilinear(x, height=size[0], width=size[1]), exact, torch.float16, terms=1)


def test_tracers_get_the_outputs_shapes(vision, normal):
    ops = vision.register_torch()
    checks = torch.library.opcheck(ops.max_pool2d.default, (normal(2, 3, 9, 8),), {"step": 3})
    assert set(checks.values()) == {"SUCCESS"}

    def model(x, w):
        y = vision.group_norm(vision.pad2d(x, left=2), w, groups=2)
        return vision.concat(vision.avg_pool2d(y, k=2), vision.max_pool2d(y, k=2))

    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
    for shape in (2, 6, 9, 8), (3, 10, 5, 21):
        x, w = normal(*shape), normal(shape[1])
        assert torch.equal(compiled(x, w), model(x, w))
    with torch._subclasses.FakeTensorMode(), pytest.raises(ValueError, match="no multiple of 32"):
        ops.group_norm(torch.empty(2, 48, 4, dtype=torch.float16))
