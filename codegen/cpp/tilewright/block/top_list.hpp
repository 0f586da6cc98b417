// The largest few elements of a row, in order, in shared memory.
#pragma once

#include "tilewright/block/block_scan.hpp"
#include "tilewright/core/reducers.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Scratch space in shared memory, which all lists of a team use in turn.
struct ListScratch {
  i32* counts;   // one for each warp of the block
  char* offers;  // an entry for each thread of the team
  char* spare;   // a merge writes the new list here, and the old one becomes the spare
  int block_threads;
};

// Compare is a Max. Among equals the lowest index comes first.
template <class Compare>
class TopList {
 public:
  using Value = typename Compare::State;

  TopList() = default;
  TW_DEVICE TopList(char* memory, int limit)
      : entries_(reinterpret_cast<Entry*>(memory)), size_(0), limit_(limit), bar_{} {}

  TW_DEVICE int size() const { return size_; }
  TW_DEVICE int limit() const { return limit_; }
  TW_DEVICE char* memory() const { return reinterpret_cast<char*>(entries_); }
  TW_DEVICE i32 index_at(int place) const { return i32(~entries_[place].earliness); }

  // If `other` is full, rejects from now on all values below its last entry.
  TW_DEVICE void start_above(const TopList& other) { bar_ = {0, other.bar_.order}; }

  // Sets a first bar, so that fewer values are offered. Each thread passes one value that the list
  // is yet to take. Every warp has at least limit / warps of those at or above the bar, so nothing
  // below it can end up in the list. The whole block must call it.
  TW_DEVICE void start_near(Value value, RowTeam team, ListScratch& scratch) {
    constexpr int kWave = platform::kWaveSize;
    if (team.threads < 2 * limit_ || team.threads <= kWave) return;
    Order* orders = reinterpret_cast<Order*>(scratch.offers);
    const Order own = orders[team.n] = order_of(value);
    platform::barrier();
    int above = 0;
    TW_UNROLL for (int lane = 0; lane < kWave; ++lane) above +=
        orders[team.warp() * kWave + lane] > own;
    const Order least = warp_reduce<Least>(above * team.warps() < limit_ ? own : Least::identity());
    bar_.order = team.scan_warps<Least>(least, reinterpret_cast<Order*>(scratch.counts)).total;
  }

  // The number of entries that come before this element, or the limit if it is not in the list.
  TW_DEVICE i32 rank(Value value, i32 index) const {
    const Entry entry{~u32(index), order_of(value)};
    return precedes(bar_, entry) ? limit_ : place_of(entry);
  }

  // Takes the first count[k] values of each thread's run k, whose indices count from first[k]. The
  // whole block must call it. In each round a thread offers its best, until none has any to offer.
  template <int U, int V>
  TW_DEVICE void take(const Value (&values)[U][V], const i32 (&first)[U], const int (&count)[U],
                      RowTeam team, ListScratch& scratch) {
    static_assert(U * V <= 32);
    Order orders[U][V] = {};
    u32 open = 0;
    TW_UNROLL for (int k = 0; k < U; ++k) {
      if (V > 1 && count[k] == 0) continue;
      u32 passes = 0;
      TW_UNROLL for (int e = 0; e < V; ++e) {
        orders[k][e] = order_of(values[k][e]);
        passes |= u32(orders[k][e] >= bar_.order) << e;
      }
      open |= (passes & ((1u << count[k]) - 1)) << k * V;
    }
    for (;;) {
      Entry offer{};
      int place = 0;
      if (open != 0) offer = best_of(orders, first, open, place);
      const bool offers = precedes(offer, bar_);
      open = offers ? open & ~(1u << place) : 0;

      const Prefix<i32> slots = team.scan<Add<i32>>(offers, scratch.counts);
      i32 in_block = slots.total;
      if (team.threads != scratch.block_threads) {
        const RowTeam block{platform::thread_id(), scratch.block_threads};
        in_block = block.scan_warps<Add<i32>>(warp_reduce<Add<i32>>(offers), scratch.counts).total;
      }
      if (in_block == 0) return;
      if (offers) reinterpret_cast<Entry*>(scratch.offers)[slots.before] = offer;
      merge(slots.total, team, scratch);
    }
  }

 private:
  using Order = Unsigned<sizeof(Value)>;

  // `order` sorts as the value does, and `earliness` is the complement of the index. Read as one
  // integer, the larger entry comes first, and every element comes before Entry{}.
  struct alignas(2 * sizeof(Order)) Entry {
    u32 earliness;
    Order order;
  };

  struct Least {
    using State = Order;
    static TW_DEVICE Order identity() { return ~Order(0); }
    static TW_DEVICE Order merge(Order a, Order b) { return lesser(a, b); }
  };

  static TW_DEVICE Order order_of(Value value) {
    constexpr Order kSign = Order(1) << (8 * sizeof(Order) - 1);
    if constexpr (kIsFloat<Value>) {
      const Order bits = bit_cast<Order>(platform::add(value, Value(0)));  // -0 is 0
      if (value != value) return Compare::kSkipsNan ? 0 : ~Order(0);
      return bits & kSign ? ~bits : bits | kSign;
    } else {
      return Order(value) ^ kSign;
    }
  }

  static TW_DEVICE bool precedes(Entry a, Entry b) {
    if constexpr (sizeof(Order) == 4) {
      return (u64(a.order) << 32 | a.earliness) > (u64(b.order) << 32 | b.earliness);
    } else {
      return (a.order > b.order) | ((a.order == b.order) & (a.earliness > b.earliness));
    }
  }

  template <int U, int V>
  static TW_DEVICE Entry best_of(const Order (&orders)[U][V], const i32 (&first)[U], u32 open,
                                 int& place) {
    Entry best{};
    TW_UNROLL for (int k = 0; k < U; ++k) {
      if (V > 1 && (open >> k * V & ((1u << V) - 1)) == 0) continue;
      Order order = 0;
      int at = -1;
      TW_UNROLL for (int e = V - 1; e >= 0; --e) {
        const bool as_good = (open >> (k * V + e) & 1) & (orders[k][e] >= order);
        order = as_good ? orders[k][e] : order;
        at = as_good ? e : at;
      }
      const Entry own{at < 0 ? 0 : ~u32(first[k] + at), order};
      place = precedes(own, best) ? k * V + at : place;
      best = precedes(own, best) ? own : best;
    }
    return best;
  }

  TW_DEVICE int place_of(Entry entry) const {
    int low = 0;
    TW_ROLLED for (int high = size_; low < high;) {
      const int middle = int(u32(low + high) / 2);
      const bool earlier = precedes(entries_[middle], entry);
      low = earlier ? middle + 1 : low;
      high = earlier ? high : middle;
    }
    return low;
  }

  // Each offer and each entry finds its new place by counting those that come before it.
  TW_DEVICE void merge(int count, RowTeam team, ListScratch& scratch) {
    constexpr int kTogether = 8;
    const Entry* offers = reinterpret_cast<const Entry*>(scratch.offers);
    Entry* merged = reinterpret_cast<Entry*>(scratch.spare);
    platform::barrier();
    TW_ROLLED for (int item = team.n; item < count + size_; item += team.threads) {
      const Entry own = item < count ? offers[item] : entries_[item - count];
      int place = item < count ? place_of(own) : item - count, other = 0;
      TW_ROLLED for (; other + kTogether <= count && place < limit_; other += kTogether) {
        TW_UNROLL for (int n = 0; n < kTogether; ++n) place += precedes(offers[other + n], own);
      }
      TW_ROLLED for (; other < count && place < limit_; ++other) place +=
          precedes(offers[other], own);
      if (place < limit_) merged[place] = own;
    }
    platform::barrier();
    scratch.spare = memory();
    entries_ = merged;
    size_ = lesser(size_ + count, limit_);
    if (size_ == limit_) bar_ = entries_[size_ - 1];
  }

  Entry* entries_;
  int size_, limit_;
  Entry bar_;  // the threshold: only an entry that precedes it can enter the list
};

}  // namespace TW_ABI
}  // namespace tilewright
