// What the methods whose threads step along rows share: cutting rows, and shaping blocks.
#pragma once

#include "tilewright/runtime/planners/split.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A streamed row gets more threads than this only when the rows are too few to fill the device. A
// block that holds a row in shared memory has at least this many.
inline constexpr int kRowThreads = 256;

inline constexpr Refusal kSeveralSegments =
    "it needs rows of one segment, and these reduced axes do not merge";

// Cuts each segment into runs and edges. A batch-invariant call is never peeled, since its order of
// summation must not depend on an address.
RowWalk cut_rows(const Request& request, const KernelInfo& kernel, int most_edges = highest<i32>());
i64 runs_per_part(const RowWalk& walk, int parts);
// Reduces `parts` until every part has a run, since peeling takes one run from the last part.
int usable_parts(const RowWalk& walk, int parts);

// Rounds up to a power of two within a wave, or else to whole waves.
int round_threads(const Request& request, i64 threads);
int least_lanes(const Layout& layout, const KernelInfo& kernel, i64 runs);
// Chooses how many rows of `threads_n` threads a block takes, so that it consists of whole waves.
MN shape_block(const Request& request, const KernelInfo& kernel, int threads_n);

Refusal set_rows(const Request& request, RowWalk walk, MN threads, int parts, Setup& setup);

}  // namespace TW_ABI
}  // namespace tilewright
