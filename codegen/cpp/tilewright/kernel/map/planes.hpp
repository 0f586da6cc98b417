// Elementwise, for subscripts that change along the fastest axis and repeat from one plane to the
// next, as in padding and resizing. A thread computes one element of each of several planes.
#pragma once

#include "tilewright/kernel/map/plane_tile.hpp"
#include "tilewright/kernel/map/walks.hpp"
#include "tilewright/kernel/numbers.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol>
class ElementwisePlanes {
 public:
  using Sizes = KernelSizes<P, Pol, Method::kPlanes>;
  using Args = ArgumentsOf<P, LineWalk>;

  static TW_DEVICE void run(const Args& args) {
    const LineWalk& walk = args.walk;
    const i32 thread = i32(args.block()) * walk.block_threads + platform::thread_id();
    if (thread >= walk.threads) return;
    const Division<i32> split = walk.lanes.divide(thread);
    const i32 first = split.quotient * walk.planes;
    const i32 planes = lesser(i32(args.axis[kInnerN].extent.length) - first, walk.planes);
    Where run{{}, {V}, kInnerN};
    run.at[0].locate_from(args, kInnerM, walk.outer, split.remainder);
    run.at[0].move(args, kInnerN, first);

    typename P::Functor functor{};
    read_numbers(functor, args);
    functor.start(args.constants);
    args.await_memory();
    PlaneTile<P, V> tile;
    tile.template find<kReads>(args, run, &functor);
    TW_ROLLED for (i32 plane = 0; plane < planes; plane += V) {
      run.count[0] = lesser(planes - plane, +V);
      tile.template load_from<kReads>(plane, args, run);
      const auto result = [&](int e) { return tile.apply(0, e, functor); };
      pack_results<typename P::Outputs, V, Traits<P>::kScattered>(
          result, [&](auto at, const auto& vector) {
            store<Traits<P>::kInputs + decltype(at)::value>(vector, plane, args, run, functor);
          });
    }
  }

 private:
  static constexpr int V = Sizes::kVector;
  static constexpr u32 kReads = Traits<P>::kLastReads;
  using Where = typename PlaneTile<P, V>::Where;

  template <int I, class T>
  static TW_DEVICE void store(const Vector<T, V>& vector, i32 plane, const Args& args, Where run,
                              [[maybe_unused]] const typename P::Functor& functor) {
    run.at[0].offset[I] += plane * run.step(args, I);
    if constexpr (P::kSubscripted >> I & 1) {
      const Locator<P, I, 1, Args, Where> locator{args, run, &functor};
      detail::scatter_run</*Streaming=*/false>(vector, locator, 0, locator.pick(0, 0));
    } else {
      visit_planes<V>(run.template address<T>(args, I, 0), run.step(args, I), run.count[0],
                      [&](int e, T* to) { store_element(to, vector[e]); });
    }
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
