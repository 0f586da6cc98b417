// Elementwise along the output's fastest axis: load a few runs of every input, compute, store.
#pragma once

#include "tilewright/kernel/map/walks.hpp"
#include "tilewright/kernel/numbers.hpp"
#include "tilewright/kernel/subscripts.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol>
class FlatPipeline {
 public:
  using Sizes =
      KernelSizes<P, Pol, kSame<Pol, policy::Elements> ? Method::kElements : Method::kFlat>;
  using Args = ArgumentsOf<P, FlatWalk>;

  static TW_DEVICE void run(const Args& args) {
    const FlatWalk& walk = args.walk;
    Offset starts[U];
    if constexpr (Pol::kNamed) {
      // The block's threads repeat over the tile until it is covered.
      constexpr TileShape kShape = Pol::kShape;
      constexpr MN kThreads = kShape.threads(platform::kWaveSize, Pol::kOrder);
      constexpr int kRepeatN = kShape.block_tile.n / (kThreads.n * V);
      constexpr i64 kRuns = i64(kRepeatN) * (kShape.block_tile.m / kThreads.m);
      const MN at = kShape.seat(platform::thread_id(), platform::kWaveSize, Pol::kOrder).at;
      const Division<i64> tile = walk.tiles_n.divide(args.block());
      TW_ROLLED for (i64 next = 0; next < kRuns; next += U) {
        TW_UNROLL for (int k = 0; k < U; ++k) {
          const i64 m =
              tile.quotient * kShape.block_tile.m + (next + k) / kRepeatN * kThreads.m + at.m;
          const i64 n = tile.remainder * kShape.block_tile.n +
                        ((next + k) % kRepeatN * kThreads.n + at.n) * V;
          starts[k] = next + k < kRuns && n < walk.tile_pitch ? m * walk.tile_pitch + n : walk.size;
        }
        process(args, starts);
      }
    } else {
      const Offset first = Offset(args.block()) * (U * Sizes::kMaxThreads) + platform::thread_id();
      TW_UNROLL for (int k = 0; k < U; ++k) starts[k] =
          (first + k * Sizes::kMaxThreads) * V - walk.lead_in;
      process(args, starts);
    }
  }

 private:
  static constexpr int V = Sizes::kVector, U = Sizes::kBatch;
  using Offset = typename Pol::Offset;
  using Where = Place<Offset, Traits<P>::kOperands>;
  using Inputs = InputTile<P, V, U>;

  static TW_DEVICE void process(const Args& args, const Offset (&starts)[U]) {
    const FlatWalk& walk = args.walk;
    const Offset length = Offset(args.axis[kInnerN].extent.length);
    Runs<Offset, Traits<P>::kOperands, U> runs{{}, {}, kInnerN};
    Division<Offset> lines[U] = {};
    int in_one_line[U];  // the count, or 0 for a run that goes on into the next line
    TW_UNROLL for (int k = 0; k < U; ++k) {
      const Offset start = greater<Offset>(starts[k], 0);
      runs.count[k] = int(clamped<Offset>(Offset(walk.size) - start, 0, starts[k] + V - start));
      in_one_line[k] = runs.count[k];
      lines[k].remainder = runs.count[k] != 0 ? start : 0;
    }
    if (!walk.outer.empty()) {
      const bool padded = Offset(walk.pitch.length) != length;
      TW_UNROLL for (int k = 0; k < U; ++k) {
        lines[k] = walk.pitch.divide(lines[k].remainder);
        runs.at[k].locate_from(args, kInnerM, walk.outer.rest(), lines[k].quotient);
        const Offset room = length - lines[k].remainder;
        if (padded) runs.count[k] = int(lesser<Offset>(runs.count[k], room));
        in_one_line[k] = runs.count[k] <= room ? runs.count[k] : 0;
      }
    }
    TW_UNROLL for (int k = 0; k < U; ++k) runs.at[k].move(args, kInnerN, lines[k].remainder);

    args.await_memory();
    Inputs inputs;
    inputs.template each<Traits<P>::kLastReads & ~Traits<P>::kGathered>(
        [&](auto at, auto& vectors) {
          constexpr int i = decltype(at)::value;
          int count[U];
          TW_UNROLL for (int k = 0; k < U; ++k) count[k] =
              walk.unbroken >> i & 1 ? runs.count[k] : in_one_line[k];
          Inputs::template load_operand<Pol::kStreaming>(vectors, args, i, runs, count);
          if constexpr (V > 1 && !kSame<FullType<P, i>, Position>) {
            TW_UNROLL for (int k = 0; k < U; ++k) {
              if (count[k] == runs.count[k]) continue;
              load_across_lines(vectors[k], args, i, runs.at[k].offset[i], lines[k], runs.count[k]);
            }
          }
        });

    typename P::Functor functor{};
    read_numbers(functor, args);
    functor.start(args.constants);
    gather<P, Traits<P>::kLastReads>(inputs, args, runs, &functor);
    TW_UNROLL for (int k = 0; k < U; ++k) {
      if (runs.count[k] == 0) continue;
      store_outputs<P, V, Pol::kStreaming>(args, runs, k, &functor,
                                           [&](int e) { return inputs.apply(k, e, functor); });
    }
  }

  // Loads a run that crosses lines. Few runs of a large call do, so the loop stays rolled and
  // small. Registers cannot be indexed at run time, so each element enters at the top of the vector
  // and the others move down. A value that is broadcast along its line fills the rest of the vector
  // at once.
  template <class T>
  static TW_DEVICE void load_across_lines(Vector<T, V>& run, const Args& args, int operand,
                                          Offset offset, Division<Offset> line, int count) {
    const auto& input = args.operand[operand];
    const Offset step = Offset(input.stride[kInnerN]), pitch = Offset(args.walk.pitch.length);
    run = {};  // else the compiler keeps the old words for the loop, and waits for their load
    TW_ROLLED for (int e = 0; e < V;) {
      const T value = load_element(first_element<T>(input) + offset);
      const int taken = step == 0 ? int(lesser<Offset>(pitch - line.remainder, V)) : 1;
      if (step == 0) {
        run.fill_from(e, value);
      } else {
        run.push(value);
      }
      if ((e += taken) >= count) continue;
      offset += step;
      if ((line.remainder += taken) == pitch) {
        Where next{};
        next.locate_from(args, kInnerM, args.walk.outer.rest(), ++line.quotient);
        offset = next.offset[operand];
        line.remainder = 0;
      }
    }
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
