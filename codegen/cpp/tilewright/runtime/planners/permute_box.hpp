// The box of a permute: a part of the layout that is contiguous spans of both input and output.
#pragma once

#include "tilewright/runtime/dispatch/layout.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Some dimensions of the layout, fastest first.
struct Chain {
  int count = 0;
  int dim[kMaxRank];

  void push_back(int d) { dim[count++] = d; }
  const int* begin() const { return dim; }
  const int* end() const { return dim + count; }

  bool has(int d) const {
    bool found = false;
    for (const int own : *this) found |= own == d;
    return found;
  }
};

// The dimensions along which operand i is contiguous, from its stride of 1 on.
Chain contiguous_dims(const Layout::Dims& dims, int i);

struct Box {
  int extent[kMaxRank];
  // The dimensions along one span of each side, and those that count the side's spans.
  Chain in_span, in_spans, out_span, out_spans;
};

// The largest box of about `capacity` elements. Its output spans are up to `bias` times as long as
// its input spans, and where it cuts a dimension, spans hold a multiple of `cut` elements.
Box choose_box(const Layout::Dims& dims, Chain in, Chain out, int capacity, int cut, int bias);

// The dimensions that count boxes, in the order in which blocks should follow them.
Chain grid_order(const Layout::Dims& dims, const Box& box, const Chain& in, const Chain& out);

}  // namespace TW_ABI
}  // namespace tilewright
