"""Mistakes that a kernel writer could make, each as one replacement in the kernel source."""

from dataclasses import dataclass

SUM = "{ops: sum_squares, dtypes: {in: f16, out: f32}}"
ARGMAX = "{ops: argmax, dtypes: f32}"
ADD = "{ops: add, dtypes: bf16}"
SOFTMAX = "{ops: softmax, dtypes: f32}"
VARIANCE = "{ops: var, dtypes: f32}"
GATHER = "{ops: gather, dtypes: {in: {t: f16, i: i64}}}"
SCATTER = "{ops: scatter, dtypes: {in: {t: f16, i: i64}}}"
CUMSUM = "{ops: cumsum, dtypes: f32}"
TOPK = "{ops: topk, dtypes: f32}"
DROPOUT = "{ops: dropout, dtypes: {in: {x: f16, seed: i64}}}"
PACK = "{ops: copy, dtypes: {in: f32, out: f4e2m1}}"
SHIFT = "{ops: shift, dtypes: i32}"
SUMMING = "{ops: summing, dtypes: f32}"
SCAN = "{ops: scan, dtypes: i32}"
BEFORE = "{ops: before, dtypes: f32}"
CUT = "{ops: cut, dtypes: f32}"
UPDATE = "{ops: update, dtypes: {in: {t: f32, i: i64}}}"
WINDOW = "{ops: window, dtypes: f32}"
# Those that are not built in.
OPS = """
ops:
  gather: {inputs: [t, i], fill: {t: 5}, outputs: {y: "t[i]"}}
  scatter: {inputs: [t, i], outputs: {"y[i]": t}}
  summing: {inputs: [x], outputs: {y: "x - max(x)", "total[0] +=": x}}
  before: {inputs: [x], outputs: {y: "cummax(x, exclusive=True)"}}
  cut: {inputs: [x], outputs: {y: "threshold(x, 1, count // 2 + 1)"}}
  update: {inputs: [t, i], unique: [i], outputs: {"y[i]": "t[i] + 1"}}
  window:
    inputs: [x]
    shapes: {x: "N [W]", y: "N J"}
    lengths: {J: "len(W)", B: 3}
    axis: B
    fill: {x: -inf}
    outputs: {y: "max(x[J + B - 1])"}
  shift: {inputs: [a, n], outputs: {y: "a << n"}}
"""
_IN_BOUNDS = "Bits(at[n]) < Bits(table.length[n])"


@dataclass(frozen=True)
class Fault:
    entry: str  # of the matrix whose verification must fail
    file: str
    right: str
    wrong: str
    target: str = "host32"


FAULTS = {
    "a dropped tail element": Fault(
        SUM,
        "kernel/along/streamed_rows.hpp",
        "edge < this->edges;",
        "edge < this->edges - 1;",
    ),
    "a missing barrier": Fault(
        SUM,
        "block/block_reduce.hpp",
        "shared[warp_n] = state; platform::barrier();",
        "shared[warp_n] = state;",
    ),
    "partials squared twice": Fault(
        SUM,
        "kernel/stages/second_pass.hpp",
        "Reducer::merge(state, other)",
        "Reducer::merge(state, math::mul(other, other))",
    ),
    "accumulation in f16": Fault(
        SUM,
        "core/reducers.hpp",
        "return math::add(low, high);",
        "return round_to<f16>(math::add(low, high));",
    ),
    "a 32-lane assumption": Fault(
        SUM,
        "block/warp_reduce.hpp",
        "distance < platform::kWaveSize;",
        "distance < 32;",
        "host64",
    ),
    "a table of odd depth that loses a row": Fault(
        SUM,
        "block/block_reduce.hpp",
        "i < (depth - kept) * width;",
        "i < (depth - kept - depth % 2) * width;",
    ),
    "an output read although beta is 0": Fault(
        SUM,
        "kernel/stages/stages.hpp",
        "if (args.blend.beta != 0)",
        "if (true)",
    ),
    "partials written past the workspace": Fault(
        SUM,
        "kernel/stages/partials.hpp",
        "part * split.rows + row;",
        "part * split.rows + row + 4;",
    ),
    "a wrong identity": Fault(
        ARGMAX,
        "core/reducers.hpp",
        "Largest ? lowest<Range>() : highest<Range>()",
        "Largest ? Range(0) : highest<Range>()",
    ),
    "a tie that takes the higher index": Fault(
        ARGMAX,
        "core/reducers.hpp",
        "(b.index < a.index)",
        "(b.index > a.index)",
    ),
    "a NaN that loses a comparison": Fault(
        ARGMAX,
        "core/reducers.hpp",
        "return !no_better & (decides == decides);",
        "return !no_better & (decides == decides) & (rival == rival);",
    ),
    "a write one past the end": Fault(
        ADD,
        "block/tile_io.hpp",
        "if (e < count) store_element",
        "if (e <= count) store_element",
    ),
    "a misaligned vector store": Fault(
        ADD,
        "block/tile_io.hpp",
        "misalignment<Vector<T, V>::kAccess>(to) == 0",
        "misalignment<4>(to) == 0",
    ),
    "an output stride taken for 1": Fault(
        ADD,
        "block/tile_io.hpp",
        "count == V && (V == 1 || step == 1)",
        "count == V",
    ),
    "truncation in place of rounding": Fault(
        ADD,
        "core/codecs.hpp",
        "(bits + to_even) >> C::kDropped",
        "bits >> C::kDropped",
    ),
    "shared memory read before its copy has arrived": Fault(
        ADD,
        "kernel/boxes/permute.hpp",
        "platform::await_copies();",
        "",
    ),
    "a sum that is not rescaled when the maximum grows": Fault(
        SOFTMAX,
        "core/exp_sum.hpp",
        "math::mul(state.sum, exp_of_gap(math::sub(state.max, shift)))",
        "state.sum",
    ),
    "a missing barrier between the blocks of a cluster": Fault(
        SOFTMAX,
        "kernel/along/streamed_rows.hpp",
        "*own = states[0]; platform::cluster_barrier();",
        "*own = states[0]; platform::barrier();",
    ),
    "a box read before its copy has arrived": Fault(
        SUM,
        "kernel/boxes/staged_box.hpp",
        "platform::await_copies();",
        "",
    ),
    "a last box taken for a whole one": Fault(
        ADD,
        "kernel/boxes/walk.hpp",
        "last & cut_bit ? last_length : length",
        "last & cut_bit & 0 ? last_length : length",
    ),
    "a folded row whose slots share an index": Fault(
        ARGMAX,
        "kernel/boxes/boxes.hpp",
        "Ascending{index + slot,",
        "Ascending{index + slot * 0,",
    ),
    "a slot past the last row": Fault(
        SOFTMAX,
        "kernel/boxes/boxes.hpp",
        "e * walk_.slot_gap < slot_room_ ? e : 0",
        "e * walk_.slot_gap <= slot_room_ ? e : 0",
    ),
    "a group that keeps its first channel's state": Fault(
        SOFTMAX,
        "kernel/stages/second_pass.hpp",
        "own_share<Reducer>(split.parts * channels,",
        "own_share<Reducer>(split.parts,",
    ),
    "a variance that forgets the distance between two means": Fault(
        VARIANCE,
        "core/moments.hpp",
        "add(add(low.squares, high.squares), between)",
        "add(low.squares, high.squares)",
    ),
    "a piece stored past the end of its span": Fault(
        ADD, "block/staging.hpp", "at + kBytes > unit.last", "at >= unit.last"
    ),
    "a subscript just past the end": Fault(
        GATHER, "kernel/subscripts.hpp", _IN_BOUNDS, "u64(at[n]) <= u64(table.length[n])"
    ),
    "a negative subscript": Fault(
        SCATTER, "kernel/subscripts.hpp", _IN_BOUNDS, "at[n] < table.length[n]"
    ),
    "a subscript checked in 32 bits": Fault(
        GATHER, "kernel/subscripts.hpp", _IN_BOUNDS, "u32(at[n]) < u32(table.length[n])"
    ),
    "a run outside its table that is stored": Fault(
        SCATTER, "kernel/subscripts.hpp", "if (!pick.inside) return;", ""
    ),
    "an element outside its table that is stored": Fault(
        SCATTER, "kernel/subscripts.hpp", "if (!pick.inside) continue;", ""
    ),
    "a run outside its table that is not filled": Fault(
        GATHER, "kernel/subscripts.hpp", "outside |= u32(!pick.inside) << k;", ""
    ),
    "a window that reaches into the next row": Fault(
        WINDOW, "kernel/subscripts.hpp", _IN_BOUNDS, "at[n] >= 0 && at[n] <= table.length[n]"
    ),
    "a cluster's total that is read too early": Fault(
        CUT,
        "kernel/along/streamed_rows.hpp",
        "*total = states[0]; platform::barrier();",
        "*total = states[0];",
    ),
    "a short run of planes that loses its last": Fault(
        WINDOW, "kernel/map/plane_tile.hpp", "if (e < count)", "if (e + 1 < count)"
    ),
    "a chunk that forgets those before it": Fault(
        CUMSUM,
        "kernel/scan/along_rows.hpp",
        "Reducer::merge(carry[0], warps.total)",
        "warps.total",
    ),
    "a part of a cumsum that counts itself": Fault(
        CUMSUM, "kernel/stages/stages.hpp", "kSums ? share.part", "kSums ? share.part + 1"
    ),
    "a scan whose memory is used again too soon": Fault(
        CUMSUM, "block/block_scan.hpp", "platform::barrier(); return found;", "return found;"
    ),
    "a column that counts its own steps twice": Fault(
        CUMSUM, "kernel/scan/across_rows.hpp", "(share.n - 1) * width()", "share.n * width()"
    ),
    "steps of a recurrence that are composed backwards": Fault(
        SCAN,
        "kernel/scan/along_rows.hpp",
        "Reducer::merge(values[k][e - 1], values[k][e])",
        "Reducer::merge(values[k][e], values[k][e - 1])",
    ),
    "a part of a recurrence whose steps count twice": Fault(
        SCAN,
        "kernel/scan/passes.hpp",
        "if (this->share.n == 0) states[r] =",
        "if (this->share.n < 2) states[r] =",
    ),
    "a scan that starts from 0 and not from its identity": Fault(
        BEFORE,
        "kernel/stages/stages.hpp",
        "start = StageOf<P, S>::Reducer::identity()",
        "start = {}",
    ),
    "an exclusive scan that counts the element": Fault(
        BEFORE, "kernel/problem.hpp", "previous = inclusive;", "total = previous = inclusive;"
    ),
    "a threshold that needs more than its total": Fault(
        CUT, "core/threshold.hpp", "convert<Total>(sum) >= total", "convert<Total>(sum) > total"
    ),
    "a threshold that lacks its last pass": Fault(
        CUT, "core/threshold.hpp", "digit << shift();", "shift() == 0 ? 0 : digit << shift();"
    ),
    "an update in place that is made twice": Fault(
        UPDATE,
        "kernel/map/lines.hpp",
        "line.remainder + k * lanes < walk.runs ? V : 0;",
        "line.remainder + k * lanes < walk.runs ? V : 0; "
        "static bool again; if (!again) again = true, run(args), again = false;",
    ),
    "a tie in rank that takes the higher index": Fault(
        TOPK,
        "block/top_list.hpp",
        "a.earliness) > (u64(b.order) << 32 | b.earliness)",
        "~a.earliness) > (u64(b.order) << 32 | ~b.earliness)",
    ),
    "a thread that offers only its best": Fault(
        TOPK, "block/top_list.hpp", "offers ? open & ~(1u << place) : 0", "0"
    ),
    "random numbers shared from an unaligned counter": Fault(
        DROPOUT, "kernel/draws.hpp", "first % 4 == 0", "true"
    ),
    "a seed taken once for a run along which it changes": Fault(
        DROPOUT, "kernel/draws.hpp", "locator.template holds_along_runs<Position>()", "true"
    ),
    "half a byte stored as a whole one": Fault(
        "{ops: max, dtypes: {in: f32, out: i4}}", "block/cursor_io.hpp", "15u << to.shift()", "255u"
    ),
    "a 4-bit float that does not saturate": Fault(
        PACK, "core/codecs.hpp", "0x1p23f + 7", "0x1p23f + 9"
    ),
    "a pile that is sifted out although it holds a winner": Fault(
        TOPK,
        "kernel/scan/passes.hpp",
        "at.quotient >= piles.size()",
        "at.quotient >= piles.size() - 1",
    ),
    "a pile that takes in what lies past the row": Fault(
        TOPK, "kernel/scan/passes.hpp", "if (where.count[k] == V) {", "if (true) {"
    ),
    "a line whose last runs are not there": Fault(
        GATHER,
        "kernel/map/lines.hpp",
        "k * lanes < walk.runs",
        "k * lanes <= walk.runs",
    ),
    "a line that is reduced twice": Fault(
        SUM, "kernel/across/lines.hpp", "k < left ? group", "k <= left ? group"
    ),
    "a part of several segments that starts at the row's first": Fault(
        SOFTMAX,
        "kernel/along/row_slice.hpp",
        "share.part * args_.walk.runs_per_split + next",
        "next",
    ),
    "a block whose sums are left out": Fault(
        SUMMING,
        "kernel/stages/second_pass.hpp",
        "own_share<Add<T>>(args_.split.parts,",
        "own_share<Add<T>>(args_.split.parts - 1,",
    ),
    "a shift by the width that wraps round": Fault(
        SHIFT,
        "core/arithmetic.hpp",
        "Bits(count) < 8 * sizeof(T) ?",
        "Bits(count) <= 8 * sizeof(T) ?",
    ),
}
# Those that every run of the tests plants.
A_FEW = (
    "a dropped tail element",
    "a missing barrier",
    "partials squared twice",
    "a subscript just past the end",
)
