"""Scans, ranks and random numbers: the built-in ops, routing, and dropout with a norm."""

from collections.abc import Iterator

from benchmarks.speed.cases import Case, View

_BYTES = 2**27
_SEED = {"seed": View("i64", ())}
_KEPT = "torch.where(uniform(seed, x.shape) >= 0.25, x.float() / 0.75, 0)"


def _cumsum(group: str, dtype: str, shape: tuple[int, ...], axis: int) -> Case:
    name = f"cumsum_{group}_{dtype}_{'x'.join(map(str, shape))}"
    return Case(group, name, "cumsum", {"x": View(dtype, shape)}, f"x.cumsum({axis})", [axis])


def _scans() -> Iterator[Case]:
    for dtype, elements in ("f32", _BYTES // 4), ("bf16", _BYTES // 2):
        for length in 128, 512, 1000, 4096, 12289, 32768:
            yield _cumsum("rows", dtype, (elements // length, length), 1)
        for length in 64, 1000, 16384:
            yield _cumsum("columns", dtype, (length, elements // length), 0)
    yield _cumsum("whole", "f32", (2**26,), 0)


def _ranks() -> Iterator[Case]:
    def top(name: str, dtype: str, rows: int, **values: str) -> Case:
        inputs = {"x": View(dtype, (rows, 151936))}
        wanted = "tuple(t[:, :50] for t in x.sort(dim=1, descending=True, stable=True))"
        more = {"values": values, "scalars": {"k": 50}, "wanted": wanted}
        return Case("topk", name, "topk", inputs, "tuple(x.topk(50))", [1], **more)

    for dtype in "f32", "bf16":
        for rows in 1, 16, 256:
            yield top(f"top50_{dtype}_{rows}", dtype, rows)
    for name, values in {
        "rising": "torch.arange(256 * 151936).float()",
        "falling": "-torch.arange(256 * 151936).float()",
        "equal": "1",
    }.items():
        yield top(f"top50_f32_256_{name}", "f32", 256, x=values)
    for tokens in 1, 16, 256, 2048, 16384:
        ids = "x.argsort(dim=1, descending=True, stable=True)[:, :8]"
        yield Case(
            "routing",
            f"routing_{tokens}",
            "topk_softmax",
            {"x": View("bf16", (tokens, 256))},
            "((t := x.float().softmax(1).topk(8))[0], t[1].int())",
            [1],
            wanted=f"(x.softmax(1).gather(1, ids := {ids}), ids)",
        )


def _dropouts() -> Iterator[Case]:
    more = {"values": {"seed": "7"}, "scalars": {"p": 0.25}}
    for dtype in "f32", "bf16":
        inputs = {"x": View(dtype, (16384, 4096))} | _SEED
        peer = "F.dropout(x, 0.25)"
        yield Case("dropout", f"dropout_{dtype}", "dropout", inputs, peer, wanted=_KEPT, **more)
    x = View("bf16", (16384, 4096))
    norm = "(F.rms_norm(h := {}, (4096,), w, 1e-6), h)".format
    yield Case(
        "dropout",
        "dropout_add_rms_norm",
        "dropout_add_rms_norm",
        {"x": x, "r": x, "w": View("bf16", (4096,))} | _SEED,
        norm("F.dropout(x, 0.25) + r"),
        [1],
        wanted=norm(f"({_KEPT} + r).type(torch.float32).type(torch.bfloat16).double()"),
        **more,
    )


def sampling_cases() -> Iterator[Case]:
    yield from (*_scans(), *_ranks(), *_dropouts())
