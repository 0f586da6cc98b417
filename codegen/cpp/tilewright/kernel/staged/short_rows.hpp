// The source for rows too short or too odd for vectors. A block copies many whole rows into shared
// memory as one flat span, a few lanes take each row from there, and full-shape outputs leave the
// same way. So memory sees only aligned 16-byte accesses, whatever the row's length.
#pragma once

#include "tilewright/block/staging.hpp"
#include "tilewright/block/warp_reduce.hpp"
#include "tilewright/kernel/staged/stages.hpp"

namespace tilewright {

template <class P, class Pol>
class ShortRows {
 public:
  using Sizes = Tuning<P, Pol, Method::kShortRows>;
  using Args = typename Traits<P>::Args;
  // Rows taken together share the cost of the loop.
  static constexpr int kRows = Sizes::kBatch;
  static constexpr bool kSplits = false;

  RowGroup<P> group;

  static TW_DEVICE void run(const Args& args) {
    const ShortWalk& walk = args.short_rows;
    const i64 first_row = args.block() * walk.rows_per_block;
    const int rows = int(lesser<i64>(args.split.rows - first_row, walk.rows_per_block));
    ShortRows source(args);

    int region = 0;
    source.each_span(first_row, [&](auto at, auto* global) {
      constexpr int i = decltype(at)::value;
      const int size = sizeof *global, skew = misalignment<kUnitBytes>(global);
      source.corner_[i] = region + skew;
      if constexpr (i < kInputs) {
        stage_span_in(args.operand[i], global, source.elements(i, rows),
                      platform::shared_memory() + region, walk.threads);
      }
      region += staged_bytes(source.elements(i, walk.rows_per_block) * size);
    });
    platform::await_copies();
    platform::barrier();

    // Rotating the low five bits of a team's number spreads a warp's teams over 32 rows.
    const int team = platform::thread_id() >> walk.lanes_log2;
    const int spread = (team & 31) << walk.spread_log2;
    const int own_row = (team & ~31) | ((spread | spread >> 5) & 31);
    TW_ROLLED for (int row = own_row; row - own_row < rows; row += kRows * source.teams_) {
      source.row_ = row;
      source.group.rows.at[0] = {};
      source.group.rows.at[0].move(args, kInnerM, first_row + row);
      source.group.rows.count[0] = 0;
      TW_UNROLL for (int r = 0; r < kRows; ++r) source.group.rows.count[0] +=
          row + r * source.teams_ < rows;
      source.group.leads = source.lane_ == 0;
      run_stages<P, Pol>(args, source);
    }

    if constexpr (Traits<P>::kOutputs > 0) {
      platform::barrier();
      source.each_span(first_row, [&](auto at, auto* global) {
        constexpr int i = decltype(at)::value;
        if constexpr (i >= kInputs) {
          stage_out(global, source.template staged<i>(0, 0), rows * source.length_, walk.threads);
        }
      });
    }
  }

  // Rows past the block's last are worked on like the others, and never leave shared memory.
  template <int S>
  TW_DEVICE void take(const typename P::Functor (&functors)[kRows],
                      StateOf<P, S> (&states)[kRows]) const {
    using Reducer = typename StageOf<P, S>::Reducer;
    int n = lane_;
    if constexpr (!Reducer::kIndexed && !P::Functor::kHeavy) {
      TW_ROLLED for (; n + (kChunk - 1) * lanes_ < length_; n += kChunk * lanes_) {
        take_from<S, kChunk>(n, functors, states);
      }
    }
    TW_ROLLED for (; n < length_; n += lanes_) take_from<S, 1>(n, functors, states);
  }

  template <class Reducer>
  TW_DEVICE void merge(typename Reducer::State (&states)[kRows]) const {
    if (lanes_ == 1) return;
    TW_UNROLL for (int r = 0; r < kRows; ++r) states[r] = warp_reduce<Reducer>(states[r], lanes_);
  }

  TW_DEVICE void write(const typename P::Functor (&functors)[kRows]) const {
    TW_ROLLED for (int n = lane_; n < length_; n += lanes_) {
      const auto result = [&](int r) {
        return as_tuple(apply(r, n, [&](auto... x) { return functors[r](i64(n), x...); }));
      };
      decltype(result(0)) results[kRows];
      TW_UNROLL for (int r = 0; r < kRows; ++r) results[r] = result(r);
      for_each<Traits<P>::kOutputs>([&](auto at) {
        constexpr int i = decltype(at)::value;
        TW_UNROLL for (int r = 0; r < kRows; ++r) {
          store_element(staged<kInputs + i>(row_ + r * teams_, n),
                        convert<Nth<i, typename P::Outputs>>(get<i>(results[r])));
        }
      });
    }
  }

 private:
  static constexpr int kInputs = Traits<P>::kInputs;
  static constexpr int kSpans = kInputs + Traits<P>::kOutputs;
  // Elements of a row that are taken as one run.
  static constexpr int kChunk = 4;

  template <int I>
  using TypeOf = Nth<(I < kInputs ? I : I - kInputs),
                     Either<(I < kInputs), typename P::Inputs, typename P::Outputs>>;

  TW_DEVICE explicit ShortRows(const Args& args)
      : args_(args),
        length_(int(args.axis[kInnerN].extent.length)),
        lanes_(1 << args.short_rows.lanes_log2),
        lane_(platform::thread_id() & (lanes_ - 1)),
        teams_(args.short_rows.threads >> args.short_rows.lanes_log2) {
    group.rows.spacing = teams_;
  }

  // body(At<i>, where the block's span of operand i starts in global memory).
  template <class Body>
  TW_DEVICE void each_span(i64 first_row, Body body) const {
    for_each<kSpans>([&](auto at) {
      const Operand& operand = args_.operand[decltype(at)::value];
      body(at, reinterpret_cast<TypeOf<decltype(at)::value>*>(operand.data) +
                   first_row * operand.stride[kInnerM]);
    });
  }

  TW_DEVICE int pitch(int operand) const { return int(args_.operand[operand].stride[kInnerM]); }
  TW_DEVICE int elements(int operand, int rows) const {
    return (rows - 1) * pitch(operand) + length_;
  }

  template <int I>
  TW_DEVICE TypeOf<I>* staged(int row, int n) const {
    return reinterpret_cast<TypeOf<I>*>(platform::shared_memory() + corner_[I] +
                                        (row * pitch(I) + n) * int(sizeof(TypeOf<I>)));
  }

  template <class Function>
  TW_DEVICE auto apply(int r, int n, Function function) const {
    return call_with<kInputs>(function, [&](auto at) {
      return widen(load_element(staged<decltype(at)::value>(row_ + r * teams_, n)));
    });
  }

  template <int S, int Count>
  TW_DEVICE void take_from(int first, const typename P::Functor (&functors)[kRows],
                           StateOf<P, S> (&states)[kRows]) const {
    using Reducer = typename StageOf<P, S>::Reducer;
    TW_UNROLL for (int r = 0; r < kRows; ++r) {
      typename Reducer::Value values[Count];
      TW_UNROLL for (int e = 0; e < Count; ++e) {
        const int n = first + e * lanes_;
        values[e] = apply(r, n, [&](auto... x) { return functors[r].take(At<S>{}, i64(n), x...); });
      }
      states[r] = thread_reduce<Reducer>(states[r], values, Latest{first});
    }
  }

  const Args& args_;
  const int length_, lanes_, lane_, teams_;
  int row_ = 0;         // within the block
  int corner_[kSpans];  // where each operand's first element lies in shared memory
};

}  // namespace tilewright
