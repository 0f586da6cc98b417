// A policy says how a kernel runs: its method, its shape, and the constants that tune it.
#pragma once

#include "tilewright/block/tile_io.hpp"
#include "tilewright/kernel/kernel_info.hpp"
#include "tilewright/kernel/limits.hpp"
#include "tilewright/kernel/problem.hpp"

namespace tilewright {
inline namespace TW_ABI {

struct Policy {
  static constexpr bool kNamed = false;
  static constexpr TileShape kShape{};
  static constexpr Order kOrder = Order::kNFastest;
  static constexpr bool kStreaming = false;  // non-temporal loads and stores
  static constexpr bool kAtomic = false;     // split rows are merged by atomics on the output
  static constexpr Pattern kPattern = Pattern::kAny;
  static constexpr bool kDense = false;     // it takes only rows of whole, aligned runs
  static constexpr bool kSumsRows = false;  // its `+=` outputs add all rows into one
  static constexpr bool kGeneral = false;   // it runs every call, whichever inputs are numbers
  static constexpr int kMaxThreads = 256;
  // The blocks that must fit a compute unit together. More hide more latency, on fewer registers.
  static constexpr int kMinBlocks = 4;
  // The bytes and the runs that a thread aims to load at once. More hide more latency, and cost
  // registers and code.
  static constexpr int kBatchBytes = 64;
  static constexpr int kMaxBatch = 4;
  using Offset = i64;  // of an elementwise kernel; i32 halves the arithmetic
};

// A named tile. Shape has kBlockWarps, kBlockTile, kWarpTile and kThreadTile, each an MN.
template <class Shape>
struct TilePolicy : Policy {
  static constexpr bool kNamed = true;
  static constexpr bool kGeneral = true;
  static constexpr TileShape kShape{Shape::kBlockWarps, Shape::kBlockTile, Shape::kWarpTile,
                                    Shape::kThreadTile};
  static_assert(kShape.is_valid(), "see the rules for tiles in docs/matrix.md");
  static constexpr int kMaxThreads = kShape.block_size(64);
  static constexpr int kMinBlocks = 1;
};

// The policies of `auto`. The planner picks one and shapes its blocks for each call.
namespace policy {

struct Flat : Policy {
  static constexpr Method kMethod = Method::kFlat;
  // A run that crosses lines is slow to load, and its block stays resident until it is done, so
  // blocks are small.
  static constexpr int kMaxThreads = 128;
  static constexpr int kMinBlocks = 8;
  using Offset = i32;
};

// For subscripts that change from one element to the next.
struct Elements : Flat {
  static constexpr Method kMethod = Method::kElements;
};

struct Lines : Policy {
  static constexpr Method kMethod = Method::kLines;
  static constexpr int kMinBlocks = 2;
};

struct Planes : Policy {
  static constexpr Method kMethod = Method::kPlanes;
  static constexpr int kMaxThreads = 128;
  static constexpr int kMinBlocks = 5;
};

// For tensors that span 2^31 elements or more.
struct Huge : Policy {
  static constexpr Method kMethod = Method::kFlat;
  static constexpr bool kGeneral = true;
  static constexpr int kBatchBytes = 32;
  static constexpr int kMaxBatch = 2;
};

struct Permute : Policy {
  static constexpr Method kMethod = Method::kPermute;
  static constexpr int kMaxThreads = 512;
  static constexpr int kMinBlocks = 2;
};

// The policies of the kernels whose threads step along rows. `Home` says where a row is kept
// between passes: in registers, in shared memory, or, for kRows and kSegments, only in global
// memory. `Known` says what the kernel may assume about the row's runs.
template <Method Home, Pattern Known>
struct AlongRows : Policy {
  static constexpr Method kMethod = Home;
  static constexpr Pattern kPattern = Known;
  static constexpr bool kDense = Known >= Pattern::kLines;
  static constexpr int kMaxThreads = 1024;
  static constexpr int kMinBlocks = 1;
};

struct Rows : AlongRows<Method::kRows, Pattern::kEven> {
  // This is three 16-byte runs of each of two inputs. Four would need too many registers.
  static constexpr int kBatchBytes = 96;
};
struct Registers : AlongRows<Method::kRegisters, Pattern::kEven> {};
struct Shared : AlongRows<Method::kShared, Pattern::kEven> {};
// With no code for edges or strides, it runs half the instructions of Registers. That shows in
// small calls, and in ops that are bound by arithmetic.
struct DenseRegisters : AlongRows<Method::kRegisters, Pattern::kDense> {};
// For rows of two axes, whose inputs may be broadcast along the faster.
struct SharedSegments : AlongRows<Method::kShared, Pattern::kLines> {};

struct Segments : AlongRows<Method::kSegments, Pattern::kAny> {
  static constexpr bool kGeneral = true;
  static constexpr int kMaxThreads = 256;
  static constexpr int kMinBlocks = 3;
};

struct SummedRegisters : DenseRegisters {
  static constexpr bool kSumsRows = true;
  static constexpr int kMaxBatch = 2;
  static constexpr int kMaxThreads = kSummedRowBytes / (kMaxBatch * platform::kMaxAccessBytes);
};

struct ShortRows : Policy {
  static constexpr Method kMethod = Method::kShortRows;
  static constexpr int kMaxBatch = 2;
};

struct Columns : Policy {
  static constexpr Method kMethod = Method::kColumns;
  static constexpr int kMinBlocks = 2;
  static constexpr int kBatchBytes = 128;
  static constexpr int kMaxBatch = 8;
};

struct Boxes : Policy {
  static constexpr Method kMethod = Method::kBoxes;
  static constexpr int kMinBlocks = 3;
};

struct OrderedRows : Policy {
  static constexpr Method kMethod = Method::kOrderedRows;
  static constexpr bool kGeneral = true;
  static constexpr int kMaxThreads = 512;
  static constexpr int kMinBlocks = 1;
};

struct OrderedColumns : OrderedRows {
  static constexpr Method kMethod = Method::kOrderedColumns;
};

// SecondPass merges the partial states of split rows. SecondPassOfSums adds up the sums that the
// blocks of SummedRegisters leave.
struct SecondPass : Policy {
  static constexpr Method kMethod = Method::kSecondPass;
  static constexpr bool kGeneral = true;
  static constexpr int kMinBlocks = 1;
};
struct SecondPassOfSums : SecondPass {
  static constexpr bool kSumsRows = true;
};

}  // namespace policy

// The same policy, except that the parts of a split row are merged by atomics on the output.
template <class Base>
struct Atomically : Base {
  static constexpr bool kAtomic = true;
};

// The sizes that a problem and a policy give together.
template <class P, class Pol, Method How>
struct KernelSizes {
 private:
  static constexpr bool kAcrossRows = How == Method::kColumns || How == Method::kOrderedColumns ||
                                      (How == Method::kLines && Traits<P>::kStages > 0);
  // The bytes of reducer state that a thread may keep. This also bounds a block's shared memory.
  static constexpr int kStateBudget = Pol::kNamed ? 64 : How == Method::kBoxes ? 96 : 128;
  // The most elements in one unrolled iteration of a thread that steps across rows, in a pass that
  // reduces and in the pass that writes. They bound the size of the code.
  static constexpr int kUnrolledElements = 64, kWrittenElements = 32;
  // The bytes that a thread of `lines` loads at once in a reduction.
  static constexpr int kLineBatchBytes = 192;
  // The most planes in a run of the `planes` kernels.
  static constexpr int kPlanes = 8;
  // The most values of scans that a thread keeps. For each element of a batch, `scan(a, b)` keeps
  // two and any other scan one.
  static constexpr int kScannedElements = 32;
  // The bytes of registers that the widened inputs of one patch of a box may fill.
  static constexpr int kPatchBytes = 192;
  // An op is light if its functor is not kHeavy, one run of all its inputs fits in this many bytes,
  // and its state fits in half as many. Other ops get looser launch bounds, so that they do not
  // spill registers.
  static constexpr int kLightBytes = 64;

  static constexpr int vector() {
    if (How == Method::kBoxes) {
      return lesser(P::Functor::kHeavy ? 2 : 4, floor_pow2(kStateBudget / Traits<P>::kStateBytes));
    }
    if (How == Method::kElements) return 1;
    if (How == Method::kPlanes) {
      return lesser(P::Functor::kHeavy ? kPlanes / 2 : +kPlanes,
                    floor_pow2(kStateBudget / Traits<P>::kStateBytes));
    }
    if (Pol::kSumsRows)
      return lesser(Traits<P>::template kVectorFor<~P::kAccumulates>, +kSummedRun);
    int width = Traits<P>::kVector;
    if (kAcrossRows) width = lesser(width, floor_pow2(kStateBudget / Traits<P>::kStateBytes));
    const int owned = kAcrossRows ? Pol::kShape.thread_tile.m : Pol::kShape.thread_tile.n;
    return Pol::kNamed ? lesser(width, owned & -owned) : width;
  }

  static constexpr int batch() {
    if (Pol::kSumsRows) return Pol::kMaxBatch;
    if (How == Method::kPlanes) return 1;
    constexpr u32 kLoaded = How == Method::kRegisters || kAcrossRows
                                ? Traits<P>::template kReadBefore<Traits<P>::kStages>
                                : Traits<P>::kAllInputs;
    if (How == Method::kLines && !P::Functor::kHeavy) {
      const int bytes = vector() * Traits<P>::template kInputBytes<kLoaded>;
      return kAcrossRows                        ? clamped(kLineBatchBytes / greater(bytes, 1), 1, 4)
             : bytes > Pol::kBatchBytes * 3 / 2 ? 1
                                                : 2;
    }
    const int carried = How == Method::kRegisters ? P::Functor::kCarriedBytes : 0;
    const int bytes = greater(
        vector() * greater(Traits<P>::template kInputBytes<kLoaded & ~Traits<P>::kDrawn>, carried),
        1);
    int most = P::Functor::kHeavy && How != Method::kRegisters ? 1 : Pol::kMaxBatch;
    // A heavy op usually loads one run at a time. With so few elements in a run, that would not
    // hide the latency of memory, and a second run adds little code.
    if (P::Functor::kHeavy && How == Method::kFlat && vector() <= 4) most = 2;
    if (kAcrossRows) most = lesser(most, kUnrolledElements / vector());
    if constexpr (Traits<P>::kScannedNumbers > 0)
      most = clamped(kScannedElements / Traits<P>::kScannedNumbers / vector(), 1, most);
    // Some inputs are usually broadcast and cost less than `bytes` suggests. So these kernels may
    // exceed kBatchBytes by half, if that lets a batch hold two runs.
    const int least = (How == Method::kFlat || How == Method::kRegisters || Pol::kDense) &&
                              4 * bytes <= 3 * Pol::kBatchBytes
                          ? 2
                          : 1;
    const int runs = lesser(greater(Pol::kBatchBytes / bytes, least), most);
    if (Pol::kDense && How == Method::kRegisters && runs == most && Traits<P>::kStateBytes > 8)
      return runs + 1;
    return kAcrossRows && Traits<P>::kOutputs > 0 ? floor_pow2(runs) : runs;
  }

  static constexpr int last_batch() {
    const int bytes = greater(vector() * Traits<P>::template kInputBytes<Traits<P>::kLastReads>, 1);
    return floor_pow2(
        lesser(lesser(Pol::kBatchBytes * 3 / 2 / bytes, kWrittenElements / vector()), batch()));
  }

  template <u32 Reads>
  static constexpr int steps() {
    const int bytes = greater(vector() * Traits<P>::template kWideInputBytes<Reads>, 1);
    return P::Functor::kHeavy ? 1 : lesser(floor_pow2(kPatchBytes / bytes), 4);
  }

  static constexpr bool kLight =
      !P::Functor::kHeavy && Traits<P>::kStateBytes <= kLightBytes / 2 &&
      vector() * Traits<P>::template kInputBytes<Traits<P>::kAllInputs & ~Traits<P>::kDrawn> <=
          kLightBytes;

 public:
  static constexpr Method kMethod = How;
  static constexpr int kVector = vector();
  static constexpr int kBatch = batch();
  // Merging a wide state across warps is costly. So a thread of a dense row has room for one more
  // run, which sometimes lets the row do with one warp fewer.
  static constexpr int kSpareRuns = Pol::kDense && batch() > Pol::kMaxBatch;
  static constexpr int kLastBatch = last_batch();  // the batch of the writing pass, across rows
  template <u32 Reads>
  static constexpr int kSteps = steps<Reads>();  // a patch's steps, given a pass's inputs
  static constexpr int kMaxThreads = kLight || Pol::kNamed || Pol::kSumsRows
                                         ? Pol::kMaxThreads
                                         : lesser(+Pol::kMaxThreads, +Policy::kMaxThreads);
  static constexpr int kMinBlocks = kLight ? Pol::kMinBlocks : 1;
};

}  // namespace TW_ABI
}  // namespace tilewright
