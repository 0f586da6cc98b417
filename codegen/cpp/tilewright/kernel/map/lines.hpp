// Elementwise, for lines of whole runs along which no key changes. A thread stays in one line, so
// it finds its place and works out its subscripts once.
#pragma once

#include "tilewright/kernel/map/line_tile.hpp"
#include "tilewright/kernel/map/walks.hpp"
#include "tilewright/kernel/numbers.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol>
class ElementwiseLines {
 public:
  using Sizes = KernelSizes<P, Pol, Method::kLines>;
  using Args = ArgumentsOf<P, LineWalk>;

  static TW_DEVICE void run(const Args& args) {
    const LineWalk& walk = args.walk;
    const i32 thread = i32(args.block()) * args.walk.block_threads + platform::thread_id();
    if (thread >= walk.threads) return;
    const Division<i32> line = walk.lanes.divide(thread);
    const i32 lanes = i32(walk.lanes.length);
    Where runs{{}, {V}, kInnerN};
    runs.at[0].locate_from(args, kInnerM, walk.outer, line.quotient);
    runs.at[0].move(args, kInnerN, line.remainder * V);
    runs.repeat(args, kInnerN, lanes * V);
    TW_UNROLL for (int k = 1; k < U; ++k) runs.count[k] =
        line.remainder + k * lanes < walk.runs ? V : 0;

    typename P::Functor functor{};
    read_numbers(functor, args);
    functor.start(args.constants);
    args.await_memory();
    LineTile<P, V, U> tile;
    tile.template load<kReads, 1>(args, runs, &functor);
    const auto locator = [&](auto output) {
      return Locator<P, Traits<P>::kInputs + decltype(output)::value, 1, Args, Where>{args, runs,
                                                                                      &functor};
    };
    Picked picks[Traits<P>::kOutputs] = {};
    for_each<Traits<P>::kOutputs>([&](auto at) {
      if constexpr (Traits<P>::kScattered >> decltype(at)::value & 1)
        picks[at] = locator(at).pick(0, 0);
    });

    TW_UNROLL for (int k = 0; k < U; ++k) {
      if (runs.count[k] == 0) continue;
      const auto inputs = tile.template widened<kReads>(args, runs, k);
      const auto result = [&](int e) { return inputs.apply(0, e, functor); };
      pack_results<typename P::Outputs, V, Traits<P>::kScattered>(
          result, [&](auto at, const auto& vector) {
            constexpr int i = Traits<P>::kInputs + decltype(at)::value;
            if constexpr (!(P::kSubscripted >> i & 1)) {
              store_run<false, Pattern::kDense>(runs.template address<FullType<P, i>>(args, i, k),
                                                1, V, vector);
            } else if (locator(at).holds_along_runs()) {
              detail::scatter_run<false>(vector, locator(at), k, picks[at]);
            } else {
              detail::scatter<false>(vector, locator(at), k);
            }
          });
    }
  }

 private:
  static constexpr int V = Sizes::kVector, U = Sizes::kBatch;
  static constexpr u32 kReads = Traits<P>::kLastReads;
  using Where = typename LineTile<P, V, U>::Where;
};

}  // namespace TW_ABI
}  // namespace tilewright
