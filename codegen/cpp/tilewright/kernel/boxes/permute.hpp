// Elementwise with transposed inputs: a box of them enters shared memory along their own fastest
// axes, and leaves it along the output's. Other inputs are loaded straight, like the output.
//
// In shared memory the box has strides that equal the input's modulo 16 bytes. So whole aligned
// units are copied however the spans are aligned, and an element's place stays linear in its
// coordinates.
//
// A 32-byte sector of memory that two blocks each write part of costs as much as several whole
// ones. So where the output is misaligned, a box also loads the first few elements of the next box,
// its halo, and writes up to the next sector boundary.

#pragma once

#include "tilewright/block/staging.hpp"
#include "tilewright/kernel/boxes/permute_walk.hpp"
#include "tilewright/kernel/numbers.hpp"
#include "tilewright/kernel/subscripts.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol>
class PermutePipeline {
 public:
  using Sizes = KernelSizes<P, Pol, Method::kPermute>;
  using Args = ArgumentsOf<P, PermuteWalk>;

  static TW_DEVICE void run(const Args& args) {
    PermutePipeline box(args);
    args.await_memory();
    int region = 0;
    for_each<kInputs>([&](auto at) {
      if (!box.is_staged(at)) return;
      box.stage(at, region);
      region += args.walk.region_bytes;
    });
    box.write();
  }

 private:
  static constexpr int V = Sizes::kVector;
  static constexpr int kInputs = Traits<P>::kInputs, kOperands = Traits<P>::kOperands;

  using Inputs = InputTile<P, V, 1>;
  using Where = Runs<i32, kOperands, 1>;

  TW_DEVICE explicit PermutePipeline(const Args& args) : args_(args), walk_(args.walk) {
    int last = 0;
    i32 block = i32(args.block());
    TW_ROLLED for (int axis = PermuteWalk::kFirstGridAxis; axis < walk_.grid_end; ++axis) {
      const Extent& extent = args.axis[axis].extent;
      const Division<i32> parts = extent.divide(block);
      origin_.move(args, axis, parts.remainder);
      block = parts.quotient;
      if (parts.remainder == i32(extent.length) - 1) last |= walk_.cut_bit[axis];
      if (axis != walk_.halo_axis) continue;
      follows_ = parts.remainder != 0;
      if (parts.remainder == i32(extent.length) - 2) last |= PermuteWalk::kBeforeLast;
    }
    size_ = walk_.size[last];
  }

  TW_DEVICE bool is_staged(int input) const { return kInputs == 1 || walk_.staged >> input & 1; }

  // Permutes the 16-byte units within each 128 bytes, so that lanes whose addresses are a power of
  // two apart read different banks.
  TW_DEVICE char* swizzled(int byte) const {
    return platform::shared_memory() + (byte ^ (byte >> walk_.swizzle_shift & 0x70));
  }

  template <int I>
  TW_DEVICE void stage(At<I>, int region) {
    using T = Nth<I, typename P::Inputs>;
    const auto& input = args_.operand[I];
    const T* box = reinterpret_cast<const T*>(input.data) + origin_.offset[I];
    corner_[I] = region + misalignment<kUnitBytes>(box);

    const auto unit_at = [&](int id) {
      const Division<int> parts = walk_.units.divide(id);
      const ShortAxes::Digits span = walk_.in_spans.digits(parts.quotient);
      const int start = corner_[I] + span.dot(walk_.in_spans.shared);
      const T* global = box + span.dot(walk_.in_steps);
      return Unit::of(parts.remainder, reinterpret_cast<const char*>(global),
                      size_.in_length * int(sizeof(T)),
                      swizzled((start & -kUnitBytes) + parts.remainder * kUnitBytes));
    };
    const uintptr_t first = reinterpret_cast<uintptr_t>(box);
    const bool inside = first - walk_.in_before >= reinterpret_cast<uintptr_t>(input.begin) &&
                        first + walk_.in_after <= reinterpret_cast<uintptr_t>(input.end);
    stage_in(input, size_.in_spans * int(walk_.units.length), whole_block(walk_.threads), inside,
             unit_at);
  }

  TW_DEVICE void write() const {
    typename P::Functor functor{};
    read_numbers(functor, args_);
    functor.start(args_.constants);

    // With `quads`, a warp takes eight lanes from each of four spans. The swizzle puts the eight in
    // different banks, and the four spans read neighbouring elements of one unit.
    const int thread = platform::thread_id(), lanes = int(walk_.lanes.length);
    const Division<int> seat =
        walk_.lanes.divide(walk_.quads ? (thread >> 5) * 8 + (thread & 7) : thread);
    const int first_span = walk_.quads ? seat.quotient * 4 + (thread >> 3 & 3) : seat.quotient;
    // With `turns`, each group of eight lanes starts reading at a different quarter of its runs,
    // and so in different banks.
    const int turn = walk_.turns ? thread >> 3 & 3 : 0;
    const int spacing = walk_.interleaved ? lanes : 1;

    platform::await_copies();
    platform::barrier();
    if (first_span >= walk_.spans_at_once) return;

    // Peeling moves each end of a span by at most `mask` elements from the edge of the box.
    const int mask = walk_.peel_mask;
    const int end = (size_.out_length + (follows_ ? 0 : mask) + mask) & ~mask;
    TW_ROLLED for (int slot = seat.remainder * (walk_.interleaved ? 1 : V); slot < end;
                   slot += lanes * V) {
      // A run's places within a span are the same for all spans that are aligned alike.
      int within[V] = {}, count = 0, located = -1;
      TW_ROLLED for (int span = first_span; span < size_.out_spans; span += walk_.spans_at_once) {
        const ShortAxes::Digits digits = walk_.out_spans.digits(span);
        Where run{{}, {}, kInnerN, spacing, origin_};
        TW_UNROLL for (int i = 0; i < kOperands; ++i) {
          run.at[0].offset[i] = digits.dot(args_.operand[i].span_factors);
        }
        const auto* output = run.template address<Nth<0, typename P::Outputs>>(args_, kInputs, 0);
        const int skew = int(u32(reinterpret_cast<uintptr_t>(output)) / u32(sizeof *output)) & mask;
        const int start = slot + (follows_ ? -skew & mask : -skew), first = greater(start, 0);
        const int span_end =
            lesser<int>(size_.out_length + (-(skew + size_.out_length) & mask), size_.out_loaded);
        const int run_end = lesser(span_end, start + V * spacing);
        if (first >= run_end) continue;
        if (skew != located) {
          count = walk_.interleaved ? walk_.lanes.divide(run_end - first - 1).quotient + 1
                                    : run_end - first;
          locate_run(within, first, spacing, count, turn);
          located = skew;
        }
        run.at[0].move(args_, kInnerN, first);
        run.count[0] = count;

        Inputs inputs;
        inputs.template each<Traits<P>::kLastReads>([&](auto at, auto& vectors) {
          if (is_staged(at)) {
            unstage(vectors[0], corner_[decltype(at)::value] + digits.dot(walk_.out_spans.shared),
                    within, turn);
          } else {
            Inputs::template load_operand<false>(vectors, args_, at, run, run.count);
          }
        });
        store_outputs<P, V, false>(args_, run, 0, &functor,
                                   [&](int e) { return inputs.apply(0, e, functor); });
      }
    }
  }

  // Finds the bytes from a span's start to each element of a run. The list starts at quarter number
  // `turn` of the run, and wraps around.
  TW_DEVICE void locate_run(int (&within)[V], int first, int spacing, int count, int turn) const {
    TW_UNROLL for (int e = 0; e < V; ++e) {
      within[e] = first + lesser((e + turn * (V / 4)) & (V - 1), count - 1) * spacing;
    }
    if (walk_.out_span.inverse[0] == 0) {
      TW_UNROLL for (int& place : within) place *= walk_.out_span.shared[0];
    } else {
      TW_UNROLL for (int& place : within) place =
          walk_.out_span.digits(place).dot(walk_.out_span.shared);
    }
  }

  template <class T>
  TW_DEVICE void unstage(Vector<T, V>& run, int start, const int (&within)[V], int turn) const {
    const auto gather = [&](auto place_of) {
      TW_UNROLL for (int e = 0; e < V; ++e) {
        run.set(e, load_element(reinterpret_cast<const T*>(place_of(start + within[e]))));
      }
    };
    if (walk_.swizzle_shift == PermuteWalk::kNoSwizzle) {
      gather([](int byte) { return platform::shared_memory() + byte; });
    } else {
      gather([&](int byte) { return swizzled(byte); });
    }

    constexpr int kWords = Vector<T, V>::kWords;
    if constexpr (V >= 4 && kWords >= 4) {
      TW_UNROLL for (int quarters = 1; quarters <= 2; ++quarters) {
        const Vector<T, V> old = run;
        TW_UNROLL for (int w = 0; w < kWords; ++w) {
          const u32 turned = old.words[(w + kWords - quarters * kWords / 4) % kWords];
          if (turn & quarters) run.words[w] = turned;
        }
      }
    }
  }

  const Args& args_;
  const PermuteWalk& walk_;
  Place<i64, kOperands> origin_{};
  PermuteWalk::Size size_;
  bool follows_ = false;      // whether the box before has written the start of each span
  int corner_[kInputs] = {};  // where element 0 of each staged input lies in shared memory
};

}  // namespace TW_ABI
}  // namespace tilewright
