// A scope says which elements a reduction in rounds covers: a few of one thread's, or whole rows.
#pragma once

#include "tilewright/kernel/fixed/constants.hpp"

namespace tilewright {
inline namespace TW_ABI {

// `Count` of the elements that a thread has of each of its rows.
template <class D, int Count>
struct RowElements {
  bool exists[Count];  // whether the rows have it
  i32 index[Count];    // its place in them

  TW_DEVICE RowElements(const typename D::Place& place, int first) {
    TW_UNROLL for (int n = 0; n < Count; ++n) {
      exists[n] = first + n < D::kRowElements && place.row_has(first + n);
      index[n] = place.index(first + n);
    }
  }
};

template <class D, int Count>
struct ThreadScope : RowElements<D, Count> {
  static constexpr bool kWhole = false;
  static constexpr LaterExp kLaterExp = LaterExp::kNone;

  // The elements of each row in the whole scope.
  TW_DEVICE int count() const {
    int found = 0;
    TW_UNROLL for (int n = 0; n < Count; ++n) found += this->exists[n];
    return found;
  }

  // Merges a state for each row with those of the scope's other threads.
  template <class Reducer, class States>
  TW_DEVICE void merge(States&) {}
};

template <class D, class Merge>
struct BlockScope : RowElements<D, D::kRowElements> {
  static constexpr bool kWhole = true;
  static constexpr LaterExp kLaterExp = D::Tile::kLaterExp;
  Merge threads;

  TW_DEVICE int count() const { return int(D::kCount); }

  template <class Reducer, class States>
  TW_DEVICE void merge(States& states) {
    threads.template merge<Reducer>(states);
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
