// Merges the partial states of the threads that share a row: across lanes, then across warps
// through a table in shared memory, and then across the blocks of a cluster.
#pragma once

#include "tilewright/block/warp_reduce.hpp"
#include "tilewright/kernel/fixed/scratch.hpp"

namespace tilewright {
inline namespace TW_ABI {

// How many of `adjacent` threads, whose numbers are `gap` apart, can exchange their states without
// shared memory.
TW_HOST_DEVICE constexpr int row_lanes(int gap, int adjacent, int wave_size) {
  return (gap & (gap - 1)) != 0 ? 1 : clamped(wave_size / gap, 1, adjacent & -adjacent);
}

// A block has `Threads` threads. `Along` of them share each row, and each has a share of `Rows`
// rows. The threads of a row come in groups of `Adjacent`, whose numbers are `Gap` apart.
//
// Every thread of the block must make each call, and all threads of a row get the same bits.
template <int Threads, int Along, int Gap, int Adjacent, int Rows>
class RowMerge {
  static constexpr int kAcross = Threads / Along, kBlockRows = kAcross * Rows;

  static constexpr int kLanes = row_lanes(Gap, Adjacent, platform::kWaveSize);
  static constexpr int kGroups = Along / kLanes;
  // The most states that a thread reads from the table in one go.
  static constexpr int kMostRead = 8;

 public:
  // How many states the table must hold, on a GPU of any wave size, with clusters of this size.
  static constexpr int table_states(int cluster) {
    const int depth = greater(Along / row_lanes(Gap, Adjacent, 32), cluster);
    return depth > 1 ? depth * kBlockRows : 0;
  }
  static constexpr int kClusterStates = kBlockRows;

  // The thread's number among those that share its rows, and among those that do not.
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
  }

  // After `merge`. At this byte of shared memory is room for kClusterStates, which must then stay as
  // it is until every block of the cluster has read it.
  template <class Reducer, int Blocks>
  TW_DEVICE void merge_cluster(typename Reducer::State (&states)[Rows], int byte) {
    using State = typename Reducer::State;
    State* offered = reinterpret_cast<State*>(scratch_.at(byte));
    if (leads()) put(offered, states);
    platform::cluster_barrier();
    scratch_.release();
    State* table = reinterpret_cast<State*>(scratch_.claim());
    TW_UNROLL for (int first = 0; first < Blocks * kBlockRows; first += Threads) {
      const u32 i = u32(first + platform::thread_id());
      if (i < Blocks * kBlockRows)
        table[i] = *platform::cluster_peer(offered + i % kBlockRows, int(i / kBlockRows));
    }
    fold<Reducer, Blocks>(table, states);
  }

 private:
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

  // The table has `Depth` lines with a state for each of the block's rows.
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
