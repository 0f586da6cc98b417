// A patch is U steps of W rows: what a thread moves between shared memory and its registers at
// once.
#pragma once

#include "tilewright/kernel/boxes/walk.hpp"
#include "tilewright/kernel/numbers.hpp"
#include "tilewright/kernel/tile.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Where one operand's patch lies. All threads have the same `access`, so its branches never
// diverge.
template <int W>
struct PatchPlace {
  char* box;              // in global memory
  u32 first;              // an address in shared memory, or a direct output's bytes from `box`
  int step, slot_stride;  // bytes
  PatchAccess access;
  // The row of each slot, counted from the first. An empty slot repeats the first row, and so stays
  // within the box.
  const int (&rows)[W];
  const Memory& operand;

  // Each branch widens its own elements. Otherwise some would pack a vector only to have it
  // unpacked.
  template <class T, bool MayBeNumber, int U>
  TW_DEVICE void load(Wide<T> (&values)[U][W]) const {
    if (W > 1 && access == PatchAccess::kAcross) {
      TW_UNROLL for (int k = 0; k < U; ++k) {
        Vector<T, W> vector;
        load_vector(vector, element<T>(k, 0));
        TW_UNROLL for (int e = 0; e < W; ++e) values[k][e] = widen(vector[e]);
      }
    } else if (W > 1 && access == PatchAccess::kSame) {
      TW_UNROLL for (int k = 0; k < U; ++k) {
        const Wide<T> value = widen_broadcast<MayBeNumber>(load_element(element<T>(k, 0)), operand);
        TW_UNROLL for (Wide<T>& each : values[k]) each = value;
      }
    } else if (U > 1 && access == PatchAccess::kAlong) {
      TW_UNROLL for (int e = 0; e < W; ++e) {
        Vector<T, U> vector;
        load_vector(vector, element<T>(0, e));
        TW_UNROLL for (int k = 0; k < U; ++k) values[k][e] = widen(vector[k]);
      }
    } else {
      TW_UNROLL for (int k = 0; k < U; ++k) {
        TW_UNROLL for (int e = 0; e < W; ++e) values[k][e] = widen(load_element(element<T>(k, e)));
      }
    }
  }

  // Empty slots write to the first slot's address, so the first slot is stored last.
  template <class T, class From, int U>
  TW_DEVICE void store(const From (&values)[U][W]) const {
    if (U > 1 && access == PatchAccess::kAlong) {
      TW_UNROLL for (int e = W - 1; e >= 0; --e) {
        From row[U];
        TW_UNROLL for (int k = 0; k < U; ++k) row[k] = values[k][e];
        Vector<T, U> vector;
        vector.convert_from(row);
        store_vector(element<T>(0, e), vector);
      }
      return;
    }
    Vector<T, W> vectors[U];
    TW_UNROLL for (int k = 0; k < U; ++k) vectors[k].convert_from(values[k]);
    const auto store_at = [&](bool across, auto address) {
      if (W > 1 && across) {
        TW_UNROLL for (int k = 0; k < U; ++k) store_vector(address(k, 0), vectors[k]);
        return;
      }
      TW_UNROLL for (int k = 0; k < U; ++k) {
        TW_UNROLL for (int e = W - 1; e >= 0; --e) store_element(address(k, e), vectors[k][e]);
      }
    };
    if (access >= PatchAccess::kDirectSingly) {
      store_at(access == PatchAccess::kDirectAcross,
               [&](int k, int e) { return reinterpret_cast<T*>(box + i32(offset(k, e))); });
    } else {
      store_at(access == PatchAccess::kAcross, [&](int k, int e) { return element<T>(k, e); });
    }
  }

 private:
  TW_DEVICE u32 offset(int k, int e) const {
    return first + k * step + (e == 0 ? 0 : rows[e] * slot_stride);
  }

  template <class T>
  TW_DEVICE T* element(int k, int e) const {
    return reinterpret_cast<T*>(platform::shared_pointer(offset(k, e)));
  }
};

// A widened patch of each input. Its `apply` lets it stand in for a Tile of U runs across rows.
template <class Types, int U, int W>
struct Patch;

template <class... T, int U, int W>
struct Patch<List<T...>, U, W> {
  static constexpr int kSteps = U;

  template <class Element>
  struct Values {
    Wide<Element> at[U][W];
  };
  Tuple<Values<T>...> inputs = {};

  // place_of(At<i>) is the PatchPlace of operand i. Numbers is the problem's kNumbersInTile.
  template <u32 Mask, u32 Numbers, class PlaceOf>
  TW_DEVICE void load(PlaceOf place_of) {
    for_each<sizeof...(T)>([&](auto at) {
      constexpr int i = decltype(at)::value;
      if constexpr (Mask >> i & 1)
        place_of(at).template load<Nth<i, List<T...>>, (Numbers >> i & 1) != 0>(get<i>(inputs).at);
    });
  }

  template <class Function>
  TW_DEVICE auto apply(int k, int e, Function function) const {
    return call_with<sizeof...(T)>(
        function, [&](auto at) { return get<decltype(at)::value>(inputs).at[k][e]; });
  }

  // Stores result(k, e), which has a value for each of Outputs, in the operands after the inputs.
  template <class Outputs, class Result, class PlaceOf>
  static TW_DEVICE void store(Result result, PlaceOf place_of) {
    using Results = decltype(as_tuple(result(0, 0)));
    Results results[U][W];
    TW_UNROLL for (int n = 0; n < U * W; ++n) results[n / W][n % W] =
        as_tuple(result(n / W, n % W));
    for_each<Outputs::kSize>([&](auto at) {
      constexpr int i = decltype(at)::value;
      Nth<i, typename Results::Types> values[U][W];
      TW_UNROLL for (int n = 0; n < U * W; ++n) values[n / W][n % W] =
          get<i>(results[n / W][n % W]);
      place_of(At<int(sizeof...(T)) + i>{}).template store<Nth<i, Outputs>>(values);
    });
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
