// Elementwise with transposed inputs: a box of them enters shared memory along their own fastest
// axes, and leaves it along the output's. Other inputs are loaded straight, like the output.
//
// In shared memory the box has strides that equal the input's modulo 16 bytes. So whole aligned
// units are copied however the spans are aligned, and an element's place stays linear in its
// coordinates: it is the `index` of its Place.
#pragma once

#include "tilewright/block/staging.hpp"
#include "tilewright/kernel/policy.hpp"
#include "tilewright/kernel/tile.hpp"

namespace tilewright {

// Moves a 16-byte unit within its 128 bytes, so that lanes a power of two apart meet different
// banks. The shift comes from the planner; a large one turns it off.
TW_HOST_DEVICE constexpr int swizzled(int byte, int shift) { return byte ^ (byte >> shift & 0x70); }

// A thread's lane along an output span, and its first span. With `quads`, a warp takes eight lanes
// of four spans: the swizzle separates the eight, and the four are neighbours in one unit.
TW_DEVICE MN box_seat(int thread, const Extent& lanes, bool quads) {
  const Division<int> parts = lanes.divide(quads ? (thread >> 5) * 8 + (thread & 7) : thread);
  return {quads ? parts.quotient * 4 + (thread >> 3 & 3) : parts.quotient, parts.remainder};
}

template <class P, class Pol>
class PermutePipeline {
 public:
  using Sizes = Tuning<P, Pol, Method::kPermute>;
  using Args = typename Traits<P>::Args;

  static TW_DEVICE void run(const Args& args) {
    const BoxWalk& walk = args.box;
    Place<i64, kOperands> origin{};
    int last = 0;
    i32 block = i32(args.block());
    TW_ROLLED for (AxisList axes = walk.grid; !axes.empty(); axes = axes.rest()) {
      const Extent& extent = args.axis[axes.front()].extent;
      const Division<i32> parts = extent.divide(block);
      origin.move(args, axes.front(), parts.remainder);
      block = parts.quotient;
      if (parts.remainder == i32(extent.length) - 1) {
        last |= (axes.front() == walk.cut[0]) | (axes.front() == walk.cut[1]) << 1;
      }
    }
    const BoxWalk::Size size = walk.size[last];

    args.await_memory();

    // Where element 0 of each staged input lies in shared memory.
    int corner[Traits<P>::kInputs] = {};
    int region = 0;
    for_each<Traits<P>::kInputs>([&](auto at) {
      constexpr int i = decltype(at)::value;
      if (!(walk.staged >> i & 1)) return;
      corner[i] = stage<Nth<i, typename P::Inputs>, i>(args, origin.offset[i], size, region);
      region += walk.region_bytes;
    });

    typename P::Functor functor{};
    functor.start(args.constants);
    const MN seat = box_seat(platform::thread_id(), walk.lanes, walk.quads);
    const int lanes = int(walk.lanes.length);
    const int spans_at_once = walk.quads ? walk.lanes.divide(kThreads / 4).quotient * 4
                                         : walk.lanes.divide(+kThreads).quotient;
    platform::await_copies();
    platform::barrier();
    if (seat.m >= spans_at_once) return;

    const int spacing = walk.interleaved ? lanes : 1, end = size.out_length + walk.peel_mask;
    TW_ROLLED for (int slot = walk.interleaved ? seat.n : seat.n * V; slot < end;
                   slot += lanes * V) {
      // A run's places within a span are the same for all spans that are aligned alike.
      int within[V] = {}, count = 0, located = -1;
      TW_ROLLED for (int span = seat.m; span < size.out_spans; span += spans_at_once) {
        Runs<i32, kOperands, 1> runs{{}, {}, kInnerN, spacing, origin};
        runs.at[0].locate(args, walk.out_spans, span);
        const int span_index = runs.at[0].index;
        const auto* output =
            runs.template address<Nth<0, typename P::Outputs>>(args, Traits<P>::kInputs, 0);
        const int skew =
            int(u32(reinterpret_cast<uintptr_t>(output)) / u32(sizeof *output)) & walk.peel_mask;
        const int first = greater(slot - skew, 0);
        if (first >= size.out_length) continue;
        if (skew != located) {
          const int run_end = slot - skew + V * spacing;
          count = locate_run(within, args, first, spacing, lesser<int>(size.out_length, run_end));
          located = skew;
        }
        runs.at[0].move(args, kInnerN, first);
        runs.count[0] = count;

        Inputs inputs;
        inputs.template each<Traits<P>::kLastReads>([&](auto at, auto& vectors) {
          constexpr int i = decltype(at)::value;
          if (Traits<P>::kInputs == 1 || walk.staged >> i & 1) {
            unstage(vectors[0], corner[i], span_index, within, walk.swizzle_shift);
          } else {
            Inputs::template load_operand<false>(vectors, args, i, runs, runs.count);
          }
        });
        store_outputs<P, V, false>(args, runs, 0,
                                   [&](int e) { return inputs.apply(0, e, functor); });
      }
    }
  }

 private:
  static constexpr int V = Sizes::kVector;
  static constexpr int kOperands = Traits<P>::kOperands;
  static constexpr int kThreads = Sizes::kMaxThreads;
  using Inputs = InputTile<P, V, 1>;

  template <class T, int I>
  static TW_DEVICE int stage(const Args& args, i64 origin, BoxWalk::Size size, int region) {
    const BoxWalk& walk = args.box;
    const T* box = reinterpret_cast<const T*>(args.operand[I].data) + origin;
    const int corner = region + misalignment<kUnitBytes>(box);
    stage_in<T>(args.operand[I], size.in_spans * int(walk.units.length), kThreads, [&](int id) {
      const Division<int> parts = walk.units.divide(id);
      Place<i32, kOperands> span{};
      span.locate(args, walk.in_spans, parts.quotient);
      const char* global = reinterpret_cast<const char*>(box + span.offset[I]);
      const int byte = (corner + span.index * int(sizeof(T))) / kUnitBytes * kUnitBytes +
                       parts.remainder * kUnitBytes;
      return Unit::of(parts.remainder, global, size.in_length * int(sizeof(T)),
                      platform::shared_memory() + swizzled(byte, walk.swizzle_shift));
    });
    return corner;
  }

  // Returns how many of the run's elements lie before `length`.
  static TW_DEVICE int locate_run(int (&within)[V], const Args& args, int first, int spacing,
                                  int length) {
    int rest[V], count = 0;
    TW_UNROLL for (int e = 0; e < V; ++e) {
      const bool wanted = first + e * spacing < length;
      count += wanted;
      rest[e] = wanted ? first + e * spacing : first;
      within[e] = 0;
    }
    AxisList axes = args.box.out_span;
    TW_ROLLED for (; !axes.rest().empty(); axes = axes.rest()) {
      const Axis& axis = args.axis[axes.front()];
      TW_UNROLL for (int e = 0; e < V; ++e) {
        const Division<int> parts = axis.extent.divide(rest[e]);
        within[e] += parts.remainder * int(axis.index_stride);
        rest[e] = parts.quotient;
      }
    }
    TW_UNROLL for (int e = 0; e < V; ++e) within[e] +=
        rest[e] * int(args.axis[axes.front()].index_stride);
    return count;
  }

  template <class T>
  static TW_DEVICE void unstage(Vector<T, V>& run, int corner, int span, const int (&within)[V],
                                int shift) {
    const int start = corner + span * int(sizeof(T));
    TW_UNROLL for (int e = 0; e < V; ++e) {
      const int byte = swizzled(start + within[e] * int(sizeof(T)), shift);
      run.set(e, load_element(reinterpret_cast<const T*>(platform::shared_memory() + byte)));
    }
  }
};

}  // namespace tilewright
