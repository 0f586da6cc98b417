"""Ops with subscripts, on views, at 1, 8 and 64 tokens and at a prefill's size.

No two tokens pick the same row, unless a job says so, and so the floor's bytes are known.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from benchmarks.speed.cases import Case, View

_PREFILL_BYTES = 100 * 10**6
_WIDTH, _HEADS, _KV_HEADS, _HEAD, _PAGE, _TOP, _EXPERTS = 4096, 32, 8, 128, 16, 8, 64
_SIDE, _CHANNELS = 56, 64


def _case(op: str, torch: str, inputs: dict[str, View], **more: Any) -> Case:
    return Case("", op, op, inputs, torch, **more)


def _rows(tokens: int) -> int:
    return max(2 * tokens, 1024)


def _distinct(count: int, of: int) -> str:
    return f"torch.randperm({of})[:{count}]"


def _embedding(t: int) -> Case:
    inputs = {"table": View("bf16", (_rows(t), _WIDTH)), "id": View("i64", (t, 1))}
    values, picked = {"id": _distinct(t, _rows(t))}, {"table": t * _WIDTH}
    return _case("embedding", "F.embedding(id[:, 0], table)", inputs, values=values, picked=picked)


def _elements(t: int) -> Case:
    count = t * 1024
    inputs = {"table": View("f32", (2 * count,)), "id": View("i64", (count,))}
    values, picked = {"id": _distinct(count, 2 * count)}, {"table": count}
    case = _case("embedding", "table[id]", inputs, values=values, picked=picked)
    return replace(case, name="single_elements")


def _embedding_backward(t: int) -> Case:
    return _case(
        "embedding_backward",
        "dw.index_add_(0, id[:, 0], dy.float())",
        {"dy": View("bf16", (t, _WIDTH)), "id": View("i64", (t, 1))},
        into={"dw": View("f32", (_rows(t), _WIDTH))},
        values={"id": _distinct(t, _rows(t))},
        picked={"dw": t * _WIDTH},
        accumulates=True,
        out="f32",
    )


def _rotary(t: int, normalises: bool = False) -> Case:
    half = _HEAD // 2
    x1 = View("bf16", (t, _HEADS, half), (_HEADS * _HEAD, _HEAD, 1))
    table, weight = View("f32", (_rows(t), half)), View("bf16", (half,))
    inputs = {"x1": x1, "x2": replace(x1, offset=half)}
    first, second = "x1", "x2"
    if normalises:
        inputs |= {"w1": weight, "w2": weight}
        squares = "(x1.float().square() + x2.float().square()).mean(2, True)"
        first, second = f"x1 * (r := torch.rsqrt({squares} / 2 + 1e-6)) * w1", "x2 * r * w2"
    return _case(
        "qk_norm_rotary" if normalises else "rotary",
        f"(((a := {first}) * (c := cos[pos[..., 0]]) - (b := {second}) * (s := sin[pos[..., 0]]))"
        ".bfloat16(), (b * c + a * s).bfloat16())",
        inputs | {"pos": View("i64", (t, 1, 1)), "cos": table, "sin": table},
        values={"pos": _distinct(t, _rows(t))},
        picked=dict.fromkeys(("cos", "sin"), t * half),
        axes=[2] if normalises else None,
        out="bf16",
    )


def _cache_write(t: int) -> Case:
    new, scale = View("bf16", (t, _KV_HEADS, _HEAD)), View("f32", ())
    cache = View("f8e4m3", (_rows(t) // _PAGE, _PAGE, _KV_HEADS, _HEAD))
    write = "{}.index_put_(at, ({}.float() / {}).to(keys.dtype))".format
    return _case(
        "cache_write",
        f"(lambda at: ({write('keys', 'k', 'k_scale')}, {write('values', 'v', 'v_scale')}))"
        f"((slot.flatten() // {_PAGE}, slot.flatten() % {_PAGE}))",
        {"k": new, "v": new, "slot": View("i64", (t, 1, 1)), "k_scale": scale, "v_scale": scale},
        into={"keys": cache, "values": cache},
        values={"slot": _distinct(t, _rows(t)), "k_scale": "0.05", "v_scale": "0.03"},
        picked=dict.fromkeys(("keys", "values"), t * _KV_HEADS * _HEAD),
        out="f8e4m3",
    )


def _cache_gather(t: int) -> Case:
    blocks, key = _rows(t) // _PAGE, View("i32", (t, 1, 1))
    cache = View("bf16", (blocks, _PAGE, _KV_HEADS, _HEAD))
    return _case(
        "cache_gather",
        f"cache[table[seq.flatten(), (p := pos.flatten()) // {_PAGE}], p % {_PAGE}]",
        {"cache": cache, "table": View("i32", (2, blocks // 2)), "seq": key, "pos": key},
        values={"table": _distinct(blocks, blocks), "seq": "1", "pos": f"torch.arange({t})"},
        picked={"cache": t * _KV_HEADS * _HEAD, "table": -(-t // _PAGE)},
    )


def _moe_permute(t: int) -> Case:
    return _case(
        "moe_permute",
        "y.index_put_((place[..., 0],), x)",
        {"x": View("bf16", (t, 1, _WIDTH)), "place": View("i32", (t, _TOP, 1))},
        into={"y": View("bf16", (t * _TOP, _WIDTH))},
        values={"place": _distinct(t * _TOP, t * _TOP)},
    )


def _moe_unpermute(t: int) -> Case:
    each = (t, _TOP, 1)
    return _case(
        "moe_unpermute",
        "(y[place[..., 0]] * weight).sum(1).bfloat16()",
        {
            "y": View("bf16", (t * _TOP, _WIDTH)),
            "place": View("i32", each),
            "weight": View("f32", each),
        },
        values={"place": _distinct(t * _TOP, t * _TOP)},
        axes=[1],
        out="bf16",
    )


def _moe_smoothquant(t: int) -> Case:
    """The tokens go round the experts."""
    return _case(
        "moe_smoothquant",
        "(((y := x * smooth[expert[..., 0]]) / (s := y.abs().amax(2, True).clamp_min(1e-12) / 448))"
        ".to(torch.float8_e4m3fn), s)",
        {
            "x": View("bf16", (1, t, _WIDTH)),
            "smooth": View("f32", (_EXPERTS, _WIDTH)),
            "expert": View("i32", (_TOP, t, 1)),
        },
        values={"expert": f"{_distinct(_TOP * t, _TOP * t)} % {_EXPERTS}"},
        picked={"smooth": min(_TOP * t, _EXPERTS) * _WIDTH},
        axes=[2],
        out="f8e4m3",
    )


def _windows(op: str, t: int) -> Case:
    """Of 3 x 3 pixels and two apart, over `t` padded channels-last images."""
    n, image = _SIDE // 2, "x.permute(2, 3, 0, 1)"
    places = f"torch.arange(-1, {_SIDE - 1}, 2)[:, None] + torch.arange(3)"
    x = View("f16", (t, _SIDE, _SIDE, _CHANNELS)).permuted((1, 2, 0, 3))
    torch = f"F.{op}2d({image}, 3, 2, 1).permute(2, 3, 0, 1)"
    if op == "img2col":
        padded = "F.pad(x, (0, 0, 0, 0, 1, 1, 1, 1))"
        torch = f"{padded}.unfold(0, 3, 2).unfold(1, 3, 2).permute(0, 1, 4, 5, 2, 3).contiguous()"
    return _case(
        op,
        torch,
        {"x": x, "i": View("i32", (n, 1, 3, 1, 1, 1)), "j": View("i32", (1, n, 1, 3, 1, 1))},
        values={"i": places, "j": places},
        axes=None if op == "img2col" else [2, 3],
    )


_JOBS: tuple[Callable[[int], Case], ...] = (
    *(_embedding, _elements, _embedding_backward, _rotary, lambda t: _rotary(t, normalises=True)),
    *(_cache_write, _cache_gather, _moe_permute, _moe_unpermute, _moe_smoothquant),
    *(lambda t, op=op: _windows(op, t) for op in ("img2col", "max_pool", "avg_pool")),
)


def subscript_cases() -> Iterator[Case]:
    for job in _JOBS:
        prefill = 128
        while job(prefill).read < _PREFILL_BYTES:
            prefill *= 2
        for tokens in (1, 8, 64, prefill):
            case, group = job(tokens), "prefill" if tokens == prefill else "decode"
            yield replace(case, group=group, name=f"{case.name}_{tokens}")
