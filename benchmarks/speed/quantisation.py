"""The 4-bit formats, on views in which a block is the last axis."""

from collections.abc import Iterator
from typing import Any

from benchmarks.speed.cases import Case, View

_ROWS, _WIDTH = 16384, 7168


def _case(op: str, torch: str, inputs: dict[str, View], **more: Any) -> Case:
    return Case("quantisation", op, op, inputs, torch, **more)


def _blocks(dtype: str, size: int, each: int | None = None) -> View:
    return View(dtype, (_ROWS, _WIDTH // size, each or size))


def quantisation_cases() -> Iterator[Case]:
    unit = {"unit": View("f32", ())}
    power = "(x.float().abs().amax(2, True).log2().floor() - 2).clamp(min=-127)"
    yield _case(
        "mxfp4_quant",
        f"(to_f4(x.float() * (-(e := {power})).exp2()), (e + 127).to(torch.uint8))",
        {"x": _blocks("bf16", 32)},
        axes=[2],
    )
    yield _case(
        "mxfp4_dequant",
        "(from_f4(q) * (scale.view(torch.uint8) - 127.0).exp2()).bfloat16()",
        {"q": _blocks("f4e2m1", 32), "scale": _blocks("e8m0", 32, 1)},
        out="bf16",
    )
    scale = "(x.float().abs().amax(2, True) / (6 * unit)).to(torch.float8_e4m3fn)"
    yield _case(
        "nvfp4_quant",
        f"(to_f4(torch.where((s := {scale}).float() == 0, 0, x / (s.float() * unit))), s)",
        {"x": _blocks("bf16", 16)} | unit,
        axes=[2],
        values={"unit": "0.25"},
    )
    yield _case(
        "nvfp4_dequant",
        "(from_f4(q) * (scale.float() * unit)).bfloat16()",
        {"q": _blocks("f4e2m1", 16), "scale": _blocks("f8e4m3", 16, 1)} | unit,
        values={"unit": "0.25"},
        out="bf16",
    )
    yield _case(
        "int4_dequant",
        "((nibbles(q).float() - zero) * scale).half()",
        {"q": _blocks("u4", 128), "zero": _blocks("u8", 128, 1), "scale": _blocks("f16", 128, 1)},
    )
