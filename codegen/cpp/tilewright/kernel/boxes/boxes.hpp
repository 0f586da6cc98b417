// A Source, as in stages/stages.hpp, for layouts that vector accesses do not suit: short or
// interleaved axes, and rows of many segments. walk.hpp explains the terms.
//
// A block copies a box into shared memory, where elements may be taken in any order. If a row fits
// the boxes of a block or a cluster, it is read once; else each pass streams the block's boxes.
#pragma once

#include "tilewright/block/block_reduce.hpp"
#include "tilewright/kernel/boxes/patch.hpp"
#include "tilewright/kernel/boxes/staged_box.hpp"
#include "tilewright/kernel/stages/stages.hpp"

namespace tilewright {
inline namespace TW_ABI {

// With Elementwise the functor takes no index, and the planner may treat any axes as the rows.
template <class P, class Pol, bool Elementwise = false>
class Boxes {
 public:
  using Sizes = KernelSizes<P, Pol, Method::kBoxes>;
  using Args = ArgumentsOf<P, BoxWalk>;
  static constexpr int kRows = Sizes::kVector;
  static constexpr bool kSplits = !Elementwise;

  RowGroup<P> group;
  Share share;

  static TW_DEVICE void run(const Args& args) {
    const BoxWalk& walk = args.walk;
    const Division<int> seat = walk.groups_at_once.divide(platform::thread_id());
    Boxes source(args, seat);
    args.await_memory();
    TW_ROLLED for (int turn = 0;; source.next_turn()) {
      source.begin_turn(turn == 0, turn + 1 == walk.turn_count);
      run_stages<P, Pol>(args, source);
      if (++turn == walk.turn_count) break;
    }
    // A block must not exit while others of its cluster may still read its shared memory.
    if (source.in_cluster()) platform::await_cluster_release();
  }

  template <int S>
  TW_DEVICE void take(const typename P::Functor (&functors)[kRows],
                      StateOf<P, S> (&states)[kRows]) {
    using Reducer = typename StageOf<P, S>::Reducer;
    constexpr u32 kReads = StageOf<P, S>::kReads;
    TW_ROLLED for (i32 box = share.part; box < walk_.boxes; box += args_.split.parts) {
      enter<kReads, S == 0>(box);
      each_patch<kReads, false>([&](auto inputs, auto indices_of, auto) {
        TW_UNROLL for (int e = 0; e < W; ++e) {
          typename Reducer::Value values[inputs.kSteps];
          TW_UNROLL for (int k = 0; k < inputs.kSteps; ++k) values[k] =
              stage_value<S>(functors[e], inputs, k, e, indices_of(e)[k]);
          states[e] = thread_reduce<Reducer>(states[e], values, indices_of(e));
        }
      });
    }
    if (!walk_.folded) return;
    TW_UNROLL for (int e = 1; e < W; ++e) states[0] = Reducer::merge(states[0], states[e]);
  }

  // Merges through a table in shared memory, which has a column for each row. The first round has
  // an entry in each column for every lane of the group, and the second for every block of the
  // cluster.
  template <class Reducer>
  TW_DEVICE void merge(typename Reducer::State (&states)[kRows]) {
    using State = typename Reducer::State;
    if (share.threads_n > 1 || in_cluster()) {
      const int slots = walk_.folded ? 1 : W, groups = walk_.groups_at_once.length,
                width = slots * groups;
      State* table = reinterpret_cast<State*>(platform::shared_memory());
      const auto each_slot = [&](auto body) {
        TW_UNROLL for (int e = 0; e < W; ++e) {
          if (e < slots && share.n < share.threads_n) body(e, e * groups + column_);
        }
      };
      platform::barrier();  // the table may lie where the box was, or the last stage's table
      each_slot([&](int e, int column) { table[share.n * width + column] = states[e]; });
      TW_ROLLED for (int round = 0;; ++round) {
        reduce_table<Reducer>(table, round == 0 ? share.threads_n : args_.split.parts, width,
                              walk_.threads);
        if (round == 1 || !in_cluster()) break;
        State* shown = reinterpret_cast<State*>(platform::shared_memory() + walk_.peer_states +
                                                merged_ * width * kShownBytes);
        if (share.n == 0) each_slot([&](int, int column) { shown[column] = table[column]; });
        platform::cluster_barrier();
        TW_ROLLED for (int rank = share.n; rank < args_.split.parts; rank += share.threads_n) {
          const State* peer = platform::cluster_peer(shown, rank);
          each_slot([&](int, int column) { table[rank * width + column] = peer[column]; });
        }
        if (++merged_ == Traits<P>::kPasses) platform::cluster_release();
      }
      each_slot([&](int e, int column) { states[e] = table[column]; });
    }
    if (!walk_.folded) return;
    TW_UNROLL for (int e = 1; e < W; ++e) states[e] = states[0];
  }

  TW_DEVICE void write(const typename P::Functor (&functors)[kRows]) {
    TW_ROLLED for (i32 box = share.part; box < walk_.boxes; box += args_.split.parts) {
      // From the end backwards, since what the pass before read last is still in the cache.
      enter<Traits<P>::kLastReads, Traits<P>::kStages == 0>(resident() ? box
                                                                       : walk_.boxes - 1 - box);
      each_patch<Traits<P>::kLastReads, true>(
          [&](auto inputs, [[maybe_unused]] auto indices_of, auto place_of) {
            inputs.template store<typename P::Outputs>(
                [&](int k, int e) {
                  if constexpr (Elementwise) {
                    return inputs.apply(k, e, functors[0]);
                  } else {
                    return output_values(functors[e], inputs, k, e, indices_of(e)[k]);
                  }
                },
                place_of);
          });
      if (is_last_turn_ && walk_.stages_outputs) staged_.store(args_);
    }
  }

 private:
  static constexpr int W = kRows, kStaged = StagedBox<P>::kStaged;
  static constexpr int kShownBytes = round_up(+Traits<P>::kStateBytes, 8);

  TW_DEVICE Boxes(const Args& args, Division<int> seat)
      : args_(args), walk_(args.walk), column_(seat.remainder) {
    const Division<i32> block = args.split.blocks.divide(i32(args.block()));
    rows_.locate(args, walk_.kept_boxes, block.quotient);
    BoxPoint point;
    const int lanes = walk_.lanes_along * walk_.lanes_across;
    const bool exists = walk_.groups.locate(column_, rows_.last, point) & (seat.quotient < lanes);
    // Row numbers are used only when rows are split. Rows are then few, so 32 bits are enough.
    share = {u32(rows_.place.index) + point.dot(walk_.row_numbers), block.remainder, seat.quotient,
             lanes, walk_.folded ? 0 : args.axis[kInnerM].index_stride};
    lane_ = walk_.first_lanes.divide(share.n);
    if (walk_.across_first) lane_ = {lane_.remainder, lane_.quotient};
    slot_room_ = walk_.slots.room(point, rows_.last);
    turn_room_ = exists ? walk_.turns.room(point, rows_.last) : 0;
    TW_UNROLL for (int i = 0; i < Traits<P>::kOperands; ++i) {
      const i32 offset = point.dot(args.operand[i].row_strides);
      if (i < kStaged) group_bytes_[i] = offset;
      group.rows.at[0].offset[i] = rows_.place.offset[i] + offset;
    }
  }

  TW_DEVICE bool resident() const { return Elementwise || walk_.resident; }
  TW_DEVICE bool in_cluster() const {
    return platform::kHasClusters && kResumes<P> && resident() && args_.split.parts > 1;
  }

  TW_DEVICE void begin_turn(bool is_first, bool is_last) {
    int count = 1;
    TW_UNROLL for (int e = 1; e < W; ++e) {
      slot_rows_[e] = e * walk_.slot_gap < slot_room_ ? e : 0;
      count = greater(count, slot_rows_[e] + 1);
    }
    group.rows.count[0] = turn_room_ <= 0 ? 0 : walk_.folded ? 1 : count;
    group.leads = turn_room_ > 0 && share.n == 0 && (Pol::kAtomic || share.part == 0);
    is_first_turn_ = is_first;
    is_last_turn_ = is_last;
  }

  // A thread has further turns only if the box is resident and each group has a single lane.
  TW_DEVICE void next_turn() {
    turn_room_ -= walk_.turn_gap;
    slot_room_ -= walk_.turn_slots;
    TW_UNROLL for (int i = 0; i < Traits<P>::kOperands; ++i) {
      if (i < kStaged) group_bytes_[i] += args_.operand[i].turn_stride;
      group.rows.at[0].offset[i] += args_.operand[i].turn_stride;
    }
  }

  // Brings box number `number` of the rows into shared memory. A resident box is loaded only once,
  // with the inputs of all passes.
  template <u32 Reads, bool FirstPass>
  TW_DEVICE void enter(i32 number) {
    if (resident() && !(FirstPass && is_first_turn_)) return;
    if (!resident()) platform::barrier();
    staged_.box = rows_;
    staged_.box.place.index = 0;
    if constexpr (!Elementwise) staged_.box.locate(args_, walk_.reduced_boxes, number);
    constexpr u32 kAll =
        Traits<P>::template kReadBefore<Traits<P>::kStages> | Traits<P>::kLastReads;
    staged_.template load<FirstPass ? kAll : Reads>(args_, resident() ? kAll : Reads);
  }

  // Calls body(inputs, indices_of, place_of) for each patch that this lane has of its group.
  template <u32 Reads, bool Writes, class Body>
  TW_DEVICE void each_patch(Body body) const {
    constexpr int U = Sizes::template kSteps<Reads>;
    if (group.rows.count[0] == 0) return;
    const int last = staged_.box.last, length = walk_.loops[0].length_in(last);
    const int step = walk_.lane_step,
              first = walk_.lanes_interleave ? lane_.remainder : lane_.remainder * U;
    const int segments = walk_.loops[1].length_in(last);

    TW_ROLLED for (BoxPoint point{{first, lane_.quotient, 0}}; point.at[1] < segments;) {
      u32 at[kStaged];
      TW_UNROLL for (int i = 0; i < kStaged; ++i) at[i] =
          staged_.corner[i] + group_bytes_[i] + point.dot(args_.operand[i].loop_strides);
      i64 index = staged_.box.place.index + point.dot(walk_.index_strides);
      int left = length - first;

      // Takes a patch of so many steps, and moves on by `next`.
      const auto patch = [&](auto steps, int next) {
        const auto place_of = [&](auto i) {
          const BoxWalk::Operand& operand = args_.operand[i];
          return PatchPlace<W>{staged_.template first<i.value>(args_),
                               at[i],
                               operand.patch_step,
                               operand.slot_stride,
                               operand.access,
                               slot_rows_,
                               operand};
        };
        const auto indices_of = [&](int e) {
          const i64 slot = walk_.folded ? e * args_.axis[kInnerM].index_stride : 0;
          return Ascending{index + slot, walk_.index_strides[0] * step};
        };
        Patch<typename P::Inputs, decltype(steps)::value, W> inputs;
        inputs.template load<Reads, kNumbersInTile<P>>(place_of);
        body(inputs, indices_of, place_of);
        TW_UNROLL for (int i = 0; i < kStaged; ++i) at[i] +=
            next * args_.operand[i].loop_strides[0];
        index += next * walk_.index_strides[0];
        left -= next;
      };
      TW_ROLLED while (left > (U - 1) * step) patch(At<U>{}, walk_.lanes_along * U);
      if constexpr (U > 2 && !Writes) {
        if (left > step) patch(At<2>{}, 2 * step);
        if (left > 0) patch(At<1>{}, step);
      } else if constexpr (U > 1) {
        TW_ROLLED while (left > 0) patch(At<1>{}, step);
      }

      point.at[1] += walk_.lanes_across;
      if (point.at[1] >= segments && ++point.at[2] < walk_.loops[2].length_in(last))
        point.at[1] = lane_.quotient;
    }
  }

  const Args& args_;
  const BoxWalk& walk_;
  const int column_;  // this thread's place among the groups that are taken at once
  BoxPlace<Traits<P>::kOperands> rows_;  // the first box of the block's rows
  StagedBox<P> staged_;
  int group_bytes_[kStaged];  // from each operand's corner to this thread's first row
  int slot_rows_[W] = {};
  Division<int> lane_;  // this thread's lane in the second loop, and in the first
  int slot_room_, turn_room_;
  bool is_first_turn_, is_last_turn_;
  int merged_ = 0;  // the stages that the cluster has merged so far
};

}  // namespace TW_ABI
}  // namespace tilewright
