// A scope says which elements a reduction in rounds covers: a few of one thread's, or whole rows.
#pragma once

#include "tilewright/kernel/fixed/constants.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Describes `Count` consecutive elements of a thread's share of a row. They lie at the same places
// in each of its rows.
template <class D, int Count>
struct RowElements {
  bool exists[Count];  // false past the end of the row
  i32 index[Count];    // the element's `index`

  TW_DEVICE RowElements(const typename D::Place& place, int first) {
    TW_UNROLL for (int n = 0; n < Count; ++n) {
      exists[n] = first + n < D::kRowElements && place.row_has(first + n);
      index[n] = place.index(first + n);
    }
  }
};

// A few elements of one thread. Nothing is merged with other threads.
template <class D, int Count>
struct ThreadScope : RowElements<D, Count> {
  static constexpr bool kWhole = false;
  static constexpr LaterExp kLaterExp = LaterExp::kNone;

  // How many elements of one row the scope covers.
  TW_DEVICE int count() const {
    int found = 0;
    TW_UNROLL for (int n = 0; n < Count; ++n) found += this->exists[n];
    return found;
  }

  // Merges each row's state across the threads of the scope, of which there is only one here.
  template <class Reducer, class States>
  TW_DEVICE void merge(States&) {}
};

// Whole rows, which the threads of a block or a cluster hold between them.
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
