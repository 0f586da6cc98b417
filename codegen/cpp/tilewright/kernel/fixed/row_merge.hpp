// Merges the partial states of the threads that share a row: across lanes, then across warps
// through a table in shared memory, and then across the blocks of a cluster.
#pragma once

#include "tilewright/block/warp_reduce.hpp"
#include "tilewright/kernel/fixed/scratch.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Of `adjacent` threads whose ids are `gap` apart, how many can merge by lane exchange. That needs
// a gap and a group that are both powers of two, and that fit in one wave.
TW_HOST_DEVICE constexpr int row_lanes(int gap, int adjacent, int wave_size) {
  return (gap & (gap - 1)) != 0 ? 1 : clamped(wave_size / gap, 1, adjacent & -adjacent);
}

// A block has `Threads` threads. `Along` of them share each row, and each has a share of `Rows`
// rows. The threads of a row come in groups of `Adjacent`, whose numbers are `Gap` apart. The
// `Blocks` blocks of a cluster all share the same rows.
//
// Every thread of the cluster must make each call, and all threads of a row get the same bits.
template <int Threads, int Along, int Gap, int Adjacent, int Rows, int Blocks = 1>
class RowMerge {
  static constexpr int kAcross = Threads / Along, kBlockRows = kAcross * Rows;

  static constexpr int kLanes = row_lanes(Gap, Adjacent, platform::kWaveSize);
  static constexpr int kGroups = Along / kLanes;
  // The most states that a thread reads from the table in one go.
  static constexpr int kMostRead = 8;

 public:
  // The table has a line for each group of lanes or each block of the cluster, and a column for
  // each of the block's rows. It is sized for waves of 32, which need the most lines.
  // kOfferedStates is how many states a block publishes to its cluster.
  static constexpr int kDepth = greater(Along / row_lanes(Gap, Adjacent, 32), Blocks);
  static constexpr int kTableStates = kDepth > 1 ? kDepth * kBlockRows : 0;
  static constexpr int kOfferedStates = Blocks > 1 ? kBlockRows : 0;

  // `along` is the thread's number among those that share its rows, and `across` the number of that
  // group of threads within the block.
  TW_DEVICE RowMerge(int along, int across, Scratch& scratch)
      : along_(along), across_(across), scratch_(scratch) {}

  TW_DEVICE Scratch& scratch() const { return scratch_; }
  TW_DEVICE bool leads() const { return Along == 1 || along_ == 0; }

  template <class Reducer>
  TW_DEVICE void merge(typename Reducer::State (&states)[Rows]) {
    using State = typename Reducer::State;
    exchange<Reducer, kLanes>(states);
    if constexpr (kGroups > 1) {
      State* table = reinterpret_cast<State*>(scratch_.claim());
      if (u32(along_) % kLanes == 0) put(table + u32(along_) / kLanes * kBlockRows, states);
      fold<Reducer, kGroups>(table, states);
    }
    if constexpr (Blocks > 1) merge_cluster<Reducer>(states);
  }

 private:
  // Each block publishes a state for each row, and then copies the states of all blocks into its
  // own table. Successive merges publish in alternate buffers, since a slower block may still be
  // reading the previous one.
  template <class Reducer>
  TW_DEVICE void merge_cluster(typename Reducer::State (&states)[Rows]) {
    using State = typename Reducer::State;
    constexpr int kLine = kBlockRows * sizeof(State), kChunk = lesser(kLine & -kLine, 16);
    constexpr int kTurns = ceil_div(Blocks * kLine / kChunk, Threads);
    char* offered = scratch_.next_offer();
    if (leads()) put(reinterpret_cast<State*>(offered), states);
    platform::cluster_barrier();
    scratch_.release();
    char* table = scratch_.claim();
    const auto each_chunk = [](auto copy) {
      TW_UNROLL for (int k = 0; k < kTurns; ++k) {
        const u32 byte = u32(k * Threads + platform::thread_id()) * kChunk;
        if (byte < Blocks * kLine) copy(k, byte);
      }
    };
    // A store between two loads would make the second wait for the first.
    u32 chunks[kTurns][4] = {};
    each_chunk([&](int k, u32 byte) {
      platform::load<kChunk>(chunks[k],
                             platform::cluster_peer(offered + byte % kLine, byte / kLine));
    });
    each_chunk([&](int k, u32 byte) { platform::store<kChunk>(table + byte, chunks[k]); });
    fold<Reducer, Blocks>(reinterpret_cast<State*>(table), states);
  }

  template <class State>
  TW_DEVICE void put(State* line, const State (&states)[Rows]) const {
    TW_UNROLL for (int row = 0; row < Rows; ++row) line[row * kAcross + across_] = states[row];
  }

  template <class Reducer, int Lanes>
  static TW_DEVICE void exchange([[maybe_unused]] typename Reducer::State (&states)[Rows]) {
    if constexpr (Lanes > 1) {
      TW_UNROLL for (auto& state : states) state = warp_reduce<Reducer>(state, Lanes * Gap, Gap);
    }
  }

  // Merges the entries `first`, `first + Step`, ... of a column of the table.
  template <class Reducer, int Depth, int Step>
  static TW_DEVICE auto column(const typename Reducer::State* top, int first) {
    auto state = Step <= Depth || first < Depth ? top[first * kBlockRows] : Reducer::identity();
    TW_UNROLL for (int next = Step; next < Depth; next += Step) {
      if (next + Step <= Depth || first + next < Depth)
        state = Reducer::merge(state, top[(first + next) * kBlockRows]);
    }
    return state;
  }

  // Merges the `Depth` lines of the table, and leaves every thread with the states of its rows. Up
  // to kReaders lanes each read a share of a column, and then merge by lane exchange.
  template <class Reducer, int Depth>
  TW_DEVICE void fold(typename Reducer::State* table, typename Reducer::State (&states)[Rows]) {
    platform::barrier();
    constexpr int kReaders = Depth <= kMostRead / 2 ? 1 : lesser(kLanes, ceil_pow2(Depth));
    if constexpr (Depth > 1 && Rows * ceil_div(Depth, kReaders) > kMostRead) {
      // All threads first shorten the table together, so that no work is done twice.
      constexpr int kLeft = ceil_div(Depth, kMostRead);
      TW_ROLLED for (u32 i = u32(platform::thread_id()); i < kLeft * kBlockRows; i += Threads)
          table[i] = column<Reducer, Depth, kLeft>(table + i % kBlockRows, int(i / kBlockRows));
      fold<Reducer, kLeft>(table, states);
    } else {
      TW_UNROLL for (int row = 0; row < Rows; ++row) states[row] = column<Reducer, Depth, kReaders>(
          table + row * kAcross + across_, int(u32(along_) % kReaders));
      exchange<Reducer, kReaders>(states);
    }
  }

  int along_, across_;
  Scratch& scratch_;
};

}  // namespace TW_ABI
}  // namespace tilewright
