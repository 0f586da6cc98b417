// The source for rows too short or too odd for vectors. A block copies many whole rows into shared
// memory as one flat span, a few lanes take each row from there, and full-shape outputs leave the
// same way. So memory sees only aligned 16-byte accesses, whatever the row's length.
#pragma once

#include "tilewright/block/staging.hpp"
#include "tilewright/block/warp_reduce.hpp"
#include "tilewright/kernel/stages/stages.hpp"
#include "tilewright/kernel/stages/walks.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol>
class ShortRows {
 public:
  using Sizes = KernelSizes<P, Pol, Method::kShortRows>;
  using Args = ArgumentsOf<P, ShortWalk>;
  // A thread takes this many rows at once, which amortises the overhead of its loops.
  static constexpr int kRows = Sizes::kBatch;
  static constexpr bool kSplits = false;

  RowGroup<P> group;

  static TW_DEVICE void run(const Args& args) {
    const ShortWalk& walk = args.walk;
    const i64 first_row = args.block() * walk.rows_per_block;
    const int rows = int(lesser<i64>(args.split.rows - first_row, walk.rows_per_block));
    ShortRows source(args);

    args.await_memory();
    int region = 0;

    source.each_span(first_row, [&](auto at, auto* global) {
      constexpr int i = decltype(at)::value;
      const int size = sizeof *global, skew = misalignment<kUnitBytes>(global);
      source.corner_[i] = region + skew;
      if constexpr (i < kInputs) {
        stage_span_in(args.operand[i], global, source.elements(i, rows),
                      platform::shared_memory() + region, whole_block(walk.threads));
      }
      region += staged_bytes(source.elements(i, walk.rows_per_block) * size);
    });
    platform::await_copies();
    platform::barrier();

    const int own_row = spread(platform::thread_id() >> walk.lanes_log2, walk.spread_log2);
    // For the shortest rows, loop overhead is most of the work. So the code is compiled again for
    // each of a few lengths, with the length as a constant.
    bool taken = false;
    for_each<kLongestConstant - 1>([&](auto at) {
      constexpr int kLength = decltype(at)::value + 2;
      if (kLength == kChunk || source.length_ != kLength || walk.lanes_log2 != 0) return;
      source.with_length(kLength).take_rows(first_row, own_row, rows);
      taken = true;
    });
    if (!taken) source.take_rows(first_row, own_row, rows);

    if constexpr (Traits<P>::kOutputs > 0) {
      platform::barrier();
      source.each_span(first_row, [&](auto at, auto* global) {
        constexpr int i = decltype(at)::value;
        if constexpr (i >= kInputs) {
          stage_out(global, source.template staged<i>(0, 0), rows * source.length_,
                    whole_block(walk.threads));
        }
      });
    }
  }

  // Rows past the block's last are worked on like the others, and never leave shared memory.
  template <int S>
  TW_DEVICE void take(const typename P::Functor (&functors)[kRows],
                      StateOf<P, S> (&states)[kRows]) const {
    using Reducer = typename StageOf<P, S>::Reducer;
    visit<StageOf<P, S>::kReads>([&](auto width, int r, int n, const auto& inputs) {
      typename Reducer::Value values[decltype(width)::value];
      TW_UNROLL for (int e = 0; e < decltype(width)::value; ++e) values[e] =
          stage_value<S>(functors[r], inputs, 0, e, n + e);
      states[r] = thread_reduce<Reducer>(states[r], values, Latest{n});
    });
  }

  template <class Reducer>
  TW_DEVICE void merge(typename Reducer::State (&states)[kRows]) const {
    if (lanes_ == 1) return;
    TW_UNROLL for (int r = 0; r < kRows; ++r) states[r] = warp_reduce<Reducer>(states[r], lanes_);
  }

  TW_DEVICE void write(const typename P::Functor (&functors)[kRows]) const {
    visit<Traits<P>::kLastReads>([&](auto width, int r, int n, const auto& inputs) {
      pack_results<typename P::Outputs, decltype(width)::value>(
          [&](int e) { return output_values(functors[r], inputs, 0, e, n + e); },
          [&](auto at, const auto& vector) { store<kInputs + decltype(at)::value>(r, n, vector); });
    });
  }

 private:
  static constexpr int kInputs = Traits<P>::kInputs;
  static constexpr int kSpans = kInputs + Traits<P>::kOutputs;
  // The neighbouring elements that a lane takes together.
  static constexpr int kChunk = P::Functor::kHeavy ? 1 : 4;
  static constexpr int kLongestConstant = P::Functor::kHeavy ? 1 : Traits<P>::kOutputs > 0 ? 5 : 3;

  template <int I>
  using TypeOf = FullType<P, I>;

  TW_DEVICE explicit ShortRows(const Args& args)
      : args_(args),
        length_(int(args.axis[kInnerN].extent.length)),
        lanes_(1 << args.walk.lanes_log2),
        lane_(platform::thread_id() & (lanes_ - 1)),
        teams_(args.walk.threads >> args.walk.lanes_log2) {
    group.rows.spacing = teams_;
  }

  // A team is the lanes that share one row. Its row is its number with bits 2 to 4 rotated left by
  // `by` places. The teams of a warp then take rows that lie further apart, in different banks.
  static TW_DEVICE int spread(int team, int by) {
    constexpr int kBits = 3, kRotated = 0b11100;
    const int moved = (team & kRotated) << by;
    return (team & ~kRotated) | ((moved | moved >> kBits) & kRotated);
  }

  TW_DEVICE ShortRows with_length(int length) const {
    ShortRows known = *this;
    known.length_ = length;
    known.lanes_ = 1;
    known.lane_ = 0;
    return known;
  }

  // This thread's share of the block's `rows`.
  TW_DEVICE void take_rows(i64 first_row, int own_row, int rows) {
    group.leads = lane_ == 0;
    TW_ROLLED for (int done = 0; done < rows; done += kRows * teams_) {
      row_ = done + own_row;
      group.rows.at[0] = {};
      group.rows.at[0].move(args_, kInnerM, first_row + row_);
      group.rows.count[0] = 0;
      TW_UNROLL for (int r = 0; r < kRows; ++r) group.rows.count[0] += row_ + r * teams_ < rows;
      run_stages<P, Pol>(args_, *this);
    }
  }

  // Calls body(At<i>, pointer) with the start of the block's span of each operand i in global
  // memory.
  template <class Body>
  TW_DEVICE void each_span(i64 first_row, Body body) const {
    for_each<kSpans>([&](auto at) {
      const auto& operand = args_.operand[decltype(at)::value];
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

  // Calls body(At<width>, r, n, inputs) for each of this lane's chunks, in each of its rows.
  template <u32 Reads, class Body>
  TW_DEVICE void visit(Body body) const {
    const auto chunk = [&](auto width, int n) {
      InputTile<P, decltype(width)::value, 1> inputs[kRows];
      TW_UNROLL for (int r = 0; r < kRows; ++r) {
        inputs[r].template each<Reads>(
            [&](auto at, auto& vectors) { load<decltype(at)::value>(r, n, vectors[0]); });
      }
      TW_UNROLL for (int r = 0; r < kRows; ++r) body(width, r, n, inputs[r]);
    };
    int n = lane_ * kChunk;
    TW_ROLLED for (; n + kChunk <= length_; n += lanes_ * kChunk) chunk(At<kChunk>{}, n);
    if constexpr (kChunk > 1) {
      if (n >= length_) return;
      if (length_ & 2) chunk(At<2>{}, n);
      if (length_ & 1) chunk(At<1>{}, length_ - 1);
    }
  }

  // The answer is the same for every thread, so a warp does not diverge on it.
  template <int I, class V>
  TW_DEVICE bool is_aligned(const V&) const {
    return (corner_[I] | pitch(I) * V::kSize) % V::kAccess == 0;
  }

  template <int I, class T, int Width>
  TW_DEVICE void load(int r, int n, Vector<T, Width>& vector) const {
    const T* from = staged<I>(row_ + r * teams_, n);
    if (Width > 1 && is_aligned<I>(vector)) return load_vector(vector, from);
    TW_UNROLL for (int e = 0; e < Width; ++e) vector.set(e, load_element(from + e));
  }

  template <int I, class T, int Width>
  TW_DEVICE void store(int r, int n, const Vector<T, Width>& vector) const {
    T* to = staged<I>(row_ + r * teams_, n);
    if (Width > 1 && is_aligned<I>(vector)) return store_vector(to, vector);
    TW_UNROLL for (int e = 0; e < Width; ++e) store_element(to + e, vector[e]);
  }

  const Args& args_;
  int length_, lanes_, lane_, teams_;
  int row_ = 0;         // within the block
  int corner_[kSpans];  // where each operand's first element lies in shared memory
};

}  // namespace TW_ABI
}  // namespace tilewright
