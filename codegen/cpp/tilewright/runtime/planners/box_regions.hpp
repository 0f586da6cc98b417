// Lays each operand's part of a box out in shared memory, and finds its spans.
#pragma once

#include "tilewright/runtime/planners/box_deal.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Fills in each operand's arguments, except the strides between boxes. The regions begin at byte
// `used` of shared memory, and `used` is advanced past them.
Refusal lay_out_regions(const Layout& layout, const DealtBox& box, bool as_if_aligned,
                        Arguments<BoxWalk>& args, i64& used);

}  // namespace TW_ABI
}  // namespace tilewright
