// The kernels of the elementwise family.
#pragma once

#include "tilewright/kernel/boxes/boxes.hpp"
#include "tilewright/kernel/boxes/permute.hpp"
#include "tilewright/kernel/kernel.hpp"
#include "tilewright/kernel/map/flat.hpp"
#include "tilewright/kernel/map/lines.hpp"
#include "tilewright/kernel/map/planes.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol>
inline constexpr bool kIsElementwise<Boxes<P, Pol, true>> = true;
template <class P, class Pol>
inline constexpr bool kIsElementwise<ElementwiseLines<P, Pol>> = true;
template <class P, class Pol>
inline constexpr bool kIsElementwise<ElementwisePlanes<P, Pol>> = true;

template <class P, class Pol>
using ElementwisePipeline =
    Either<kSame<Pol, policy::Boxes>, Boxes<P, Pol, true>,
           Either<kSame<Pol, policy::Permute>, PermutePipeline<P, Pol>,
                  Either<kSame<Pol, policy::Lines>, ElementwiseLines<P, Pol>,
                         Either<kSame<Pol, policy::Planes>, ElementwisePlanes<P, Pol>,
                                FlatPipeline<P, Pol>>>>>;

template <class P, class Pol>
using ElementwiseKernel = Kernel<P, Pol, ElementwisePipeline<Numbered<P, Pol>, Unmarked<Pol>>>;

}  // namespace TW_ABI
}  // namespace tilewright
