// A kernel is a pipeline with its launch bounds, and a description of it for the planner.
#pragma once

#include "tilewright/kernel/numbers.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class Pipeline>
inline constexpr bool kIsElementwise =
    Pipeline::Sizes::kMethod == Method::kFlat || Pipeline::Sizes::kMethod == Method::kElements ||
    Pipeline::Sizes::kMethod == Method::kPermute;

// A pipeline has its KernelSizes as Sizes, its Args, and a static run(args).
template <class P, class Pol, class Pipeline>
struct Kernel {
  using Args = typename Pipeline::Args;
  static_assert(sizeof(Args) <= kMaxArgumentBytes);
  using Sizes = typename Pipeline::Sizes;
  static constexpr int kMaxThreads = Sizes::kMaxThreads;
  static constexpr int kMinBlocks = Sizes::kMinBlocks;

  static TW_DEVICE void run(const Args& args) { Pipeline::run(args); }

  static const KernelInfo& info() {
    static constexpr KernelInfo kInfo = describe();
    return kInfo;
  }

 private:
  static constexpr KernelInfo describe() {
    KernelInfo info{};
    info.handle = &platform::handle<Kernel>;
    info.elementwise = kIsElementwise<Pipeline>;
    info.method = Sizes::kMethod;
    info.operands = {P::Inputs::kSize,    P::Outputs::kSize,    P::Keys::kSize,
                     P::RowInputs::kSize, P::RowOutputs::kSize, P::kSubscripted};
    info.vector = Sizes::kVector;
    info.batch = Sizes::kBatch - Sizes::kSpareRuns;
    info.spare_runs = Sizes::kSpareRuns;
    info.max_threads = kMaxThreads;
    // The launch bounds guarantee kMaxThreads * kMinBlocks resident threads. Even where they ask
    // for few, compilers usually leave registers for this many.
    constexpr int kUsualThreads = Pol::kNamed ? 1024 : 512;
    info.resident_threads = greater(kMaxThreads * kMinBlocks, kUsualThreads);
    info.narrow_offsets = sizeof(typename Pol::Offset) == 4;
    info.dense = Pol::kDense;
    info.sums_rows = Pol::kSumsRows;
    info.named = Pol::kNamed;
    info.shape = Pol::kShape;
    info.stages = Traits<P>::kPasses;
    info.ranks = bit_count(Traits<P>::kRanks);
    constexpr bool kTurns =
        Traits<P>::kReversed != 0 && Traits<P>::kReversed != (Traits<P>::kSums | Traits<P>::kRanks);
    info.marked_sums = kTurns ? lesser(bit_count(Traits<P>::kSums), Traits<P>::kStages - 1) : 0;
    info.mark_bytes = Traits<P>::kMarkBytes;
    info.state_bytes = Traits<P>::kStateBytes;
    info.held_bytes = Traits<P>::template kInputBytes<Traits<P>::kHeld & ~Traits<P>::kGathered>;
    info.numbers = Numbers<P, Pol>::kHandling;
    if constexpr (Pol::kAtomic) info.atomic = Nth<0, typename Traits<P>::Stages>::Reducer::kAtomic;
    return info;
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
