// A few elements of one row of each operand, between shared memory and a thread's registers.
#pragma once

#include "tilewright/kernel/boxes/walk.hpp"
#include "tilewright/kernel/tile.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Where one operand's chunk lies in shared memory. All threads take the same one of its paths.
struct ChunkPlace {
  char* first;
  int step;  // bytes
  int alignment;

  // They are widened on each path, so that none packs what the next step would unpack.
  template <class T, int W>
  TW_DEVICE void load(Wide<T> (&values)[W]) const {
    if (W > 1 && alignment >= Vector<T, W>::kAccess) {
      Vector<T, W> vector;
      load_vector(vector, first);
      TW_UNROLL for (int e = 0; e < W; ++e) values[e] = widen(vector[e]);
    } else if (W > 1 && step == 0) {
      const Wide<T> value = widen(load_element(reinterpret_cast<const T*>(first)));
      TW_UNROLL for (Wide<T>& each : values) each = value;
    } else {
      TW_UNROLL for (int e = 0; e < W; ++e) values[e] =
          widen(load_element(reinterpret_cast<const T*>(first + e * step)));
    }
  }

  template <class T, int W>
  TW_DEVICE void store(const Vector<T, W>& vector) const {
    if (W > 1 && alignment >= Vector<T, W>::kAccess) return store_vector(first, vector);
    TW_UNROLL for (int e = 0; e < W; ++e)
        store_element(reinterpret_cast<T*>(first + e * step), vector[e]);
  }
};

// W widened elements of each input. It serves where a Tile of one run does.
template <class Types, int W>
struct Chunk;

template <class... T, int W>
struct Chunk<List<T...>, W> {
  template <class Element>
  struct Values {
    Wide<Element> at[W];
  };
  Tuple<Values<T>...> inputs = {};

  // place_of(i) is the ChunkPlace of input i.
  template <u32 Mask, class PlaceOf>
  TW_DEVICE void load(PlaceOf place_of) {
    for_each<sizeof...(T)>([&](auto at) {
      constexpr int i = decltype(at)::value;
      if constexpr (Mask >> i & 1) place_of(i).template load<Nth<i, List<T...>>>(get<i>(inputs).at);
    });
  }

  template <class Function>
  TW_DEVICE auto apply(int, int e, Function function) const {
    return call_with<sizeof...(T)>(function,
                                   [&](auto at) { return get<decltype(at)::value>(inputs).at[e]; });
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
