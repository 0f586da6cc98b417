// The static distribution: which block and which thread own each element, and where it lies.
//
// Along each axis an element's place is
//
//   tile * extent + (repeat * threads + thread) * vector + lane
//
// `element` always means a number among the elements of one thread. They are numbered with axis 0
// fastest, so element `row * kRowElements + n` is the thread's n-th in that row. These numbers are
// constants once loops are unrolled.
//
// The last tile along an axis may be short, so a thread may own elements that the tensors lack.
#pragma once

#include "tilewright/kernel/fixed/constants.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class Layout, class Tile, class Axes = CountTo<sizeof Layout::kAxes / sizeof(FixedAxis)>>
struct Distribution;

template <class L, class T, int... A>
struct Distribution<L, T, Sequence<A...>> {
  using Layout = L;
  using Tile = T;
  static constexpr int kRank = sizeof...(A), kLast = kRank - 1;

  template <int X>
  struct Axis {
    static constexpr bool kIsReduced = X < L::kReduced;
    static constexpr i64 kLength = L::kAxes[X].length;
    static constexpr int kIndexStride = int(L::kAxes[X].index_stride);
    static constexpr int kVector = T::kSplits[X].vector, kThreads = T::kSplits[X].threads;
    static constexpr int kThreadStride = T::kSplits[X].thread_stride;
    static constexpr int kOwn = kVector * T::kSplits[X].repeats;  // the places of one thread
    static constexpr int kExtent = kOwn * kThreads;               // the places of one tile
    static constexpr i64 kTiles = X == kLast ? 1 : ceil_div<i64>(kLength, kExtent);
    // The number of places in the last, shortest tile. On the run-time axis it may be as few as 1.
    static constexpr int kLeast = X == kLast ? 1 : int(kLength - (kTiles - 1) * kExtent);
    // Whether a thread has either all of its places on this kept axis or none.
    static constexpr bool kAllOrNone =
        !kIsReduced && (X == kLast ? kOwn == 1 : kOwn == kVector && kLength % kVector == 0);
    // The difference in element number between a thread's consecutive places on this axis.
    static constexpr int kElementStride =
        ((A < X ? T::kSplits[A].vector * T::kSplits[A].repeats : 1) * ...);

    // `own` says which of the thread's kOwn places an element has, and `distance` how far that lies
    // from the thread's first place. The divisions are unsigned, since nvcc 13 miscompiles signed
    // ones in loops that it unrolls late.
    static TW_HOST_DEVICE constexpr int own(int element) {
      return int(u32(element) / kElementStride % kOwn);
    }
    static TW_HOST_DEVICE constexpr int distance(int element) {
      const u32 place = u32(own(element));
      return int(place / kVector * (kThreads * kVector) + place % kVector);
    }
  };

  // kElements, kRowElements and kRows count what one thread has. kCount is the length of a row.
  static constexpr int kThreads = (Axis<A>::kThreads * ...);
  static constexpr int kElements = (Axis<A>::kOwn * ...);
  static constexpr int kRowElements = ((Axis<A>::kIsReduced ? Axis<A>::kOwn : 1) * ...);
  static constexpr int kRows = kElements / kRowElements;  // each may be shared with other threads
  static constexpr int kRowThreads = ((Axis<A>::kIsReduced ? Axis<A>::kThreads : 1) * ...);
  static constexpr i64 kCount = ((Axis<A>::kIsReduced ? Axis<A>::kLength : 1) * ...);
  static constexpr i64 kRowTiles = ((Axis<A>::kIsReduced ? Axis<A>::kTiles : 1) * ...);
  // The tiles of a row that one block takes, one after the other.
  static constexpr int kSteps = int(ceil_div<i64>(kRowTiles, T::kParts));
  // Whether a row has both whole tiles and short ones, which reach past the end of a reduced axis.
  static constexpr bool kSomeTilesShort =
      ((!Axis<A>::kIsReduced || Axis<A>::kLength >= Axis<A>::kExtent) && ...) &&
      ((Axis<A>::kIsReduced && Axis<A>::kLeast < Axis<A>::kExtent) || ...);
  // kBlocks is the number of blocks for each tile of the run-time axis, and kFixedRows the number
  // of rows for each of its places.
  static constexpr i64 kBlocks = T::kParts * ((Axis<A>::kIsReduced ? 1 : Axis<A>::kTiles) * ...);
  static constexpr i64 kFixedRows =
      ((Axis<A>::kIsReduced || A == kLast ? 1 : Axis<A>::kLength) * ...);

  template <int X, int Operand>
  static constexpr i64 kStride = L::kAxes[X].stride[Operand];
  template <int X, int Operand>
  static constexpr int kSharedStride = T::kAccesses[Operand].shared_stride[X];
  template <int X, int Operand>
  static constexpr int kSlotStride = T::kAccesses[Operand].slot_stride[X];

  // A thread keeps kSlots values of an operand. Elements share a slot if they differ only along
  // axes where the operand is broadcast, or if overlapping windows read them from the same address.
  template <int Operand>
  static constexpr int kSlots = 1 + (((Axis<A>::kOwn - 1) * kSlotStride<A, Operand>)+...);
  template <int Operand>
  static TW_DEVICE int slot_of(int element) {
    return ((Axis<A>::own(element) * kSlotStride<A, Operand>)+...);
  }
  template <int Operand>
  static TW_DEVICE int first_element_of(int slot) {
    return ((first_place_of<A, Operand>(u32(slot)) * Axis<A>::kElementStride) + ...);
  }

  // A bit for each axis along which an operand's value changes.
  template <int Operand>
  static constexpr u32 kVaries = ((u32(kSlotStride<A, Operand> != 0) << A) | ...);
  // The thread's first element that has the same coordinates as `element` on the axes in the mask
  // `axes`.
  static TW_DEVICE int first_alike(int element, u32 axes) {
    return ((axes >> A & 1 ? Axis<A>::own(element) * Axis<A>::kElementStride : 0) + ...);
  }

  // Whether a thread's windows overlap: the reduced axis W runs over a window, and a step along the
  // kept axis X moves that window by less than its length.
  template <int W, int X, int Operand>
  static constexpr bool kOverlaps =
      Axis<W>::kIsReduced && !Axis<X>::kIsReduced && Axis<W>::kOwn > 1 && Axis<X>::kOwn > 1 &&
      kSlotStride<W, Operand> <= kSlotStride<X, Operand>&& kSlotStride<X, Operand> <
          kSlotStride<W, Operand>* Axis<W>::kOwn;

  // The coordinate along axis X, among the thread's own elements, of the first element that uses
  // `slot`. A slot that several windows share belongs to the first of them.
  template <int X, int Operand>
  static TW_DEVICE int first_place_of([[maybe_unused]] u32 slot) {
    constexpr int kPartner =
        ((kOverlaps<A, X, Operand> || kOverlaps<X, A, Operand> ? A + 1 : 0) + ...) - 1;
    if constexpr (kSlotStride<X, Operand> == 0) {
      return 0;
    } else if constexpr (kPartner < 0) {
      return int(slot / kSlotStride<X, Operand> % Axis<X>::kOwn);
    } else {
      constexpr int kWindow = X < kPartner ? X : kPartner, kKept = X + kPartner - kWindow;
      constexpr u32 kUnit = kSlotStride<kWindow, Operand>,
                    kStep = kSlotStride<kKept, Operand> / kUnit;
      constexpr u32 kLength = Axis<kWindow>::kOwn;
      const u32 place = slot / kUnit % (kLength + kStep * (Axis<kKept>::kOwn - 1));
      const u32 window = place < kLength ? 0 : (place - kLength) / kStep + 1;
      return int(X == kKept ? window : place - window * kStep);
    }
  }

  // The distance in an operand's memory, in elements, from a thread's first element to this one.
  template <int Operand>
  static TW_DEVICE i64 distance(int element) {
    return ((Axis<A>::distance(element) * kStride<A, Operand>)+...);
  }

  // One thread's position: its block's tile, and its own offset within that tile.
  struct Place {
    u32 tile[kRank];
    int first[kRank];  // the thread's first place within the tile
    int room[kRank];   // how many of the tile's places lie inside the tensors
    int part;
    int step;  // which of the block's tiles of a row this is
    u32 thread;
    // A thread is spare if all its places on a kAllOrNone axis lie outside the tensors. It is moved
    // to the start of the tile on that axis, so that its loads need no bounds test. It must store
    // nothing.
    bool is_spare = false;
    // True while the current tile is known to be whole along the reduced axes. The pipeline sets it
    // around a second copy of its loop body, from which the compiler then drops the bounds tests.
    bool is_inside = false;

    TW_DEVICE Place(u32 block, u32 number, i64 length)
        : part(int(block % T::kParts)), thread(number) {
      ((first[A] = thread_digit<A>() * Axis<A>::kVector), ...);
      block /= T::kParts;
      (enter_tile<A, /*Reduced=*/false>(block), ...);
      tile[kLast] = block;
      constexpr int kExtent = Axis<kLast>::kExtent;
      room[kLast] = kExtent == 1 ? 1 : int(lesser<i64>(length - i64(block) * kExtent, kExtent));
      go_to_step(0);
      (stay_inside<A>(), ...);
    }

    // The number of tiles of a row that this block takes.
    TW_DEVICE int steps() const {
      return kRowTiles % T::kParts == 0 || part < kRowTiles % T::kParts ? kSteps : kSteps - 1;
    }

    TW_DEVICE void go_to_step(int next) {
      step = next;
      [[maybe_unused]] u32 number = u32(step * T::kParts + part);
      (enter_tile<A, /*Reduced=*/true>(number), ...);
    }

    TW_DEVICE bool tile_is_whole() const {
      return ((!Axis<A>::kIsReduced || room[A] == Axis<A>::kExtent) && ...);
    }

    // `has_row` tests the bounds of the kept axes, and `row_has` those of the reduced axes.
    TW_DEVICE bool has_row(int row) const {
      return (u32(Axis<A>::kIsReduced || reaches<A>(row * kRowElements)) & ...);
    }
    TW_DEVICE bool row_has(int element) const {
      return (u32(!Axis<A>::kIsReduced || reaches<A>(element)) & ...);
    }
    // Whether this element's slot lies inside the operand. Axes along which the operand is
    // broadcast are not tested. Unless `Tail` is set, the caller knows that is_at_tail() is false,
    // so the run-time axis is not tested either.
    template <int Operand, bool Tail>
    TW_DEVICE bool has_value(int element) const {
      return (u32(kSlotStride<A, Operand> == 0 || (A == kLast && !Tail) || reaches<A>(element)) &
              ...);
    }
    // Whether the run-time axis ends before this thread's last place on it.
    TW_DEVICE bool is_at_tail() const { return !reaches<kLast>(kElements - 1); }

    // Offsets in elements from the start of an operand: to the tile, to this thread's first
    // element, and to any of its elements.
    template <int Operand>
    TW_DEVICE i64 tile_offset() const {
      return ((i64(tile[A]) * (Axis<A>::kExtent * kStride<A, Operand>)) + ...);
    }
    template <int Operand>
    TW_DEVICE i64 thread_offset() const {
      constexpr i64 kReach = ((Axis<A>::kExtent * Axis<A>::kTiles * kStride<A, Operand>)+...);
      using Offset = Either<(kReach < highest<i32>()), u32, u64>;
      const Offset near =
          ((Offset(A == kLast ? first[A] : coordinate<A>(0)) * Offset(kStride<A, Operand>)) + ...);
      return i64(tile[kLast]) * (Axis<kLast>::kExtent * kStride<kLast, Operand>)+i64(near);
    }
    template <int Operand>
    TW_DEVICE i64 offset(int element) const {
      return thread_offset<Operand>() + distance<Operand>(element);
    }
    // The offset, in elements, from the start of the tile's copy in shared memory.
    template <int Operand>
    TW_DEVICE int shared_offset(int element) const {
      return ((first[A] * kSharedStride<A, Operand>)+...) +
             ((Axis<A>::distance(element) * kSharedStride<A, Operand>)+...);
    }

    // The element's `index`. For an element past the end of the row the sum may wrap, harmlessly.
    TW_DEVICE i32 index(int element) const {
      return i32(((u32(coordinate<A>(0)) * u32(Axis<A>::kIndexStride)) + ...) +
                 ((u32(Axis<A>::distance(element)) * u32(Axis<A>::kIndexStride)) + ...));
    }

    // The number of one of this thread's rows among all rows of the call.
    TW_DEVICE i64 row_number(int row) const {
      i64 number = 0, rows = 1;
      ((number += Axis<A>::kIsReduced ? 0 : coordinate<A>(row * kRowElements) * rows,
        rows *= Axis<A>::kIsReduced ? 1 : Axis<A>::kLength),
       ...);
      return number;
    }

    // With `Reduced`, this thread's number among the threads that share its rows. Without, the
    // number of that group of threads within the block. Both increase with the thread id.
    template <bool Reduced>
    TW_DEVICE int rank_among() const {
      return ((Axis<A>::kIsReduced == Reduced ? thread_digit<A>() * kFasterThreads<A> : 0) + ...);
    }

   private:
    // This thread's coordinate among the block's threads along axis X.
    template <int X>
    TW_DEVICE int thread_digit() const {
      if (Axis<X>::kThreads == 1) return 0;
      const u32 digits = thread / Axis<X>::kThreadStride;
      const bool is_slowest = Axis<X>::kThreadStride * Axis<X>::kThreads == kThreads;
      return int(is_slowest ? digits : digits % Axis<X>::kThreads);
    }

    template <int X>
    TW_DEVICE void stay_inside() {
      if (!Axis<X>::kAllOrNone || Axis<X>::kLeast == Axis<X>::kExtent) return;
      is_spare |= first[X] >= room[X];
      first[X] = first[X] < room[X] ? first[X] : 0;
    }

    // A tile's number has one mixed-radix digit for each axis. This removes the digit of axis X
    // from `number`, and sets tile[X] and room[X] from it.
    template <int X, bool Reduced>
    TW_DEVICE void enter_tile([[maybe_unused]] u32& number) {
      using Own = Axis<X>;
      if constexpr (Own::kIsReduced == Reduced && X != kLast) {
        tile[X] = X == L::kReduced - 1 && Own::kTiles > 1 ? number : number % u32(Own::kTiles);
        number /= u32(Own::kTiles);
        room[X] = tile[X] == Own::kTiles - 1 ? Own::kLeast : Own::kExtent;
      }
    }

    template <int X>
    TW_DEVICE i64 coordinate(int element) const {
      return i64(tile[X]) * Axis<X>::kExtent + (first[X] + Axis<X>::distance(element));
    }

    // Whether an element lies inside the tensors along axis X. The test folds away at compile time
    // for an element that every thread of every tile has.
    template <int X>
    TW_DEVICE bool reaches(int element) const {
      using Own = Axis<X>;
      int distance = Own::distance(element);
      // Where vectors divide the length, one test serves all the elements of a vector.
      if (X != kLast && Own::kLength % Own::kVector == 0)
        distance -= int(u32(distance) % Own::kVector);
      return Own::kAllOrNone || (Own::kIsReduced && is_inside) ||
             (Own::kThreads - 1) * Own::kVector + distance < Own::kLeast ||
             first[X] < room[X] - distance;
    }
  };

  // What one step along axis X adds to `rank_among`: the product of the thread counts of the axes
  // that have a smaller thread stride and are of the same kind, reduced or kept.
  template <int X>
  static constexpr int kFasterThreads = ((Axis<A>::kIsReduced == Axis<X>::kIsReduced &&
                                                  Axis<A>::kThreadStride < Axis<X>::kThreadStride
                                              ? Axis<A>::kThreads
                                              : 1) *
                                         ...);

  // Describes which threads of a row might exchange values by lane: they come in groups of `count`,
  // whose ids are `gap` apart.
  struct Neighbours {
    int gap, count;
  };
  static constexpr Neighbours row_neighbours() {
    Neighbours found{kThreads, 1};
    for (int a = 0; a < L::kReduced; ++a) {
      if (T::kSplits[a].threads > 1) found.gap = lesser(found.gap, T::kSplits[a].thread_stride);
    }
    for (int turn = 0; turn < L::kReduced * L::kReduced; ++turn) {
      const AxisSplit split = T::kSplits[turn % greater(+L::kReduced, 1)];
      if (split.thread_stride == found.gap * found.count) found.count *= split.threads;
    }
    return found;
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
