// For rows that are split across blocks that form no cluster: where the blocks' partial states lie
// in the workspace, and the small kernel that merges them.
#pragma once

#include "tilewright/kernel/fixed/row_functors.hpp"
#include "tilewright/kernel/fixed/row_merge.hpp"

namespace tilewright {
inline namespace TW_ABI {

// The workspace holds an array state[part][row] for each stage. For a rowwise op, the merge leaves
// each row's complete state in part 0, where later launches read it.
template <class P, class D>
struct Partials {
  static constexpr i64 kBytesPerRow = i64(D::Tile::kParts) * round_up(Traits<P>::kStateBytes, 8);

  template <int S>
  static TW_DEVICE StateOf<P, S>& at(const FixedHeader& args, int part, i64 row) {
    const i64 rows = args.length * D::kFixedRows;
    auto* table = reinterpret_cast<StateOf<P, S>*>(args.workspace + S * kBytesPerRow * rows);
    return table[part * rows + row];
  }
};

// A tile of one thread with one element, whose block number is therefore a row number. It lets
// MergePartials use the pipeline's code to load a row's inputs and store its outputs.
template <class Layout, class Axes = CountTo<sizeof Layout::kAxes / sizeof(FixedAxis)>>
struct SingleElement;
template <class Layout, int... A>
struct SingleElement<Layout, Sequence<A...>> : FixedTile {
  static constexpr AxisSplit kSplits[sizeof...(A)] = {{1 + 0 * A, 1, 1, 1}...};
  static constexpr OperandAccess kAccesses[kMaxOperands] = {};
};

// Merges the parts of stage S. After the last stage it also writes the outputs that have one value
// a row.
template <class P, class D, int S>
class MergePartials {
  using Reducer = typename StageOf<P, S>::Reducer;
  using Single = Distribution<typename D::Layout, SingleElement<typename D::Layout>>;
  static constexpr int kParts = D::Tile::kParts;
  // A thread has about this many loads in flight.
  static constexpr int kBatch = 4;

 public:
  static constexpr int kThreads = 256;
  // The threads that share the parts of one row.
  static constexpr int kAlong = lesser(ceil_pow2(ceil_div(kParts, kBatch)), +kThreads);
  static constexpr int kBlockRows = kThreads / kAlong;

 private:
  using Merge = RowMerge<kThreads, kAlong, kBlockRows, kAlong, 1>;

 public:
  static constexpr int kSharedBytes = Merge::kTableStates * sizeof(StateOf<P, S>);

  static TW_DEVICE void run(const FixedArguments<P>& args) {
    const int across = int(u32(platform::thread_id()) % kBlockRows);
    const int along = int(u32(platform::thread_id()) / kBlockRows);
    const i64 row = i64(platform::block_id()) * kBlockRows + across;
    const bool exists = row < args.length * D::kFixedRows;
    platform::await_previous();

    StateOf<P, S> state[1] = {Reducer::identity()};
    TW_UNROLL for (int first = 0; first < kParts; first += kAlong) {
      if (exists && first + along < kParts)
        state[0] =
            Reducer::merge(state[0], Partials<P, D>::template at<S>(args, first + along, row));
    }
    Scratch scratch;
    Merge(along, across, scratch).template merge<Reducer>(state);
    if (!exists || along != 0) return;
    if (!Traits<P>::kIsReduction) Partials<P, D>::template at<S>(args, 0, row) = state[0];
    if constexpr (S + 1 == Traits<P>::kStages && P::RowOutputs::kSize > 0) {
      const typename Single::Place place(u32(row), 0, args.length);
      typename Operands<P, Single>::Fragments fragments = {};
      typename P::Functor functor{};
      Operands<P, Single> operands(args, place, scratch, fragments);
      RowFunctors<P, Single> functors(args, place, operands, &functor);
      operands.template load<RowFunctors<P, Single>::kInputMask>();
      functors.start();
      for_each<S>([&](auto earlier) {
        constexpr int s = decltype(earlier)::value;
        functors.template finish<s>({Partials<P, D>::template at<s>(args, 0, row)});
      });
      functors.template finish<S>(state);
      functors.write_outputs();
    }
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
