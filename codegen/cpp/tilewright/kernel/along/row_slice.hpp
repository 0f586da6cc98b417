// The part of a row that falls to one block, for kernels whose threads step along rows.
//
// A slice is whole runs of V elements, and edges: the single elements before a segment's first
// aligned run and after its last. So a row of any length and alignment needs no masks.
#pragma once

#include "tilewright/block/block_reduce.hpp"
#include "tilewright/kernel/stages/stages.hpp"
#include "tilewright/kernel/stages/walks.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A thread's seat, from the policy's tile or from the planner.
template <class Pol>
TW_DEVICE Seat row_seat(const RowWalk& walk) {
  if constexpr (Pol::kNamed) {
    constexpr TileShape kShape = Pol::kShape;
    return kShape.seat(platform::thread_id(), platform::kWaveSize, Order::kNFastest);
  } else {
    // Along N there is a power of two of lanes, or a whole number of waves.
    const Division<int> at = walk.threads_n.divide(platform::thread_id());
    const int threads_n = int(walk.threads_n.length);
    return {{at.quotient, at.remainder},
            {walk.threads_m, threads_n},
            lesser(threads_n, +platform::kWaveSize)};
  }
}

// `Known` says which rows the kernel takes:
//
//   kAny     rows of any number of segments
//   kEven    rows of one segment
//   kLines   rows of one or two axes, made of whole, aligned runs
//   kDense   contiguous rows, made of whole, aligned runs
//
// The last two have no edges. `Index` is the type of `index`, which is i32 for a row that is held
// in registers or shared memory.
template <class P, class Pol, int V, Pattern Known, class Index>
class RowSlice {
  static constexpr bool kSegmented = Known == Pattern::kAny;

 public:
  using Args = ArgumentsOf<P, RowWalk>;
  static constexpr int kOperands = Traits<P>::kOperands;
  // Within one segment a thread's runs are evenly spaced, and near the slice's first.
  template <int U>
  using Where = Runs<Either<kSegmented, i64, i32>, kOperands, U, Known>;

  RowGroup<P> group;
  Share share;
  int runs = 0;   // in this slice
  int edges = 0;  // likewise

  TW_DEVICE RowSlice(const Args& args, const Seat& seat, i64 row, int part)
      : share{row, part, seat.at.n, seat.threads.n}, args_(args), seat_(seat) {
    const RowWalk& walk = args.walk;
    const bool exists = row < args.split.rows;
    start_.locate_from(args, kInnerM, walk.outer_kept, exists ? row : 0);
    group.rows.at[0] = start_;
    group.rows.count[0] = exists;
    group.leads = exists && seat.at.n == 0;

    if constexpr (kSegmented) {
      runs = int(clamped<i64>(walk.runs - i64(part) * walk.runs_per_split, 0, walk.runs_per_split));
      edges =
          int(clamped<i64>(walk.edges - i64(part) * walk.edges_per_split, 0, walk.edges_per_split));
    } else if constexpr (Known == Pattern::kDense) {
      runs = walk.last_runs;
    } else if constexpr (Known == Pattern::kLines) {
      runs = part == args.split.parts - 1 ? walk.last_runs : walk.runs_per_split;
    } else {
      // The first part takes the edges before the first run, and the last part those after the
      // last.
      const bool is_last = part == args.split.parts - 1;
      const int head = head_of(start_), tail = is_last ? int(u32(length()) % V) - head : 0;
      head_ = part == 0 ? head : 0;
      runs = (is_last ? walk.last_runs : walk.runs_per_split) - (tail < 0);
      edges = head_ + (tail < 0 ? tail + V : tail);
      start_.move(args, kInnerN, i64(part) * walk.runs_per_split * V + head);
    }
    if (!exists) runs = edges = 0;
  }

  // This thread's U runs from number `next` of the slice on.
  template <int U>
  TW_DEVICE Where<U> runs_from(int next) const {
    Where<U> found{{}, {}, kInnerN, 1, start_};
    if constexpr (kSegmented) {
      TW_UNROLL for (int k = 0; k < U; ++k, next += seat_.threads.n) {
        i64 run = i64(share.part) * args_.walk.runs_per_split + next;
        const Cut segment = enter(found.at[k], run, args_.walk.segment_runs);
        found.at[k].move(args_, kInnerN, segment.head + run * V);
        found.count[k] = next < runs && run < segment.runs ? V : 0;
      }
    } else if constexpr (Known == Pattern::kDense) {
      TW_UNROLL for (int k = 0; k < U; ++k, next += seat_.threads.n) {
        TW_UNROLL for (i32& offset : found.at[k].offset) offset = next * V;
        found.at[k].index = next * V;
        found.count[k] = next < runs ? V : 0;
      }
    } else if constexpr (Known == Pattern::kLines) {
      TW_UNROLL for (int k = 0; k < U; ++k, next += seat_.threads.n) {
        const i32 run = share.part * args_.walk.runs_per_split + next;
        const Division<i32> at = args_.walk.segment_runs.divide(next < runs ? run : 0);
        found.at[k].move(args_, kNextN, at.quotient);
        found.at[k].move(args_, kInnerN, at.remainder * V);
        found.count[k] = next < runs ? V : 0;
      }
    } else {
      found.at[0].move(args_, kInnerN, next * V);
      found.repeat(args_, kInnerN, seat_.threads.n * V);
      TW_UNROLL for (int k = 0; k < U; ++k) found.count[k] =
          next + k * seat_.threads.n < runs ? V : 0;
    }
    return found;
  }

  TW_DEVICE Where<1> edge(int number) const {
    Where<1> found{{}, {number < edges}, kInnerN, 1, start_};
    if constexpr (!kSegmented) {
      found.at[0].move(args_, kInnerN, number - head_ + (number < head_ ? 0 : runs * V));
    } else if (number < edges) {
      i64 slot = i64(share.part) * args_.walk.edges_per_split + number;
      const Cut segment = enter(found.at[0], slot, args_.walk.segment_edges);
      const i64 element = slot < segment.head ? slot : slot + segment.runs * V;
      found.at[0].move(args_, kInnerN, element);
      found.count[0] = element < length();
    }
    return found;
  }

  // Takes the runs of `inputs`, which lie at `where`, into stage S.
  template <int S, class Inputs, int U>
  TW_DEVICE void take_runs(const typename P::Functor& functor, StateOf<P, S>& state,
                           const Inputs& inputs, const Where<U>& where) const {
    using Reducer = typename StageOf<P, S>::Reducer;
    TW_UNROLL for (int k = 0; k < U; ++k) {
      if (where.count[k] == 0) continue;
      const Ascending indices{where.index(k), index_step()};
      typename Reducer::Value values[Inputs::kWidth];
      TW_UNROLL for (int e = 0; e < Inputs::kWidth; ++e) values[e] =
          stage_value<S>(functor, inputs, k, e, Index(indices[e]));
      state = thread_reduce<Reducer>(state, values, indices);
    }
  }

  // Computes and stores the outputs of run k.
  template <bool Streaming, class Inputs, int U>
  TW_DEVICE void write_run(const typename P::Functor& functor, const Inputs& inputs,
                           const Where<U>& where, int k) const {
    if (where.count[k] == 0) return;
    const Ascending indices{where.index(k), index_step()};
    store_outputs<P, Inputs::kWidth, Streaming>(args_, where, k, &functor, [&](int e) {
      return output_values(functor, inputs, k, e, Index(indices[e]));
    });
  }

  template <class Reducer>
  TW_DEVICE void merge(typename Reducer::State (&states)[1]) const {
    auto* shared = reinterpret_cast<typename Reducer::State*>(platform::shared_memory());
    constexpr bool kUsedAgain = Pol::kNamed || Pol::kSumsRows || Traits<P>::kStages > 1;
    const u32 lanes = Pol::kNamed ? seat_.lanes_n : platform::kWaveSize;
    const int warp_n = int(seat_.at.n / lanes),
              warps_n = int((seat_.threads.n + lanes - 1) / lanes);
    Seat seat = seat_;
    if constexpr (!Pol::kNamed) {
      // The row's first warp is computed from the thread id, which saves keeping it in a register.
      shared += platform::thread_id() / lanes - warp_n;
      seat.at.m = 0;
    }
    states[0] = reduce_along_lanes<Reducer, kUsedAgain>(states[0], seat, warp_n, warps_n, shared);
  }

 protected:
  const Args& args_;
  const Seat seat_;

 private:
  // A segment is `head` elements, then whole runs, then the rest.
  struct Cut {
    int head;
    i64 runs;
  };

  // In a held row, `index` grows by 1 along a segment, so the step is a constant.
  TW_DEVICE i64 index_step() const {
    return sizeof(Index) == 4 ? 1 : args_.axis[kInnerN].index_stride;
  }
  TW_DEVICE i64 length() const { return args_.axis[kInnerN].extent.length; }

  TW_DEVICE int head_of(const Place<i64, kOperands>& row,
                        const Place<i64, kOperands>& segment = {}) const {
    return int((0 - lead_element<P>(args_, row, segment)) & args_.walk.peel_mask);
  }

  // Moves to the segment that holds run or edge number `id` of the row, and turns `id` into its
  // number within that segment.
  TW_DEVICE Cut enter(Place<i64, kOperands>& place, i64& id, const Extent& per_segment) const {
    if (!args_.walk.segments.empty()) {
      const Division<i64> parts = per_segment.divide(id);
      place.locate_from(args_, kNextN, args_.walk.segments.rest(), parts.quotient);
      id = parts.remainder;
    }
    const int head = head_of(start_, place);
    return {head, args_.walk.segment_runs.length - (head > int(u32(length()) % V))};
  }

  Place<i64, kOperands> start_{};  // of the row; with one segment, of the slice's first run
  int head_ = 0;                   // the edges before that run
};

template <class P, class Pol, Method How>
using SliceOf = RowSlice<P, Pol, KernelSizes<P, Pol, How>::kVector, Pol::kPattern,
                         Either<How == Method::kRegisters || How == Method::kShared, i32, i64>>;

// Gives each of the block's rows to a Source<P, Pol, How>, and runs the stages on it.
template <class P, class Pol, Method How, template <class, class, Method> class Source>
struct RowsPipeline {
  using Sizes = KernelSizes<P, Pol, How>;
  using Args = ArgumentsOf<P, RowWalk>;

  static TW_DEVICE void run(const Args& args) {
    const Seat seat = row_seat<Pol>(args.walk);
    const int rows = Pol::kNamed ? tile_rows() : seat.threads.m;
    Division<i64> block{args.block(), 0};
    if (How != Method::kRegisters && args.split.parts > 1)
      block = args.split.blocks.divide(args.block());
    i64 row = block.quotient * rows;
    const i64 end = lesser(row + rows, args.split.rows);
    do {
      Source<P, Pol, How> source(args, seat, row + seat.at.m, int(block.remainder));
      run_stages<P, Pol>(args, source);
      if constexpr (How == Method::kShared) source.close();
    } while (Pol::kNamed && (row += seat.threads.m) < end);
  }

 private:
  static TW_DEVICE constexpr int tile_rows() {
    constexpr TileShape kShape = Pol::kShape;
    return kShape.block_tile.m;
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
