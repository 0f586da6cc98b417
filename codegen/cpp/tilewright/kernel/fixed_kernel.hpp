// The kernels of a fixed instance, and the list of launches that the runtime gets of them.
#pragma once

#include "tilewright/kernel/fixed/pipeline.hpp"
#include "tilewright/kernel/kernel_info.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Which GPUs a tile is for. One program may hold code for both kinds, so on the other kind the
// tile's kernels exist and are empty.
enum class Gpus { kAll, kWithClusters, kWithoutClusters };

namespace detail {

template <class P, class Body, int MinBlocks, Gpus For>
struct FixedEntry {
  using Args = FixedArguments<P>;
  static constexpr int kMaxThreads = Body::kThreads, kMinBlocks = MinBlocks;

  static TW_DEVICE void run([[maybe_unused]] const Args& args) {
    if constexpr (For == Gpus::kAll || (For == Gpus::kWithClusters) == platform::kHasClusters)
      Body::run(args);
  }
};

template <class P, class Layout, class Tile, Gpus For>
class FixedLaunches {
  using D = Distribution<Layout, Tile>;
  static constexpr int kStages = Traits<P>::kStages;
  static constexpr bool kMeetsInWorkspace = Tile::kParts > 1 && !Tile::kCluster && kStages > 0;
  // Each stage then has a pass and a merge, and the full-shape outputs one more pass.
  static constexpr int kCount = kMeetsInWorkspace ? 2 * kStages + (Traits<P>::kOutputs > 0) : 1;

  template <int K>
  static constexpr FixedLaunch launch() {
    if constexpr (K % 2 == 0) {
      using Body = FixedPipeline<P, D, kMeetsInWorkspace ? K / 2 : kAllPasses>;
      return {&platform::handle<FixedEntry<P, Body, Tile::kMinBlocks, For>>,
              Body::kThreads,
              Body::kSharedBytes,
              Tile::kCluster ? Tile::kParts : 1,
              D::template Axis<D::kLast>::kExtent,
              D::kBlocks};
    } else {
      using Body = MergePartials<P, D, K / 2>;
      return {&platform::handle<FixedEntry<P, Body, 1, For>>,
              Body::kThreads,
              Body::kSharedBytes,
              /*cluster=*/1,
              /*extent=*/0,
              Body::kBlockRows};
    }
  }

  // Staging copies aligned chunks, and a direct access is as aligned as it is wide.
  template <int I>
  static constexpr int alignment() {
    const OperandAccess access = Tile::kAccesses[I];
    return access.shared_offset >= 0 ? platform::kMaxAccessBytes
                                     : ceil_div(access.width * kBitsOf<OperandType<P, I>>, 8);
  }

  template <int... K, int... I>
  static const FixedProgram* program(Sequence<K...>, Sequence<I...>) {
    static constexpr FixedLaunch kLaunches[] = {launch<K>()...};
    static constexpr FixedProgram kProgram{
        kLaunches,
        kCount,
        kMeetsInWorkspace ? kStages * Partials<P, D>::kBytesPerRow : 0,
        {alignment<I>()...}};
    return &kProgram;
  }

 public:
  static const FixedProgram* program() {
    return program(CountTo<kCount>{}, CountTo<Traits<P>::kOperands>{});
  }
};

template <class P, class Layout, class Tile, Gpus For>
const FixedProgram* fixed_program() {
  constexpr bool kNever = For == Gpus::kWithClusters ? !platform::kMayHaveClusters : false;
  if constexpr (kSame<Tile, void> || kNever) {
    return nullptr;
  } else {
    return FixedLaunches<P, Layout, Tile, For>::program();
  }
}

}  // namespace detail

// A tile for each kind of GPU. They may be the same, and one may be void.
template <class P, class Layout, class WithClusters, class WithoutClusters>
struct FixedKernel {
  static const KernelInfo& info() {
    constexpr bool kShared = kSame<WithClusters, WithoutClusters>;
    static const FixedInfo kFixed{
        Layout::kAxes,
        sizeof Layout::kAxes / sizeof(FixedAxis),
        Layout::kReduced,
        Layout::kMisalignment,
        Layout::kUniform,
        detail::fixed_program<P, Layout, WithClusters,
                              kShared ? Gpus::kAll : Gpus::kWithClusters>(),
        detail::fixed_program<P, Layout, WithoutClusters,
                              kShared ? Gpus::kAll : Gpus::kWithoutClusters>()};
    static const KernelInfo kInfo = [] {
      KernelInfo info{};
      info.method = Method::kFixed;
      info.operands = {P::Inputs::kSize,    P::Outputs::kSize,    P::Keys::kSize,
                       P::RowInputs::kSize, P::RowOutputs::kSize, P::kSubscripted};
      info.stages = Traits<P>::kStages;
      info.fixed = &kFixed;
      return info;
    }();
    return kInfo;
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
