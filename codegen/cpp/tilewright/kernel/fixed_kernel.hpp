// The kernels of a fixed instance, and the list of launches that tells the runtime how to run them.
#pragma once

#include "tilewright/kernel/fixed/pipeline.hpp"
#include "tilewright/kernel/kernel_info.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Which GPUs a tile is for. One library may be compiled for GPUs with and without clusters. The
// host code then refers to the kernels of both tiles, so each is compiled empty for the other kind.
enum class Gpus { kAll, kWithClusters, kWithoutClusters };

namespace detail {

// The entry point of one kernel: Body::run, with its launch bounds.
template <class P, class Body, int MinBlocks, Gpus For>
struct FixedEntry {
  using Args = FixedArguments<P>;
  static constexpr int kMaxThreads = Body::kThreads, kMinBlocks = MinBlocks;

  static TW_DEVICE void run([[maybe_unused]] const Args& args) {
    if constexpr (For == Gpus::kAll || (For == Gpus::kWithClusters) == platform::kLargeClusters)
      Body::run(args);
  }
};

// Builds the FixedProgram of one tile.
template <class P, class Layout, class Tile, Gpus For>
class FixedLaunches {
  using D = Distribution<Layout, Tile>;
  static constexpr int kStages = Traits<P>::kStages;
  static constexpr bool kMeetsInWorkspace = Tile::kParts > 1 && !Tile::kCluster && kStages > 0;
  // Blocks that merge through the workspace cannot wait for each other. Each stage then takes two
  // launches, a pass over the rows and a merge, and the full-shape outputs take one more.
  static constexpr int kCount = kMeetsInWorkspace ? 2 * kStages + (Traits<P>::kOutputs > 0) : 1;

  // Launch number K. The even ones pass over the rows, and the odd ones merge partial states.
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

  // The kernels assume that they know operand I's address modulo this many bytes: a whole chunk if
  // the operand is staged, and else the size of one access.
  template <int I>
  static constexpr int alignment() {
    const OperandAccess access = Tile::kAccesses[I];
    const int bits = access.width * access.bundles.width * kBitsOf<OperandType<P, I>>;
    return access.shared_offset >= 0 ? platform::kMaxAccessBytes : ceil_div(bits, 8);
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
  constexpr bool kNever = For == Gpus::kWithClusters ? !platform::kMayHaveLargeClusters : false;
  if constexpr (kSame<Tile, void> || kNever) {
    return nullptr;
  } else {
    return FixedLaunches<P, Layout, Tile, For>::program();
  }
}

}  // namespace detail

// A fixed instance, with one tile for GPUs that have clusters and one for the others. The two may
// be the same type. One of them is void if the instance does not run on that kind of GPU.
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
        Layout::kSlides,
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
