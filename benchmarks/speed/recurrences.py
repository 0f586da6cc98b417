"""Scans other than sums, top-p over a whole vocabulary, and an update through slots."""

from collections.abc import Iterator

from benchmarks.speed.cases import Case, View

_VOCABULARY = 151936


def _scans() -> Iterator[Case]:
    for shape, axis in ((8192, 4096), 1), ((2**18, 128), 1), ((2048, 16384), 0), ((64, 2**19), 0):
        x = View("f32", shape)
        near_one = f"1 + torch.randn({shape}) / 1000"
        jobs = {
            "cumprod": ({"x": x}, f"{{x}}.cumprod({axis})", {"x": near_one}),
            "cummax": ({"x": x}, f"{{x}}.cummax({axis})[0]", {}),
            "scan": (
                {"a": x, "b": x},
                f"scan({{a}}, {{b}}, {axis})",
                {"a": f"torch.rand({shape})"},
            ),
        }
        for op, (inputs, torch, values) in jobs.items():
            for suffix, flip in ("", ""), ("_back", f".flip({axis})"):
                formula = torch.format(**{name: name + flip for name in inputs}) + flip
                name = f"{op}{suffix}_{shape[0]}x{shape[1]}"
                yield Case("scans", name, op + suffix, inputs, formula, [axis], values=values)


def _top_p(rows: int) -> Case:
    """The logits are multiples of 1/8, so that rounding does not decide which of them are kept."""
    values = {"x": f"(24 * torch.randn({rows}, {_VOCABULARY})).round() / 8"}
    inputs = {"x": View("f32", (rows, _VOCABULARY))}
    return Case("top-p", f"top_p_{rows}", "top_p", inputs, "top_p(x, 0.9)", [1], values=values)


def _update() -> Case:
    """Compare it with the case `embedding` of the set `subscripts`, which moves as many bytes."""
    slots, width = 12288, 4096
    pool = View("bf16", (2 * slots, width))
    return Case(
        "updates",
        "halve_states",
        "halve_states",
        {"pool": pool, "slot": View("i64", (slots, 1))},
        "y.index_put_((slot[:, 0],), pool[slot[:, 0]] / 2)",
        into={"y": pool},
        values={"slot": f"torch.randperm({2 * slots})[:{slots}]"},
        picked=dict.fromkeys(("pool", "y"), slots * width),
    )


def recurrence_cases() -> Iterator[Case]:
    yield from (*_scans(), *map(_top_p, (1, 16, 256)), _update())
