"""The verifier finds faults that are planted in the fixed pipeline."""

import pytest

from codegen.fixed.tile import Tile
from codegen.instances.fixed import plan_for
from tests import builds
from tests.commands import library_of
from tests.fixed.random_tiles import tuning_file
from tests.tools.planted_faults import OPS
from tests.workbench import Workbench, replaced, write_if_changed

SOURCE = builds.ROOT / "codegen/cpp/tilewright"

# Each has an entry, a problem and a tile.
STAGED = (
    "softmax",
    "shape: [40, 49]",
    Tile((1, 1), (8, 16), (7, 1), (0, 1), rounds=True, staged=(0, 1)),
)
WARPS = "var", "shape: [5, 1000], axes: 1", Tile((4, 1), (128, 2), (2, 1), (0, 1), rounds=True)
CLUSTER = (
    "argmax",
    "shape: [3, 5000], axes: 1",
    Tile((4, 1), (64, 1), (2, 1), (0,), parts=3, cluster=True),
)
ROUNDS = (
    "var",
    "shape: [3, 1500], axes: 1",
    Tile((4, 1), (64, 1), (2, 1), (0,), 3, cluster=True, rounds=True),
)
WORKSPACE = "sum", "shape: [6000, 8], axes: 0", Tile((1, 4), (32, 2), (4, 1), (1, 0), parts=5)
STAYS = (
    "softmax",
    "shape: [3, 1500]",
    Tile((4, 1), (64, 1), (2, 1), (0,), staged=(0,), stays=True),
)
FLAT = "neg", "shape: 5000", Tile((4,), (64,), (2,), (0,))
SCAN = "cumsum", "shape: [5, 1000]", Tile((4, 1), (128, 1), (2, 1), (0,), rounds=True)
RECURRENCE = "scan", *SCAN[1:]
BUNDLES = (
    "window",
    "shape: [5, 62], strides: [64, 1]",
    Tile((3, 4, 1), (1, 16, 4), (1, 1, 1), (1, 2)),
)

FAULTS = {
    "a span's tail that is not copied": (
        STAGED,
        "staging.hpp",
        "lesser(span.head, span.bytes) : span.bytes)",
        "span.head : 0)",
    ),
    "staged inputs that are read too early": (
        STAGED,
        "operands.hpp",
        "platform::await_copies(); platform::barrier();",
        "platform::await_copies();",
    ),
    "tiles that all stay in the same place": (
        STAYS,
        "operands.hpp",
        "place_.step * kEach",
        "place_.step / 2 * kEach",
    ),
    "shared memory that is used again with no barrier": (
        WARPS,
        "scratch.hpp",
        "if (used_) platform::barrier();",
        "",
    ),
    "elements past the row's end that count": (
        WARPS,
        "rounds.hpp",
        "states[m] = scope.exists[n] ? next : states[m];",
        "states[m] = next;",
    ),
    "a variance that is not measured from the mean": (
        WARPS,
        "rounds.hpp",
        "math::sub(values[m][n], mean(m));",
        "math::sub(values[m][n], pivot[m]);",
    ),
    "a last row that is taken for missing": (
        STAGED,
        "distribution.hpp",
        "first[X] < room[X] ? first[X] : 0;",
        "first[X] < room[X] - 1 ? first[X] : 0;",
    ),
    "a tie that takes the higher index": (
        CLUSTER,
        "rounds.hpp",
        "for (int n = N - 1; n >= 0; --n) { const bool ties",
        "for (int n = 0; n < N; ++n) { const bool ties",
    ),
    "a cluster that does not wait": (CLUSTER, "row_merge.hpp", "platform::cluster_barrier();", ""),
    "a last step that is dropped": (
        WORKSPACE,
        "distribution.hpp",
        "part < kRowTiles % T::kParts ? kSteps",
        "part < 0 ? kSteps",
    ),
    "a short tile that is taken for whole": (
        WORKSPACE,
        "pipeline.hpp",
        "&& place_.tile_is_whole()",
        "",
    ),
    "a cluster's offer that is overwritten": (ROUNDS, "scratch.hpp", "offered_++ % 2", "0"),
    "a part that is left out": (
        WORKSPACE,
        "partials.hpp",
        "first + along < kParts)",
        "first + along < kParts - 1)",
    ),
    "a last vector that is stored whole": (
        FLAT,
        "distribution.hpp",
        "return !reaches<kLast>(kElements - 1);",
        "return !reaches<kLast>(0);",
    ),
    "a bundle that reaches past its table": (
        BUNDLES,
        "subscripted.hpp",
        "!is_whole || is_cut_run(k, kWidth)",
        "false",
    ),
    "a running sum that skips a warp": (SCAN, "row_scan.hpp", "if (group > 0)", "if (group > 1)"),
    "lanes that compose their steps in any order": (
        RECURRENCE,
        "row_scan.hpp",
        "kKeepsOrder<Reducer> && along & distance",
        "false",
    ),
}
A_FEW = ("staged inputs that are read too early", "a part that is left out")


def verify(setting, file=None, right=None, wrong=None):
    op, problem, tile = setting
    matrix = OPS + (
        f"matrix: {{ops: {op}, dtypes: f32, tiles: fixed}}\nproblems: {{op: {op}, {problem}}}\n"
    )
    after = "target_include_directories(kernels_kernels BEFORE PRIVATE copy)"
    bench = Workbench("fixed_faults", "host32", after=after)
    (instance,) = library_of(matrix).instances
    assert not plan_for(instance, "host32", tile).flaw()
    write_if_changed(bench.home / "instances.tuning.yaml", tuning_file({instance: tile}, "host32"))
    bench.generate(matrix)
    for path in (SOURCE / "kernel/fixed").iterdir():
        text = replaced(path, right, wrong) if path.name == file else path.read_text()
        write_if_changed(bench.home / "copy/tilewright/kernel/fixed" / path.name, text)
    return builds.run(
        bench.build("kernels_verify"), "--instance=dispatch", check=False, timeout=300
    )


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_still_fits_the_source(name):
    _, file, right, wrong = FAULTS[name]
    path = SOURCE / "kernel/fixed" / file
    assert replaced(path, right, wrong) != path.read_text()


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name in A_FEW else pytest.mark.faults) for name in FAULTS],
)
def test_the_verifier_finds(name):
    control = verify(FAULTS[name][0])
    assert control.returncode == 0, control.stdout
    done = verify(*FAULTS[name])
    assert done.returncode != 0
    assert "FAILED dispatch" in done.stdout
