// Where the blocks that share a row leave their partial states in the workspace.
#pragma once

#include "tilewright/block/block_reduce.hpp"
#include "tilewright/kernel/problem.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Where a thread works in a row that is split across blocks: it is thread `n` of the `threads_n`
// that take part number `part`.
struct Share {
  i64 row;  // the number of its first row
  int part;
  int n;
  int threads_n;
  i64 row_step = 1;  // from the number of one of its rows to the next
};

// Whether the kernel is launched again to continue from a split row's partial states. A reduction
// is finished by the second pass instead.
template <class P>
inline constexpr bool kResumes = Traits<P>::kStages > 0 && !Traits<P>::kIsReduction;

// Each pass has an array of partial states, in which part p of row r has the index p * rows + r.
// Passes are numbered across all stages, and `pass` must be one that stage S makes.
template <class P, int S>
TW_DEVICE StateOf<P, S>* partials(const Split& split, int pass, i64 row, int part) {
  return reinterpret_cast<StateOf<P, S>*>(split.workspace + pass * split.stage_bytes) +
         part * split.rows + row;
}

// A bit for each output that is written with `+=`.
template <class P>
inline constexpr u32 kSummedOutputs =
    P::kAccumulates >> Traits<P>::kInputs & ((1u << Traits<P>::kOutputs) - 1);

// Where a block of summed_rows.hpp leaves its `columns` sums of output I.
template <class P, int I>
TW_DEVICE auto* block_sums(const Split& split, i64 columns, i64 block) {
  char* table =
      split.workspace + bit_count(kSummedOutputs<P> & ((1u << I) - 1)) * split.stage_bytes;
  return reinterpret_cast<Nth<I, typename P::Outputs>*>(table) + block * columns;
}

}  // namespace TW_ABI
}  // namespace tilewright
