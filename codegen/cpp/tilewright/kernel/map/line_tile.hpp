// A thread's inputs in the `lines` kernels. Each run is whole and aligned, or is one element that
// is broadcast along the line.
#pragma once

#include "tilewright/kernel/numbers.hpp"
#include "tilewright/kernel/subscripts.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, int V, int U, bool Lean = false>
class LineTile {
  static constexpr int kInputs = Traits<P>::kInputs;

  template <class T>
  struct Widened {
    decltype(widen(Vector<T, V>{}[0])) at[V];
  };
  template <class... T>
  static Tuple<Widened<T>...> widened_types(List<T...>);

 public:
  using Where = Runs<i32, Traits<P>::kOperands, U, Pattern::kLines, Lean>;

  // One widened run of each input. Its `apply` lets it stand in for a Tile.
  struct Run {
    decltype(widened_types(typename P::Inputs{})) inputs = {};

    template <class Function>
    TW_DEVICE auto apply(int, int e, Function function) const {
      return call_with<kInputs>(function,
                                [&](auto at) { return get<decltype(at)::value>(inputs).at[e]; });
    }
  };

  // R is the number of functors, as in Locator.
  template <u32 Reads, int R, class Args>
  TW_DEVICE void load(const Args& args, const Where& runs, const typename P::Functor* functors) {
    tile_.template each<Reads & ~Traits<P>::kGathered>([&](auto at, auto& vectors) {
      constexpr int i = decltype(at)::value;
      using T = FullType<P, i>;
      if constexpr (kHasCursor<T>) {
        tile_.template load_operand<false>(vectors, args, i, runs, runs.count);
      } else if (runs.step(args, i) == 0) {
        // The element is broadcast later, in `widened`. Doing it here would make the other inputs'
        // loads wait for this one.
        const u64 number = reinterpret_cast<uintptr_t>(args.operand[i].begin);
        TW_UNROLL for (int k = 0; k < U; ++k) {
          vectors[k].words[0] = u32(number);
          if constexpr (sizeof(T) == 8) vectors[k].words[1] = u32(number >> 32);
          if (runs.count[k] != 0 && !args.operand[i].is_number())
            platform::load<sizeof(T)>(vectors[k].words, runs.template address<T>(args, i, k));
        }
      } else {
        TW_UNROLL for (int k = 0; k < U; ++k) {
          if (runs.count[k] != 0) load_vector(vectors[k], runs.template address<T>(args, i, k));
        }
      }
    });
    gather<P, Reads, R>(tile_, args, runs, functors);
  }

  // A broadcast element is widened only once.
  template <u32 Reads, class Args>
  TW_DEVICE Run widened(const Args& args, const Where& runs, int k) {
    Run run;
    tile_.template each<Reads>([&](auto at, auto& vectors) {
      constexpr int i = decltype(at)::value;
      auto& values = get<i>(run.inputs).at;
      if (!(Traits<P>::kGathered >> i & 1) && !kHasCursor<FullType<P, i>> &&
          runs.step(args, i) == 0) {
        const auto one =
            widen_broadcast<(kNumbersInTile<P> >> i & 1) != 0>(vectors[k][0], args.operand[i]);
        TW_UNROLL for (auto& value : values) value = one;
      } else {
        TW_UNROLL for (int e = 0; e < V; ++e) values[e] = widen(vectors[k][e]);
      }
    });
    return run;
  }

 private:
  InputTile<P, V, U> tile_;
};

}  // namespace TW_ABI
}  // namespace tilewright
