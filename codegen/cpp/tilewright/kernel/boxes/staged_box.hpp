// One box of each full-shape operand in shared memory: where it lies, and its way in and out.
//
// Memory sees only whole spans, whichever axes they cross. In shared memory the strides equal an
// operand's own modulo 16 bytes, so spans move in aligned units however they are aligned.
#pragma once

#include "tilewright/block/staging.hpp"
#include "tilewright/kernel/boxes/walk.hpp"
#include "tilewright/kernel/tile.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A box's place in each operand, and the cuts at which it lies.
template <int Operands>
struct BoxPlace {
  Place<i64, Operands> place = {};
  int last = 0;

  // Moves to box number `id` of those that `axes` count.
  template <class Args>
  TW_DEVICE void locate(const Args& args, AxisList axes, i32 id) {
    TW_ROLLED for (; !axes.empty(); axes = axes.rest()) {
      const int axis = axes.front();
      const Extent& extent = args.axis[axis].extent;
      const Division<i32> parts = extent.divide(id);
      place.move(args, axis, parts.remainder);
      if (parts.remainder == i32(extent.length) - 1) last |= args.walk.cut_bit[axis];
      id = parts.quotient;
    }
  }
};

template <class P>
class StagedBox {
  static constexpr int kInputs = Traits<P>::kInputs;

 public:
  using Args = ArgumentsOf<P, BoxWalk>;
  static constexpr int kStaged = kInputs + Traits<P>::kOutputs;

  BoxPlace<Traits<P>::kOperands> box;
  int corner[kStaged] = {};  // where each operand's first element lies in shared memory

  // Brings in the inputs of `wanted`, all of which are in Inputs. All threads must call it.
  template <u32 Inputs>
  TW_DEVICE void load(const Args& args, u32 wanted) {
    for_each<kStaged>([&](auto at) {
      constexpr int i = decltype(at)::value;
      const BoxWalk::Operand& operand = args.operand[i];
      corner[i] = operand.region + misalignment<kUnitBytes>(first<i>(args));
      if constexpr (i >= kInputs) {
        TW_UNROLL for (int input = 0; input < kInputs; ++input) {
          if (operand.replaces == input) corner[i] = corner[input];
        }
      } else if constexpr (Inputs >> i & 1) {
        if (!(wanted >> i & 1)) return;
        each_span<i>(args, [&](const auto* global, int byte, int length, Team team) {
          stage_span_in(operand, global, length, platform::shared_memory() + (byte & -kUnitBytes),
                        team);
        });
      }
    });
    platform::await_copies();
    platform::barrier();
  }

  // Writes the outputs out. All threads must call it.
  TW_DEVICE void store(const Args& args) const {
    platform::barrier();
    for_each<Traits<P>::kOutputs>([&](auto at) {
      constexpr int i = kInputs + decltype(at)::value;
      each_span<i>(args, [&](auto* global, int byte, int length, Team team) {
        stage_out</*SkewedAlike=*/false>(
            global, reinterpret_cast<const FullType<P, i>*>(platform::shared_memory() + byte),
            length, team);
      });
    });
  }

 private:
  template <int I>
  TW_DEVICE FullType<P, I>* first(const Args& args) const {
    return reinterpret_cast<FullType<P, I>*>(args.operand[I].data) + box.place.offset[I];
  }

  // body(global address, byte of shared memory, length, team) for each span of this thread's team.
  template <int I, class Body>
  TW_DEVICE void each_span(const Args& args, Body body) const {
    const BoxWalk::Operand& operand = args.operand[I];
    int length = operand.span_length;
    TW_UNROLL for (int cut = 0; cut < kBoxAxes; ++cut) length -=
        box.last >> cut & 1 ? operand.shorter[cut] : 0;
    const int teams = args.walk.threads >> operand.lanes_log2;
    const int lanes = teams == 0 ? args.walk.threads : 1 << operand.lanes_log2;
    const int own = platform::thread_id() >> operand.lanes_log2;
    const Team team{platform::thread_id() - own * lanes, lanes};
    TW_ROLLED for (int span = own; span < operand.spans.points; span += greater(teams, 1)) {
      BoxPoint point;
      if (!operand.spans.locate(span, box.last, point)) continue;
      body(first<I>(args) + point.dot(operand.span_global),
           corner[I] + point.dot(operand.span_shared), length, team);
    }
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
