// random(seed, position + offset) is loaded like a subscripted tensor whose subscripts are those
// two integers, but its values are computed, not read. One call of the generator gives four
// neighbouring values.
#pragma once

#include "tilewright/core/random.hpp"
#include "tilewright/kernel/subscripts.hpp"

namespace tilewright {
inline namespace TW_ABI {

struct Draw {
  f32 value;
};

TW_HOST_DEVICE f32 widen(Draw draw) { return draw.value; }

template <class P, int I, int R, class Args, class Where, int V, int U>
TW_DEVICE u32 gather_operand(Vector<Draw, V> (&vectors)[U],
                             const Locator<P, I, R, Args, Where>& locator) {
  const Where& runs = locator.runs;
  const bool counts = V % 4 == 0 && runs.step(locator.args, I) == 1 &&
                      locator.template holds_along_runs<Position>();
  TW_UNROLL for (int k = 0; k < U; ++k) {
    vectors[k] = {};
    if (runs.count[k] == 0) continue;
    const auto [seed, first] = locator.subscripts(k, 0).at;
    // Take four values at a time only if the counter cannot wrap within the run.
    if (counts && first % 4 == 0 && first < highest<i64>() - V) {
      TW_UNROLL for (int e = 0; e + 4 <= V; e += 4) {
        const Philox four(seed, (first >> 2) + e / 4);
        TW_UNROLL for (int w = 0; w < 4; ++w) vectors[k].set(e + w,
                                                             {Philox::fraction(four.words[w])});
      }
      continue;
    }
    TW_ROLLED for (int e = 0; e < V; ++e) {
      const auto own = locator.subscripts(k, e);
      vectors[k].push({math::random(own.at[0], own.at[1])});
    }
  }
  return 0;
}

}  // namespace TW_ABI
}  // namespace tilewright
