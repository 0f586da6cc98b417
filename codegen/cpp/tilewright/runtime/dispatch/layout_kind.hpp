// Names a layout, and says which methods suit a layout of that name.
#pragma once

#include "tilewright/runtime/planners/planners.hpp"

namespace tilewright {
inline namespace TW_ABI {

enum class LayoutKind {
  kLines,       // elementwise: the operands run along the same fastest axis
  kTransposed,  // elementwise: an input has another
  kShortRows,   // rows run along memory, and are too short or too odd for vectors
  kRows,        // rows run along memory
  kLongRows,    // likewise, and are better held in shared memory than in registers
  kColumns,     // rows lie side by side
};

// What counts as short or long follows the variant's kernels.
LayoutKind kind_of(const Request& request, const Variant& variant);

// All methods of the family, the best first.
Span<Method> methods_for(LayoutKind kind);

}  // namespace TW_ABI
}  // namespace tilewright
