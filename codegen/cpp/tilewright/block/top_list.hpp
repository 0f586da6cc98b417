// The largest few elements of a row, in order, in shared memory.
#pragma once

#include "tilewright/block/block_scan.hpp"
#include "tilewright/core/reducers.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Shared memory that the lists of a team take turns at.
struct ListScratch {
  i32* counts;   // one for each warp of the block
  char* offers;  // an entry for each thread of the team
  char* spare;   // as large as a list, with which it changes places
  int block_threads;
};

// Compare is a Max. Among equals the lowest index comes first.
template <class Compare>
class TopList {
 public:
  using Value = typename Compare::State;
  using Entry = Indexed<Value, i32>;

  TopList() = default;
  TW_DEVICE TopList(char* memory, int limit)
      : entries_(reinterpret_cast<Entry*>(memory)), size_(0), limit_(limit), last_{} {}

  TW_DEVICE int size() const { return size_; }
  TW_DEVICE int limit() const { return limit_; }
  TW_DEVICE i32 index_at(int place) const { return entries_[place].index; }

  // How many entries come before this one. The limit, if it is not among them.
  TW_DEVICE i32 rank(Entry entry) const {
    if (is_shut_out(entry)) return limit_;
    int low = 0;
    TW_ROLLED for (int high = size_; low < high;) {
      const int middle = (low + high) / 2;
      const bool earlier = precedes(entries_[middle], entry);
      low = earlier ? middle + 1 : low;
      high = earlier ? high : middle;
    }
    return low;
  }

  // Takes each thread's values that have a bit in `open`; index_of(i) grows with i. The whole block
  // must call it. In each round a thread offers its best, and most rows soon need no round at all.
  template <int N, class IndexOf>
  TW_DEVICE void take(const Value (&values)[N], u32 open, IndexOf index_of, RowTeam team,
                      ListScratch& scratch) {
    static_assert(N <= 32);
    for (;;) {
      Value best = Compare::identity();
      int place = 0;
      TW_UNROLL for (int i = N - 1; i >= 0; --i) {
        const bool as_good = (open >> i & 1) & !Compare::beats(best, values[i]);
        best = as_good ? values[i] : best;
        place = as_good ? i : place;
      }
      const Entry offer{best, index_of(place)};
      const bool offers = open != 0 && !is_shut_out(offer);
      open = offers ? open & ~(1u << place) : 0;

      const RowTeam block{platform::thread_id(), scratch.block_threads};
      const i32 in_warp = warp_reduce<Add<i32>>(offers);
      if (block.scan_warps<Add<i32>>(in_warp, scratch.counts).total == 0) return;
      const Prefix<i32> slots = team.scan<Add<i32>>(offers, scratch.counts);
      if (offers) reinterpret_cast<Entry*>(scratch.offers)[slots.before] = offer;
      merge(slots.total, team, scratch);
    }
  }

 private:
  static TW_DEVICE bool precedes(Entry a, Entry b) {
    const bool wins = Compare::beats(a.value, b.value), loses = Compare::beats(b.value, a.value);
    return wins | (!loses & (a.index < b.index));
  }

  TW_DEVICE bool is_shut_out(Entry entry) const {
    const bool is_behind = precedes(last_, entry);
    return (size_ == limit_) & is_behind;
  }

  // Each offer and each entry finds its new place by counting those that come before it.
  TW_DEVICE void merge(int count, RowTeam team, ListScratch& scratch) {
    const Entry* offers = reinterpret_cast<const Entry*>(scratch.offers);
    Entry* merged = reinterpret_cast<Entry*>(scratch.spare);
    platform::barrier();
    TW_ROLLED for (int item = team.n; item < count + size_; item += team.threads) {
      const Entry own = item < count ? offers[item] : entries_[item - count];
      int place = item < count ? rank(own) : item - count;
      TW_ROLLED for (int other = 0; other < count && place < limit_; ++other) place +=
          precedes(offers[other], own);
      if (place < limit_) merged[place] = own;
    }
    platform::barrier();
    scratch.spare = reinterpret_cast<char*>(entries_);
    entries_ = merged;
    size_ = lesser(size_ + count, limit_);
    if (size_ == limit_) last_ = entries_[size_ - 1];
  }

  Entry* entries_;
  int size_, limit_;
  Entry last_;  // once the list is full
};

}  // namespace TW_ABI
}  // namespace tilewright
