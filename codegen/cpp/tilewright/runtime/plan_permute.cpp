// Plans a permute: picks the box that a block moves, and lays it out in shared memory.
#include "tilewright/runtime/planner.hpp"

namespace tilewright {
namespace {

constexpr int kUnit = platform::kMaxAccessBytes;
// The bytes of a box, over all staged inputs. More makes longer spans, and fewer blocks fit.
constexpr int kBoxBytes = 32768;
constexpr int kLeastBoxBytes = 4096;
// Output spans are made this many times as long as input spans: a partial write costs more.
constexpr int kOutputBias = 2;
// A fastest axis that input and output share is served as well without staging from this length on.
constexpr int kLongLineBytes = 128;
constexpr int kLongOddLineBytes = 1024;
// Spans are cut at multiples of this, so that they hold whole sectors of memory.
constexpr int kCutBytes = 64;
// Misaligned elements of this size or more are stored singly; narrower ones in aligned runs.
constexpr int kInterleavedBytes = 16;
constexpr int kMaxSharedBytes = 48 * 1024;
constexpr int kNoSwizzle = 24;

// Some dimensions of the layout, fastest first.
struct Chain {
  int count = 0;
  int dim[kMaxRank];

  void push_back(int d) { dim[count++] = d; }
  const int* begin() const { return dim; }
  const int* end() const { return dim + count; }
};

// The dimensions along which operand i is contiguous, from its stride of 1 on.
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

// The largest input that is contiguous in another order than the output, or -1.
int transposed_input(const Layout& layout) {
  int found = -1;
  for (int i = 0; i < layout.counts.inputs; ++i) {
    const Chain chain = contiguous_dims(layout.kept, i);
    bool reordered = false;
    for (int n = 0; n < chain.count; ++n) reordered |= chain.dim[n] != n;
    bool broadcast = false;
    for (int d = 0; d < layout.kept.count; ++d) broadcast |= layout.kept[d].stride[i] == 0;
    // A small broadcast input stays in the cache, however it is read.
    if (broadcast && layout.span[i] <= kBoxBytes * 32) continue;
    if (reordered && (found < 0 || layout.span[i] > layout.span[found])) found = i;
  }
  return found;
}

struct Box {
  int extent[kMaxRank];

  explicit Box(int rank) {
    for (int d = 0; d < rank; ++d) extent[d] = 1;
  }

  // Grows along the chain until a span has about `target` elements.
  void grow(const Layout::Dims& dims, const Chain& chain, int target, int cut) {
    int span = 1;
    for (const int d : chain) {
      if (span >= target) return;
      const int wanted = ceil_div(target, span);
      if (dims[d].length > wanted + wanted / 4) {
        // Equal pieces, so that the last is not nearly empty.
        const int multiple = lesser(cut / lesser(cut, span & -span), floor_pow2(wanted));
        const i64 piece = ceil_div(dims[d].length, ceil_div<i64>(dims[d].length, wanted));
        extent[d] = greater(extent[d], int(lesser(round_up<i64>(piece, multiple), dims[d].length)));
        return;
      }
      extent[d] = int(dims[d].length);
      span *= extent[d];
    }
  }

  i64 volume(int rank) const {
    i64 volume = 1;
    for (int d = 0; d < rank; ++d) volume *= extent[d];
    return volume;
  }

  // The start of the chain that lies in the box as one span, as a bit for each dimension.
  u32 span_dims(const Layout::Dims& dims, const Chain& chain) const {
    u32 mask = 0;
    for (const int d : chain) {
      if (extent[d] > 1) mask |= 1u << d;
      if (extent[d] < dims[d].length) break;
    }
    return mask;
  }
};

// The largest box that fits, with spans that double in turn.
Box choose_box(const Layout::Dims& dims, const Chain& in, const Chain& out, int capacity, int cut) {
  Box best(dims.count);
  int in_target = 8, out_target = 8;
  while (in_target <= capacity) {
    Box box(dims.count);
    box.grow(dims, in, in_target, cut);
    box.grow(dims, out, out_target, cut);
    if (box.volume(dims.count) > capacity + capacity / 4) break;
    best = box;
    (out_target <= in_target * kOutputBias ? out_target : in_target) *= 2;
  }
  return best;
}

// The output's first dimensions, as far as every unstaged operand steps evenly across them.
Chain output_dims(const Layout& layout, u32 staged) {
  Chain chain;
  chain.push_back(0);
  for (int d = 1; d < layout.kept.count; ++d) {
    const Layout::Dim& inner = layout.kept[d - 1];
    for (int i = 0; i < layout.operands; ++i) {
      if (!(staged >> i & 1) &&
          u64(layout.kept[d].stride[i]) != u64(inner.stride[i]) * u64(inner.length)) {
        return chain;
      }
    }
    chain.push_back(d);
  }
  return chain;
}

// The inputs that lie in memory as `lead` does.
u32 twins_of(const Layout& layout, int lead) {
  u32 twins = 0;
  for (int i = 0; i < layout.counts.inputs; ++i) {
    bool same = layout.size[i] == layout.size[lead];
    for (int d = 0; d < layout.kept.count; ++d)
      same &= layout.kept[d].stride[i] == layout.kept[d].stride[lead];
    twins |= u32(same) << i;
  }
  return twins;
}

// Whether all of operand i's spans start at a multiple of `bytes`.
bool spans_aligned(const Layout& layout, const Box& box, u32 span, int i, int bytes) {
  i64 bits = layout.skew[i];
  for (int d = 0; d < layout.kept.count; ++d) {
    const i64 step = layout.kept[d].stride[i] * layout.size[i];
    if (!(span >> d & 1)) bits |= step;
    if (span >> d & 1 && box.extent[d] < layout.kept[d].length) bits |= step * box.extent[d];
  }
  return bits % bytes == 0;
}

// Box dimension d becomes axis d. One that the box cuts also gets an axis that counts the boxes.
i64 set_grid(const Layout& layout, const Box& box, u32 in_span, u32 out_span, Launch& launch) {
  const Layout::Dims& dims = layout.kept;
  BoxWalk& walk = launch.args.box;
  int cuts = 0, cut_dim[2] = {-1, -1};
  i64 boxes = 1;
  walk.cut[0] = walk.cut[1] = -1;
  for (int d = 0; d < dims.count; ++d) {  // consecutive blocks follow the output
    launch.set_axis(d, dims[d], layout.operands);
    if (box.extent[d] == dims[d].length) continue;
    int axis = d;
    if (box.extent[d] > 1) {
      cut_dim[cuts] = d;
      walk.cut[cuts] = i8(axis = dims.count + cuts);
      ++cuts;
      launch.args.axis[d].extent = Extent::of(box.extent[d]);
      launch.args.axis[axis] = {Extent::of(ceil_div<i64>(dims[d].length, box.extent[d])), 0};
      for (int i = 0; i < layout.operands; ++i) {
        launch.args.operand[i].stride[axis] = dims[d].stride[i] * box.extent[d];
      }
    }
    walk.grid.push_back(axis);
    boxes *= launch.args.axis[axis].extent.length;
  }

  for (int last = 0; last < 4; ++last) {
    BoxWalk::Size& size = walk.size[last] = {1, 1, 1, 1};
    for (int d = 0; d < dims.count; ++d) {
      const bool is_short = (d == cut_dim[0] && last & 1) || (d == cut_dim[1] && last & 2);
      const u16 extent = u16(is_short ? (dims[d].length - 1) % box.extent[d] + 1 : box.extent[d]);
      (in_span >> d & 1 ? size.in_length : size.in_spans) *= extent;
      (out_span >> d & 1 ? size.out_length : size.out_spans) *= extent;
    }
  }
  return boxes;
}

// Gives the box its strides in shared memory: dense along the input's spans, and equal to the
// input's modulo 16 bytes across them. Returns the bytes that it takes.
int lay_out(const Layout& layout, const Box& box, int lead, u32 in_span, bool aligned,
            Launch& launch) {
  const int per_unit = kUnit / layout.size[lead];
  BoxWalk& walk = launch.args.box;
  // Misaligned spans are kept apart, so that no unit belongs to two.
  i64 used = walk.size[0].in_length + (aligned ? 0 : per_unit - 1);
  for (int d = 0; d < layout.kept.count; ++d) {
    i64& stride = launch.args.axis[d].index_stride;
    stride = layout.kept[d].stride[lead];
    if (in_span >> d & 1 || box.extent[d] == 1) continue;
    stride = used + ((stride - used) & (per_unit - 1));
    used = stride * box.extent[d];
    walk.in_spans.push_back(d);
  }
  return int(round_up<i64>(used * layout.size[lead] + (aligned ? 0 : kUnit), 128));
}

Refusal plan_boxes(const Request& request, int lead, int box_bytes, Launch& launch) {
  const Layout& layout = request.layout;
  const Layout::Dims& dims = layout.kept;
  const KernelInfo& kernel = *launch.kernel;
  BoxWalk& walk = launch.args.box = {};
  walk.staged = twins_of(layout, lead);
  const int size = layout.size[lead], regions = __builtin_popcount(walk.staged);
  const Chain in = contiguous_dims(dims, lead), out = output_dims(layout, walk.staged);
  const Box box = choose_box(dims, in, out, box_bytes / (size * regions), kCutBytes / size);
  const u32 in_span = box.span_dims(dims, in), out_span = box.span_dims(dims, out);
  if (in_span == 0 || out_span == 0) return "too many inputs are transposed";

  for (int i = 0; i < layout.operands; ++i) {
    i64 reach = 0;
    for (int d = 0; d < dims.count; ++d)
      reach += greater(dims[d].stride[i], -dims[d].stride[i]) * (box.extent[d] - 1);
    if (reach >= highest<i32>())
      return "offsets within its box have 32 bits, and the strides are too large";
  }
  const i64 boxes = set_grid(layout, box, in_span, out_span, launch);
  if (boxes >= highest<i32>()) return "it counts boxes with 32 bits";

  bool in_aligned = true;
  for (int i = 0; i < layout.counts.inputs; ++i) {
    if (walk.staged >> i & 1) in_aligned &= spans_aligned(layout, box, in_span, i, kUnit);
  }
  walk.region_bytes = lay_out(layout, box, lead, in_span, in_aligned, launch);
  launch.grid = {boxes, kernel.max_threads, walk.region_bytes * regions};
  if (launch.grid.shared_bytes > kMaxSharedBytes)
    return "the input's contiguous spans are too short";
  walk.units =
      Extent::of(ceil_div(walk.size[0].in_length * size + (in_aligned ? 0 : kUnit - size), kUnit));

  for (const int d : out) {
    if (out_span >> d & 1) walk.out_span.push_back(d);
  }
  for (const int d : in) {
    if (box.extent[d] > 1 && !(out_span >> d & 1)) walk.out_spans.push_back(d);
  }

  const int output = layout.lead, length = walk.size[0].out_length;
  const int run_bytes = lesser(kernel.vector * layout.size[output], kUnit);
  const bool contiguous = dims[0].stride[output] == 1;
  if (!contiguous || !spans_aligned(layout, box, out_span, output, run_bytes)) {
    walk.interleaved = !contiguous || layout.size[output] >= kInterleavedBytes;
    walk.peel_mask = u8(walk.interleaved ? 0 : kernel.vector - 1);
  }
  const int runs = ceil_div(length + walk.peel_mask, kernel.vector);
  int lanes = ceil_div(runs, ceil_div(runs, kernel.max_threads));
  walk.lanes = Extent::of(lanes);
  walk.quads = !walk.interleaved && lanes % 8 == 0 && lanes <= kernel.max_threads / 4 &&
               walk.size[0].out_spans >= 4;

  // Neighbouring lanes read this many bytes apart. The swizzle moves the bits in which they differ
  // down to those that pick a 16-byte group of banks.
  const i64 apart =
      launch.args.axis[0].index_stride * size * (walk.interleaved ? 1 : kernel.vector);
  const int zeros = __builtin_ctzll(u64(apart));
  walk.swizzle_shift = u8(zeros <= 4 ? kNoSwizzle : greater(zeros - 4, 3));
  return nullptr;
}

}  // namespace

bool wants_permute(const Layout& layout) {
  if (layout.kept.count == 1) return false;
  const int lead = transposed_input(layout);
  const Layout::Dim& line = layout.kept[0];
  if (lead < 0) return false;
  const i64 bytes = line.length * layout.size[lead];
  return line.stride[lead] != 1 ||
         bytes < (bytes % kUnit == 0 ? kLongLineBytes : kLongOddLineBytes);
}

Refusal plan_permute(const Request& request, Launch& launch) {
  const Layout& layout = request.layout;
  const int lead = transposed_input(layout);
  if (lead < 0) return "no input is contiguous in another order than the output";
  // A small tensor gets smaller boxes, so that every unit has some; so does one whose padding in
  // shared memory would be too much.
  const i64 even_share = layout.rows * layout.size[lead] / (2 * request.device.compute_units);
  int box_bytes = int(clamped<i64>(floor_pow2(even_share), kLeastBoxBytes, kBoxBytes));
  Refusal refusal = plan_boxes(request, lead, box_bytes, launch);
  while (refusal && (box_bytes /= 2) >= kLeastBoxBytes)
    refusal = plan_boxes(request, lead, box_bytes, launch);
  return refusal;
}

}  // namespace tilewright
