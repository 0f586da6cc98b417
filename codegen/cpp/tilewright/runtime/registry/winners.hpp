// The winners that `tilewright tune` measured, which dispatch tries before its own ranking.
#pragma once

#include "tilewright/runtime/planners/planners.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A call that was timed on one architecture, and the instance that was fastest.
struct Winner {
  const char* architecture;
  const Op* op;
  const Instance* instance;
  const c::Tensor* tensors;  // the inputs, then the outputs, with no data
  Span<int32_t> axes;
  bool deterministic;
  u64 key;  // 0 until the first lookup, which works it out and sorts the table by it
  Span<c::Integer> integers = {};  // the scalars that the layout may depend on
};

// The generated registry.cpp fills it.
extern Winner* const kWinners;
extern const int kWinnerCount;

// The instance that won on this layout, or null. It is only advice: it may still refuse the call.
const Instance* find_winner(const Request& request, const Variant& variant, bool deterministic);

}  // namespace TW_ABI
}  // namespace tilewright
