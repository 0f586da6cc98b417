"""Ops of examples/ that have shapes, at 100 MB or more: windows, and twins of cases on views."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from benchmarks.speed.cases import Case, View
from benchmarks.speed.subscripts import subscript_cases


def _window(name: str, op: str, torch: str, **more: Any) -> Case:
    inputs = {key: more.pop(key) for key in [*more] if isinstance(more[key], View)}
    return Case("windows", name, f"named_{op}", inputs, torch, **more)


def _channels_last(*shape: int) -> View:
    batch, channels, *others = shape
    return View("f16", (batch, *others, channels)).permuted(
        (0, len(shape) - 1, *range(1, len(shape) - 1))
    )


def _windows() -> Iterator[Case]:
    shapes = {"1d": (64, 256, 4096), "2d": (64, 64, 112, 112), "3d": (8, 64, 32, 56, 56)}
    for rank, shape in shapes.items():
        for kind in ("max", "avg") if rank == "2d" else ("max",):
            op, torch = f"{kind}_pool{rank}", f"F.{kind}_pool{rank}(x, 3, 2, 1)"
            yield _window(op, op, torch, x=View("f16", shape))
            yield _window(f"{op}_channels_last", op, torch, x=_channels_last(*shape))
    image = View("f16", (32, 64, 128, 128))
    yield _window("pad2d", "pad2d", "F.pad(x, (1, 1, 1, 1))", x=image)
    for first, second in (512, 64), (1000, 1001):
        a, b = (View("f16", (2**25 // (first + second), n)) for n in (first, second))
        yield _window(f"concat_{first}_{second}", "concat", "torch.cat([a, b], -1)", a=a, b=b)
    yield _window(
        "causal_conv",
        "causal_conv",
        "F.silu(F.conv1d(F.pad(x, (3, 0)), w[:, None], b, groups=4096))",
        x=View("f16", (4, 4096, 2048)),
        w=View("f16", (4096, 4)),
        b=View("f16", (4096,)),
    )
    resized, size = "F.interpolate(x, (128, 128), mode='bilinear')", {"height": 128, "width": 128}
    yield _window("bilinear", "bilinear", resized, x=View("f16", (16, 256, 64, 64)), scalars=size)


def _other_windows() -> Iterator[Case]:
    """Other sizes, types and windows than those above: odd widths, few channels, long lines."""
    pools = {
        "max_2x2": ("max", View("bf16", (32, 128, 120, 160)), (2, 2, 0)),
        "max_5x5": ("max", View("f32", (48, 256, 40, 40)), (5, 1, 2)),
        "max_odd": ("max", View("f32", (128, 96, 55, 55)), (3, 2, 0)),
        "avg_rgb": ("avg", View("f32", (1, 3, 3000, 4000)), (3, 1, 1)),
    }
    cases = [
        _window(
            name,
            f"{kind}_pool2d",
            f"F.{kind}_pool2d(x, {k}, {step}, {pad})",
            x=x,
            scalars={"k": k, "step": step, "pad": pad},
        )
        for name, (kind, x, (k, step, pad)) in pools.items()
    ]
    for name, x in (
        ("small", View("f32", (512, 256, 14, 14))),
        ("rgb", View("f16", (3, 3000, 4000))),
    ):
        cases.append(_window(f"pad2d_{name}", "pad2d", "F.pad(x, (1, 1, 1, 1))", x=x))
    a, b = (View("f32", (512, n)) for n in (30001, 3))
    cases.append(_window("concat_30001_3", "concat", "torch.cat([a, b], -1)", a=a, b=b))
    resized, size = "F.interpolate(x, (96, 80), mode='bilinear')", {"height": 96, "width": 80}
    x = View("f32", (32, 48, 128, 160))
    cases.append(_window("bilinear_down", "bilinear", resized, x=x, scalars=size))
    yield from (replace(case, group="other windows") for case in cases)


def _twins() -> Iterator[Case]:
    """Each does the work of a prefill case of the set `subscripts`."""
    on_views = {
        case.op: case
        for case in reversed([*subscript_cases()])
        if case.group == "prefill" and "single" not in case.name
    }

    def twin(op: str, torch: str, **changed: View) -> Case:
        case = on_views[op]
        inputs = {name: changed.get(name, view) for name, view in case.inputs.items()}
        if "x1" in inputs:
            inputs = {"x": changed["x"]} | {
                n: x for n, x in inputs.items() if n not in ("x1", "x2")
            }
        name = f"named_{case.name}"
        return replace(
            case, group="twins", name=name, op=f"named_{op}", inputs=inputs, torch=torch, axes=None
        )

    def flat(op: str, name: str, rank: int = 1) -> View:
        view = on_views[op].inputs[name]
        return View(view.dtype, view.shape[:rank])

    yield twin("embedding", "F.embedding(id, table)", id=flat("embedding", "id"))
    tokens, heads, half = on_views["rotary"].first.shape
    yield twin(
        "rotary",
        f"torch.cat([(a := x[..., :{half}]) * (c := cos[pos, None]) - (b := x[..., {half}:]) * "
        "(s := sin[pos, None]), b * c + a * s], -1).bfloat16()",
        x=View("bf16", (tokens, heads, 2 * half)),
        pos=flat("rotary", "pos"),
    )
    each = {name: flat("moe_unpermute", name, 2) for name in ("place", "weight")}
    yield twin("moe_unpermute", "(y[place] * weight[..., None]).sum(1).bfloat16()", **each)


def named_cases() -> Iterator[Case]:
    yield from (*_windows(), *_other_windows(), *_twins())
