// The dispatch tables: for each family, the methods to try in order, and when each applies.
//
// A call takes the first entry for which its layout has one of the listed traits, the op has a
// kernel of that method, and that kernel's planner accepts the call. The last entries of each table
// apply to every layout.
#pragma once

#include "tilewright/runtime/dispatch/traits.hpp"

namespace tilewright {
inline namespace TW_ABI {

struct Choice {
  Method method;
  u32 when;                // it applies to a layout that has any of these traits
  bool held_only = false;  // as in Request
};

inline constexpr Choice kElementwiseTable[] = {
    {Method::kElements, kSingleElements}, {Method::kPlanes, kSingleElements},
    {Method::kLines, kAnyLayout},         {Method::kPlanes, kAnyLayout},
    {Method::kBoxes, kTangled},           {Method::kPermute, kTransposed},
    {Method::kFlat, kAnyLayout},
};

inline constexpr Choice kReduceTable[] = {
    {Method::kLines, kFewLines},      {Method::kPlanes, kFewLines},
    {Method::kShortRows, kShortRows}, {Method::kBoxes, kShortRows | kTangled},
    {Method::kColumns, kAcross},      {Method::kRows, kAnyLayout},
    {Method::kSegments, kAnyLayout},  {Method::kColumns, kAnyLayout},
};

inline constexpr Choice kRowwiseTable[] = {
    {Method::kShared, kLongRows},
    {Method::kBoxes, kReadAgain, /*held_only=*/true},
    {Method::kShortRows, kShortRows},
    {Method::kBoxes, kRaggedRows | kTangled},
    {Method::kColumns, kAcross | kChannels},
    {Method::kRegisters, kAnyLayout},
    {Method::kShared, kAnyLayout},
    {Method::kBoxes, kShortRows | kWeightedSegments},
    {Method::kSegments, kAnyLayout},
    {Method::kColumns, kAnyLayout},
};

inline constexpr Choice kScanTable[] = {
    {Method::kOrderedColumns, kAcross},
    {Method::kOrderedRows, kAnyLayout},
};

inline Span<Choice> table_for(const Layout& layout, const KernelInfo& any_kernel) {
  if (layout.elementwise) return all_of(kElementwiseTable);
  if (layout.ordered) return all_of(kScanTable);
  const bool is_reduction = any_kernel.stages == 1 && layout.counts.outputs == 0;
  return is_reduction ? all_of(kReduceTable) : all_of(kRowwiseTable);
}

}  // namespace TW_ABI
}  // namespace tilewright
