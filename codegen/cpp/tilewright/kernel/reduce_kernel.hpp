// The kernels of the reduce family, and of every other op that is one pass with a result a row.
#pragma once

#include "tilewright/kernel/across/columns.hpp"
#include "tilewright/kernel/across/lines.hpp"
#include "tilewright/kernel/along/streamed_rows.hpp"
#include "tilewright/kernel/boxes/boxes.hpp"
#include "tilewright/kernel/boxes/short_rows.hpp"
#include "tilewright/kernel/kernel.hpp"
#include "tilewright/kernel/stages/second_pass.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A named tile's method follows from its order.
template <class Pol>
constexpr Method staged_method() {
  if constexpr (Pol::kNamed) {
    return Pol::kOrder == Order::kMFastest ? Method::kColumns : Method::kSegments;
  } else {
    return Pol::kMethod;
  }
}

template <class P, class Pol, Method How = staged_method<Pol>()>
using StagedPipeline = Either<How == Method::kColumns, Columns<P, Pol>,
                              Either<How == Method::kShortRows, ShortRows<P, Pol>,
                                     Either<How == Method::kBoxes, Boxes<P, Pol>,
                                            Either<How == Method::kSecondPass, SecondPass<P, Pol>,
                                                   RowsPipeline<P, Pol, How, StreamedRows>>>>>;

template <class P, class Pol>
using ReducePipeline = Either<kSame<Pol, policy::Lines> || kSame<Pol, policy::Planes>,
                              ReducedLines<P, Pol>, StagedPipeline<P, Pol>>;

template <class P, class Pol>
using ReduceKernel = Kernel<P, Pol, ReducePipeline<Numbered<P, Pol>, Unmarked<Pol>>>;

}  // namespace TW_ABI
}  // namespace tilewright
