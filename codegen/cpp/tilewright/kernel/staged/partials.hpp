// The partial states that the parts of a split row leave in the workspace, and their merging.
#pragma once

#include "tilewright/block/block_reduce.hpp"
#include "tilewright/kernel/problem.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A thread's part in a row that is split across blocks.
struct Share {
  i64 row;  // the number of its first row
  int part;
  int n;
  int threads_n;
  i64 row_step = 1;  // from the number of one of its rows to the next
};

// Whether a split row's later launches go on from the partial states, in the same kernel.
template <class P>
inline constexpr bool kResumes = Traits<P>::kStages > 0 && !Traits<P>::kIsReduction;

// Part p of row r of a stage lies at p * rows + r.
template <class P, int S>
TW_DEVICE StateOf<P, S>* partials(const Split& split, i64 row, int part) {
  return reinterpret_cast<StateOf<P, S>*>(split.workspace + S * split.stage_bytes) +
         part * split.rows + row;
}

// Merges this thread's share of state_at(0, r) ... state_at(parts - 1, r) into the states of its
// `rows` rows. With Together it keeps several loads in flight. That is for a launch that does
// nothing else, whose time is all latency.
template <class P, int S, bool Together, int R, class StateAt>
TW_DEVICE void merge_partials(const Share& share, int rows, int parts, StateOf<P, S> (&states)[R],
                              StateAt state_at) {
  using Reducer = typename StageOf<P, S>::Reducer;
  constexpr int kMostLoads = kResumes<P> ? 4 : 8, kRegisterBytes = 160;
  constexpr int kBatch =
      Together ? clamped<int>(kRegisterBytes / sizeof(StateOf<P, S>), 1, kMostLoads) : 1;
  TW_ROLLED for (int next = share.n; next < parts; next += kBatch * share.threads_n) {
    TW_UNROLL for (int r = 0; r < R; ++r) {
      StateOf<P, S> found[kBatch];
      TW_UNROLL for (int k = 0; k < kBatch; ++k) {
        const int part = next + k * share.threads_n;
        found[k] = Reducer::identity();
        if (r < rows && part < parts) found[k] = state_at(part, r);
      }
      TW_UNROLL for (const auto& state : found) states[r] = Reducer::merge(states[r], state);
    }
  }
}

// The body of a gathering launch, which merges all parts of a stage into part 0. Without it, every
// block of a row would have to merge them all.
template <class P, class Args>
TW_DEVICE void gather_partials(const Args& args) {
  const Split& split = args.split;
  const Division<int> seat = split.blocks.divide(platform::thread_id());
  const int across = int(split.blocks.length);
  const int channels = int(split.channels.length);
  const Share share{(args.block() * across + seat.remainder) * channels, 0, seat.quotient,
                    split.gathers};
  const bool exists = share.row < split.rows;
  args.await_memory();
  for_each<Traits<P>::kStages>([&](auto stage) {
    constexpr int S = decltype(stage)::value;
    using Reducer = typename StageOf<P, S>::Reducer;
    if (S != split.stage) return;
    StateOf<P, S> states[] = {Reducer::identity()};
    merge_partials<P, S, true>(share, exists, split.parts * channels, states, [&](int number, int) {
      const Division<int> at = split.channels.divide(number);
      return partials<P, S>(split, share.row, at.quotient)[at.remainder];
    });
    auto* table = reinterpret_cast<StateOf<P, S>*>(platform::shared_memory());
    table[platform::thread_id()] = states[0];
    reduce_table<Reducer>(table, share.threads_n, across, share.threads_n * across);
    TW_ROLLED for (int channel = share.n; exists && channel < channels;
                   channel += share.threads_n) {
      partials<P, S>(split, share.row, 0)[channel] = table[seat.remainder];
    }
  });
}

}  // namespace TW_ABI
}  // namespace tilewright
