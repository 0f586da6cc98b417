// Finding an index costs three times what finding a value does. So a thread that streams a row
// keeps the first of its runs that holds its best value, and looks for the index in that one alone.
#pragma once

#include "tilewright/kernel/stages/stages.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Stage S has one WithIndex reducer, and the runs come in the order of their indices.
template <class P, int S, int V>
struct BestRun {
  using Compare = typename StageOf<P, S>::Reducer::Compare;

  InputTile<P, V, 1> inputs;
  int index = -1;  // of its first element, from the runs' origin; negative: there is none
  typename Compare::State value = Compare::identity();

  template <int U, class Where>
  TW_DEVICE void offer(const typename P::Functor& functor, const InputTile<P, V, U>& runs,
                       const Where& where, i64 index_step) {
    TW_UNROLL for (int k = 0; k < U; ++k) {
      auto own = Compare::key(stage_value<S>(functor, runs, k, 0, where.index(k)));
      TW_UNROLL for (int e = 1; e < V; ++e) {
        own = Compare::take(own,
                            stage_value<S>(functor, runs, k, e, where.index(k) + e * index_step));
      }
      const bool better = Compare::beats(own, value);
      const bool wins = (where.count[k] != 0) & (better | (index < 0));
      value = wins ? own : value;
      index = wins ? where.at[k].index : index;
      inputs.template each<StageOf<P, S>::kReads>([&](auto at, auto& kept) {
        const auto& offered = get<decltype(at)::value>(runs.operands).run[k];
        TW_UNROLL for (int w = 0; w < int(sizeof offered / 4); ++w) {
          kept[0].words[w] = wins ? offered.words[w] : kept[0].words[w];
        }
      });
    }
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
