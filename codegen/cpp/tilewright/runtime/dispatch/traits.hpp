// The traits of a layout that the dispatch tables ask about.
#pragma once

#include "tilewright/runtime/planners/planners.hpp"

namespace tilewright {
inline namespace TW_ABI {

enum Trait : u32 {
  kAnyLayout = 1 << 0,  // every layout has it
  // No vector suits it: the fastest axis is short or odd, or operands disagree on which it is.
  kTangled = 1 << 1,

  kSingleElements = 1 << 2,  // subscripts change within a run
  kTransposed = 1 << 3,      // an input's fastest axis is not the output's

  kShortRows = 1
      << 4,  // rows run along memory, and are too short or too odd for a thread to stream
  kRaggedRows = 1 << 5,  // they are short, and are not whole vectors or are written far apart
  kLongRows = 1 << 6,    // they are better held in shared memory than in registers
  // They are made of several long segments, and the op has several inputs. `boxes` locates each
  // input once a box, whereas `segments` does so for every run.
  kWeightedSegments = 1 << 7,

  kAcross = 1 << 8,     // rows lie side by side
  kFewLines = 1 << 9,   // and each is short enough for one thread
  kChannels = 1 << 10,  // rows are short stretches of a line, like a channels-last image's groups

  kReadAgain = 1
      << 11,  // `segments` or `columns` suits it, but would read memory once for each pass
};

// A bit for each trait. What counts as short or long follows the variant's kernels.
u32 traits_of(const Request& request, const Variant& variant);

}  // namespace TW_ABI
}  // namespace tilewright
