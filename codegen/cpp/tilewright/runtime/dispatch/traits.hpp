// The traits of a layout that the dispatch tables ask about.
#pragma once

#include "tilewright/runtime/planners/planners.hpp"

namespace tilewright {
inline namespace TW_ABI {

enum Trait : u32 {
  kAnyLayout = 1 << 0,  // every layout has it
  // Vector accesses do not suit the layout: its fastest axis is short or odd, or the operands have
  // different fastest axes. thresholds.hpp says what short, long and odd mean.
  kTangled = 1 << 1,

  kSingleElements = 1 << 2,  // subscripts change within a run
  kTransposed = 1 << 3,      // an input is contiguous in another order of axes than the output

  // Rows run along memory, but are too short to be loaded well in vectors.
  kShortRows = 1 << 4,
  // Rows are short, and either are not whole vectors or have outputs that fill sectors only partly.
  kRaggedRows = 1 << 5,
  // Rows are better held in shared memory than in registers.
  kLongRows = 1 << 6,
  // Rows are made of several long segments, and the op has several inputs. `boxes` computes each
  // input's address once for a box, whereas `segments` does so for every run.
  kWeightedSegments = 1 << 7,

  kAcross = 1 << 8,  // rows lie side by side in memory
  // Rows lie side by side, and are so short or so many that one thread can reduce each.
  kFewLines = 1 << 9,
  // The segments of neighbouring rows together make up a contiguous line, as the groups of channels
  // do in a channels-last image.
  kChannels = 1 << 10,

  // `segments` or `columns` suits the layout, but would read each row again in every pass.
  kReadAgain = 1 << 11,
};

// Returns a bit for each trait that the layout has. What counts as short or long depends on the run
// length and the batch of the variant's kernels.
u32 traits_of(const Request& request, const Variant& variant);

}  // namespace TW_ABI
}  // namespace tilewright
