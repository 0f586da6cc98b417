// A fragment is what one thread has of one operand: a few vectors, packed as they lie in memory.
#pragma once

#include "tilewright/block/cursor_io.hpp"
#include "tilewright/core/reducers.hpp"
#include "tilewright/kernel/fixed/distribution.hpp"

namespace tilewright {
inline namespace TW_ABI {

// The address of the element at `offset`. For a 4-bit type the offset must be even.
template <class T>
TW_DEVICE char* byte_of(char* data, i64 offset) {
  return data + (kIsPacked<T> ? offset >> 1 : offset * i64(sizeof(T)));
}

// The fragment of operand I, whose elements have type T. Each run is one load or store.
template <class D, int I, class T>
struct Fragment {
  using Place = typename D::Place;
  static constexpr int kWidth = D::Tile::kAccesses[I].width;
  static constexpr int kVectors = D::template kSlots<I> / kWidth;
  using Run = Vector<T, kWidth>;
  static constexpr int kUnit = kIsPacked<T> ? 2 : 1;  // the fewest elements that can be moved alone
  // Whether runs lie along the run-time axis, so that a tensor may end in the middle of one.
  static constexpr bool kRagged = kWidth > kUnit&& D::template Axis<D::kLast>::kOwn > 1 &&
                                  D::template kSlotStride<D::kLast, I> % kWidth != 0;

  Run runs[kVectors] = {};

  static TW_DEVICE int run_of(int element) {
    return int(u32(D::template slot_of<I>(element)) / kWidth);
  }
  // The first of the thread's elements whose value lies in this lane of this run.
  static TW_DEVICE int element_of(int run, int lane = 0) {
    return D::template first_element_of<I>(run * kWidth + lane);
  }

  TW_DEVICE auto operator[](int element) const {
    return widen(runs[run_of(element)][int(u32(D::template slot_of<I>(element)) % kWidth)]);
  }

  // Sets every slot to value(element), converted to T.
  template <class Value>
  TW_DEVICE void assign(Value value) {
    TW_UNROLL for (int k = 0; k < kVectors; ++k) {
      decltype(value(0)) values[kWidth];
      TW_UNROLL for (int lane = 0; lane < kWidth; ++lane) values[lane] = value(element_of(k, lane));
      runs[k].convert_from(values);
    }
  }

  // Loads run k from `from`, unless it lies outside the tensor. With `Tail` the tensor may end
  // inside the run. It is then loaded piece by piece, and a missing piece repeats the first.
  template <bool Tail>
  TW_DEVICE void load(int k, const Place& place, const char* from) {
    if (!has<Tail>(place, k, 0)) return;
    if constexpr (Tail && kRagged) {
      TW_UNROLL for (int lane = 0; lane < kWidth; lane += kUnit) {
        Vector<T, kUnit> unit;
        load_vector(unit, from + (has<Tail>(place, k, lane) ? lane * kBitsOf<T> / 8 : 0));
        TW_UNROLL for (int e = 0; e < kUnit; ++e) runs[k].set(lane + e, unit[e]);
      }
    } else {
      load_vector(runs[k], from);
    }
  }

  // Calls write(address, vector) for run k, or with `Tail` for each piece of it that the tensor
  // has.
  template <bool Tail, class Write>
  TW_DEVICE void store(int k, const Place& place, char* to, Write write) const {
    if constexpr (Tail && kRagged) {
      TW_UNROLL for (int lane = 0; lane < kWidth; lane += kUnit) {
        Vector<T, kUnit> unit;
        TW_UNROLL for (int e = 0; e < kUnit; ++e) unit.set(e, runs[k][lane + e]);
        if (has<Tail>(place, k, lane)) write(to + lane * kBitsOf<T> / 8, unit);
      }
    } else if (has<Tail>(place, k, 0)) {
      write(to, runs[k]);
    }
  }

  template <bool Tail>
  static TW_DEVICE bool has(const Place& place, int k, int lane) {
    return place.template has_value<I, Tail>(element_of(k, lane));
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
