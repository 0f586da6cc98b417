// The source for layouts that no vector suits: short or interleaved axes, and rows of many
// segments.
//
// A block copies a box into shared memory, where elements may be taken in any order. If a row fits
// the boxes of a block or a cluster, it is read once; else each pass streams the block's boxes.
#pragma once

#include "tilewright/block/block_reduce.hpp"
#include "tilewright/kernel/boxes/chunk.hpp"
#include "tilewright/kernel/boxes/staged_box.hpp"
#include "tilewright/kernel/staged/stages.hpp"

namespace tilewright {
inline namespace TW_ABI {

// An Elementwise functor takes no index, and any of its axes may stand for rows.
template <class P, class Pol, bool Elementwise = false>
class Boxes {
 public:
  using Sizes = KernelSizes<P, Pol, Method::kBoxes>;
  using Args = ArgumentsOf<P, BoxWalk>;
  static constexpr int kRows = 1;
  static constexpr bool kSplits = !Elementwise;

  RowGroup<P> group;
  Share share;

  static TW_DEVICE void run(const Args& args) {
    const BoxWalk& walk = args.walk;
    const Division<int> seat = walk.rows_at_once.divide(platform::thread_id());
    Boxes source(args, seat);
    args.await_memory();
    const int at_once = int(walk.rows_at_once.length);
    TW_ROLLED for (int first = 0; first < walk.rows.points; first += at_once) {
      source.begin_row(first + seat.remainder, first == 0, first + at_once >= walk.rows.points);
      run_stages<P, Pol>(args, source);
    }
    // A block must outlive its peers' reads of it.
    if (source.in_cluster()) platform::await_cluster_release();
  }

  template <int S>
  TW_DEVICE void take(const typename P::Functor (&functors)[1], StateOf<P, S> (&states)[1]) {
    using Reducer = typename StageOf<P, S>::Reducer;
    constexpr u32 kReads = StageOf<P, S>::kReads;
    TW_ROLLED for (i32 box = share.part; box < i32(walk_.boxes); box += args_.split.parts) {
      enter<kReads, S == 0>(box);
      each_chunk<kReads>([&](auto width, const auto& inputs, Ascending indices, auto) {
        typename Reducer::Value values[decltype(width)::value];
        TW_UNROLL for (int e = 0; e < decltype(width)::value; ++e) values[e] =
            stage_value<S>(functors[0], inputs, 0, e, indices[e]);
        states[0] = thread_reduce<Reducer>(states[0], values, indices);
      });
    }
  }

  template <class Reducer>
  TW_DEVICE void merge(typename Reducer::State (&states)[1]) {
    using State = typename Reducer::State;
    // The block's lanes merge their own states, and then those that they fetch from the cluster.
    TW_ROLLED for (int round = 0;; ++round) {
      if (share.threads_n > 1) states[0] = merge_lanes<Reducer>(states[0]);
      if (round == 1 || !in_cluster()) return;
      const int stage_bytes = round_up(+Traits<P>::kStateBytes, 8) * walk_.rows.points;
      State* own = reinterpret_cast<State*>(platform::shared_memory() + walk_.peer_states +
                                            merged_ * stage_bytes) +
                   column_;
      if (share.n == 0) *own = states[0];
      platform::cluster_barrier();
      states[0] = Reducer::identity();
      TW_ROLLED for (int rank = share.n; rank < args_.split.parts && share.n < share.threads_n;
                     rank += share.threads_n) {
        states[0] = Reducer::merge(states[0], *platform::cluster_peer(own, rank));
      }
      if (++merged_ == Traits<P>::kStages) platform::cluster_release();
    }
  }

  TW_DEVICE void write(const typename P::Functor (&functors)[1]) {
    TW_ROLLED for (i32 box = share.part; box < i32(walk_.boxes); box += args_.split.parts) {
      // From the end backwards, since what the pass before read last is still in the cache.
      enter<Traits<P>::kLastReads, Traits<P>::kStages == 0>(
          resident() ? box : i32(walk_.boxes) - 1 - box);
      each_chunk<Traits<P>::kLastReads>([&](auto width, const auto& inputs,
                                            [[maybe_unused]] Ascending indices, auto place_of) {
        pack_results<typename P::Outputs, decltype(width)::value>(
            [&](int e) {
              if constexpr (Elementwise) {
                return inputs.apply(0, e, functors[0]);
              } else {
                return output_values(functors[0], inputs, 0, e, indices[e]);
              }
            },
            [&](auto at, const auto& vector) { place_of(Traits<P>::kInputs + at).store(vector); });
      });
      if (is_last_row_) staged_.store(args_);
    }
  }

 private:
  static constexpr int W = Sizes::kVector, kStaged = StagedBox<P>::kStaged;

  TW_DEVICE Boxes(const Args& args, Division<int> seat)
      : args_(args), walk_(args.walk), column_(seat.remainder) {
    const Division<i32> block = args.split.blocks.divide(i32(args.block()));
    rows_.locate(args, walk_.kept_boxes, block.quotient);
    share = {0, block.remainder, seat.quotient, int(walk_.lanes_along.length) * walk_.lanes_across};
  }

  TW_DEVICE bool resident() const { return Elementwise || walk_.resident; }
  TW_DEVICE bool in_cluster() const {
    return platform::kHasClusters && Traits<P>::kStages > 0 && !Traits<P>::kIsReduction &&
           resident() && args_.split.parts > 1;
  }

  // A block turns to further rows only if it is resident and they have one lane each.
  TW_DEVICE void begin_row(int row, bool is_first, bool is_last) {
    BoxPoint point;
    const bool exists = walk_.rows.locate(row, rows_.last, point) & (share.n < share.threads_n);
    TW_UNROLL for (int i = 0; i < Traits<P>::kOperands; ++i) {
      const i32 offset = point.dot(args_.operand[i].row_strides);
      if (i < kStaged) row_bytes_[i] = offset;
      group.rows.at[0].offset[i] = rows_.place.offset[i] + offset;
    }
    group.rows.count[0] = exists;
    group.leads = exists && share.n == 0 && (Pol::kAtomic || share.part == 0);
    share.row = rows_.place.index + point.dot(walk_.row_numbers);
    is_first_row_ = is_first;
    is_last_row_ = is_last;
  }

  // Makes box number `number` of the row the one in shared memory. A resident block loads all that
  // it will need in its first pass.
  template <u32 Reads, bool FirstPass>
  TW_DEVICE void enter(i32 number) {
    if (resident() && !(FirstPass && is_first_row_)) return;
    if (!resident()) platform::barrier();
    staged_.box = rows_;
    staged_.box.place.index = 0;
    staged_.box.locate(args_, walk_.reduced_boxes, number);
    constexpr u32 kAll =
        Traits<P>::template kReadBefore<Traits<P>::kStages> | Traits<P>::kLastReads;
    staged_.template load<FirstPass ? kAll : Reads>(args_, resident() ? kAll : Reads);
  }

  // body(At<width>, inputs, indices, place_of) for each of this lane's chunks of its row.
  template <u32 Reads, class Body>
  TW_DEVICE void each_chunk(Body body) const {
    if (group.rows.count[0] == 0) return;
    const int last = staged_.box.last, length = walk_.loops[0].length_in(last);
    const Division<int> lane = walk_.lanes_along.divide(share.n);
    const int lanes = int(walk_.lanes_along.length), step = walk_.interleaved ? lanes : 1;

    TW_ROLLED for (int outer = 0; outer < walk_.loops[2].length_in(last); ++outer) {
      TW_ROLLED for (int segment = lane.quotient; segment < walk_.loops[1].length_in(last);
                     segment += walk_.lanes_across) {
        int n = walk_.interleaved ? lane.remainder : lane.remainder * W;
        const auto chunk = [&](auto width) {
          const BoxPoint point{{n, segment, outer}};
          const auto place_of = [&](int i) {
            const BoxWalk::Operand& operand = args_.operand[i];
            const int byte = staged_.corner[i] + row_bytes_[i] + point.dot(operand.loop_strides);
            return ChunkPlace{platform::shared_memory() + byte, operand.loop_strides[0] * step,
                              operand.alignment};
          };
          Chunk<typename P::Inputs, decltype(width)::value> inputs;
          inputs.template load<Reads>(place_of);
          const i64 index = staged_.box.place.index + point.dot(walk_.index_strides);
          body(width, inputs, Ascending{index, walk_.index_strides[0] * step}, place_of);
        };
        TW_ROLLED for (; n + (W - 1) * step < length; n += lanes * W) chunk(At<W>{});
        if (n < length) take_rest<W / 2>(n, step, length, chunk);
      }
    }
  }

  // What is left is less than a chunk: a half, a quarter, and so on.
  template <int Width, class TakeChunk>
  static TW_DEVICE void take_rest(int& n, int step, int length, TakeChunk chunk) {
    if (n + (Width - 1) * step < length) {
      chunk(At<Width>{});
      n += Width * step;
    }
    if constexpr (Width > 1) take_rest<Width / 2>(n, step, length, chunk);
  }

  // The states form a table with a column for each row, and a line for each lane or wave.
  template <class Reducer>
  TW_DEVICE typename Reducer::State merge_lanes(typename Reducer::State state) const {
    auto* table = reinterpret_cast<typename Reducer::State*>(platform::shared_memory());
    const int rows = walk_.rows.points, thread = platform::thread_id();
    int line = share.n, depth = share.threads_n;
    if (walk_.in_waves) {
      state = warp_reduce<Reducer>(state, platform::kWaveSize, rows);
      depth = walk_.threads / platform::kWaveSize;
      line = thread % platform::kWaveSize < rows ? thread / platform::kWaveSize : depth;
    }
    if (line < depth) table[line * rows + column_] = state;
    reduce_table<Reducer>(table, depth, rows, walk_.threads);
    state = table[column_];
    platform::barrier();
    return state;
  }

  const Args& args_;
  const BoxWalk& walk_;
  const int column_;  // this thread's place among the rows that are taken at once
  BoxPlace<Traits<P>::kOperands> rows_;  // the first box of the block's rows
  StagedBox<P> staged_;
  int row_bytes_[kStaged];  // from each operand's corner to this thread's row
  bool is_first_row_, is_last_row_;
  int merged_ = 0;  // stages
};

}  // namespace TW_ABI
}  // namespace tilewright
