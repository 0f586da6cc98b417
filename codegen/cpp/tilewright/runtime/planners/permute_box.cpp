// Picks a permute's box, and the order of the boxes.
#include "tilewright/runtime/planners/permute_box.hpp"

#include "tilewright/kernel/boxes/permute_walk.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// Blocks that are this near each other run at about the same time.
constexpr int kNearBoxes = 128;

// Grows the box along the chain until a span has about `target` elements.
void grow(Box& box, const Layout::Dims& dims, const Chain& chain, int target, int cut) {
  int span = 1;
  for (const int d : chain) {
    if (span >= target) return;
    const int wanted = ceil_div(target, span);
    if (dims[d].length > wanted + wanted / 4) {
      // Equal pieces, so that the last is not nearly empty.
      const int multiple = lesser(cut / lesser(cut, span & -span), floor_pow2(wanted));
      const i64 piece = ceil_div(dims[d].length, ceil_div<i64>(dims[d].length, wanted));
      box.extent[d] =
          greater(box.extent[d], int(lesser(round_up<i64>(piece, multiple), dims[d].length)));
      return;
    }
    box.extent[d] = int(dims[d].length);
    span *= box.extent[d];
  }
}

// The start of the chain that lies in the box as one span.
Chain span_of(const Box& box, const Layout::Dims& dims, const Chain& chain) {
  Chain span;
  for (const int d : chain) {
    if (box.extent[d] > 1) span.push_back(d);
    if (box.extent[d] < dims[d].length) break;
  }
  return span;
}

Chain without(const Chain& chain, const Chain& others) {
  Chain rest;
  for (const int d : chain) {
    if (!others.has(d)) rest.push_back(d);
  }
  return rest;
}

}  // namespace

Chain contiguous_dims(const Layout::Dims& dims, int i) {
  Chain chain;
  i64 next = 1;
  for (int d = 0; d < dims.count; ++d) {
    if (dims[d].stride[i] != next || dims[d].length == 1) continue;
    chain.push_back(d);
    next *= dims[d].length;
    d = -1;
  }
  return chain;
}

Box choose_box(const Layout::Dims& dims, Chain in, Chain out, int capacity, int cut, int bias) {
  in.count = lesser(in.count, ShortAxes::kMost);
  out.count = lesser(out.count, ShortAxes::kMost);
  Box unit;
  for (int& extent : unit.extent) extent = 1;
  Box best = unit;

  // The two spans double in turn; when one no longer can, the other goes on alone.
  int targets[] = {8, 8};
  bool stuck[] = {false, false};
  for (int side = 0; !stuck[0] || !stuck[1];) {
    Box box = unit;
    grow(box, dims, in, targets[0], cut);
    grow(box, dims, out, targets[1], cut);
    i64 volume = 1;
    for (int d = 0; d < dims.count; ++d) volume *= box.extent[d];
    if (volume <= capacity + capacity / 4 && targets[side] <= capacity) {
      best = box;
    } else {
      targets[side] /= 2;
      stuck[side] = true;
    }
    side = stuck[0] || (!stuck[1] && targets[1] < targets[0] * bias);
    targets[side] *= 2;
  }

  best.in_span = span_of(best, dims, in);
  best.out_span = span_of(best, dims, out);
  best.in_spans = without(best.out_span, best.in_span);
  best.out_spans = without(best.in_span, best.out_span);
  return best;
}

// Neighbouring boxes share sectors of memory, which the cache keeps only for a while. So each next
// dimension is the one that extends the shorter contiguous stretch, the input's or the output's.
// The first is normally the output's.
Chain grid_order(const Layout::Dims& dims, const Box& box, const Chain& in, const Chain& out) {
  const auto boxes = [&](int d) { return ceil_div<i64>(dims[d].length, box.extent[d]); };
  Chain order;
  struct Next {
    int dim;
    i64 stretch;
  };
  const auto next_along = [&](const Chain& chain) -> Next {
    i64 stretch = 1;
    for (const int d : chain) {
      if (boxes(d) > 1 && !order.has(d)) return {d, stretch * box.extent[d]};
      stretch *= dims[d].length;
    }
    return {-1, highest<i64>()};
  };
  for (;;) {
    const Next input = next_along(in), output = next_along(out);
    if (input.dim < 0 && output.dim < 0) break;
    bool input_first = input.stretch < output.stretch;
    if (order.count == 0 && input.dim >= 0 && output.dim >= 0) {
      input_first = boxes(output.dim) > greater<i64>(kNearBoxes, boxes(input.dim));
    }
    order.push_back(input_first ? input.dim : output.dim);
  }
  for (int d = 0; d < dims.count; ++d) {
    if (boxes(d) > 1 && !order.has(d)) order.push_back(d);
  }
  return order;
}

}  // namespace TW_ABI
}  // namespace tilewright
