// Lets one pass work out scans that run in opposite directions.
//
// A pass takes its chunks in the direction of its last running sum. A sum that runs the other way
// first gets a pass of its own, which saves a mark in shared memory for each chunk: the running
// total on entering that chunk. The main pass then starts each chunk from its mark. The
// alternative, subtracting terms from the grand total, would lose accuracy.
#pragma once

#include "tilewright/kernel/problem.hpp"
#include "tilewright/kernel/scan/walk.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Each mask has a bit for each stage.
template <class Stages>
struct Directions;

template <class... S>
struct Directions<List<S...>> {
  // Whether a pass that needs these scans starts from the row's far end.
  static TW_HOST_DEVICE constexpr bool goes_back(u32 wanted) {
    bool back = false;
    ((back = wanted & 1 && S::kSums ? S::kReverse : back, wanted /= 2), ...);
    return back;
  }

  // The sums that need marks: those that run against the pass, and those that such a sum depends
  // on.
  static TW_HOST_DEVICE constexpr u32 marked(u32 wanted, bool back) {
    u32 mask = 0, bit = 1;
    ((mask |= wanted & bit && S::kSums && S::kReverse != back ? bit | S::kScans : 0, bit *= 2),
     ...);
    return mask & detail::scan_stages(List<S...>{}, false);
  }
};

// The marks of stage S for a chunk of this block's part, one for each of the block's rows. The last
// stage never has any.
template <class P, int S>
TW_DEVICE StateOf<P, S>* marks_of(const OrderedWalk& walk, i64 chunk) {
  static_assert(S + 1 < Traits<P>::kStages);
  constexpr int kEarlier = bit_count(Traits<P>::kSums & ((1u << S) - 1));
  const int number = kEarlier * int(walk.chunks_per_part) + int(chunk);
  return reinterpret_cast<StateOf<P, S>*>(platform::shared_memory() + walk.marks_offset +
                                          number * walk.marks_pitch);
}

}  // namespace TW_ABI
}  // namespace tilewright
