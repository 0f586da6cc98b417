// The kernels of the rowwise ops that have a scan, such as `cumsum`, `scan` or `rank`.
#pragma once

#include "tilewright/kernel/kernel.hpp"
#include "tilewright/kernel/scan/across_rows.hpp"
#include "tilewright/kernel/scan/along_rows.hpp"
#include "tilewright/kernel/scan/passes.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol>
using OrderedPipeline = OrderedPasses<
    P, Pol, Either<kSame<Pol, policy::OrderedColumns>, AcrossRows<P, Pol>, AlongRows<P, Pol>>>;

template <class P, class Pol>
using OrderedKernel = Kernel<P, Pol, OrderedPipeline<Numbered<P, Pol>, Unmarked<Pol>>>;

}  // namespace TW_ABI
}  // namespace tilewright
