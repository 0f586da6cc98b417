// The kernels of the rowwise family: those of a reduction, and those that keep the row in
// registers.
#pragma once

#include "tilewright/kernel/along/summed_rows.hpp"
#include "tilewright/kernel/reduce_kernel.hpp"

namespace tilewright {
inline namespace TW_ABI {

// The variant of a named tile's policy that keeps a row in registers. It is used when the row fits.
template <class Pol>
struct InRegisters : Pol {
  static constexpr Pattern kPattern = Pattern::kEven;
  static constexpr int kBatchBytes = 128;
  static constexpr int kMaxBatch = 8;
};

template <class Pol>
inline constexpr bool kUsesRegisters =
    kSame<Pol, policy::Registers> || kSame<Pol, policy::DenseRegisters>;
template <class Pol>
inline constexpr bool kUsesRegisters<InRegisters<Pol>> = true;

template <class P, class Pol>
using RowwisePipeline =
    Either<kUsesRegisters<Pol>, RowsPipeline<P, Pol, Method::kRegisters, RegisterRows>,
           Either<kSame<Pol, policy::SummedRegisters>, SummedRows<P, Pol>, StagedPipeline<P, Pol>>>;

template <class P, class Pol>
using RowwiseKernel = Kernel<P, Pol, RowwisePipeline<Numbered<P, Pol>, Unmarked<Pol>>>;

}  // namespace TW_ABI
}  // namespace tilewright
