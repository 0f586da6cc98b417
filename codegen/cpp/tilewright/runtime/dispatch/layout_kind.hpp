// Names a layout, and says which methods suit a layout of that name.
#pragma once

#include "tilewright/runtime/planners/planners.hpp"

namespace tilewright {
inline namespace TW_ABI {

enum class LayoutKind {
  kLines,        // elementwise: the operands run along the same fastest axis
  kElements,     // elementwise: subscripts change within a run
  kTransposed,   // elementwise: an input's fastest axis is not the output's
  kShortRows,    // rows run along memory, and are too short or too odd for a thread to stream
  kRaggedRows,   // likewise, and are not whole vectors, or are written far apart
  kRows,         // rows run along memory
  kLongRows,     // likewise, and are better held in shared memory than in registers
  kSegments,     // likewise, in several long segments
  kColumns,      // rows lie side by side
  kChannels,     // rows are short stretches of a line, as the groups of a channels-last image are
  kTangled,      // no vector suits it: the fastest axis is short or odd, or operands disagree on it
  kOrderedRows,  // an op with a scan, whose rows run along memory
  kOrderedColumns,  // and one whose rows lie side by side
};

// What counts as short or long follows the variant's kernels.
LayoutKind kind_of(const Request& request, const Variant& variant);

// The methods to try before all others. They refuse a call whose runs are not whole and aligned.
Span<Method> methods_if_aligned(const Request& request, LayoutKind kind);
// Whether boxes that hold whole rows come next, before all of methods_for(kind).
bool prefers_held_boxes(const Layout& layout, LayoutKind kind);

// The methods that suit this kind, the best first. At least one of them can run any call.
Span<Method> methods_for(const Layout& layout, LayoutKind kind);

}  // namespace TW_ABI
}  // namespace tilewright
