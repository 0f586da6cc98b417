// Plans the kernel of boxes: tries to hold whole rows, and deals a box to a block's threads.
#include <initializer_list>

#include "tilewright/runtime/planners/box_regions.hpp"
#include "tilewright/runtime/planners/split.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// The box that a block aims for. More spreads its set-up; less lets more blocks overlap.
#define kBoxBytes knob("K_BOX", 24 * 1024)
#define kStreamedBytes knob("K_STREAM", 16 * 1024)
constexpr int kLeastBoxBytes = 4096;
// The spans that memory serves at full speed, and the shortest that beat reading a row twice.
#define kSpanBytes knob("K_SPAN", 256)
constexpr int kLeastSpanBytes = 32;
// The elements of a box that a thread aims for. More spread its set-up and its merge.
#define kThreadElements knob("K_PER", 96)
constexpr int kLeastThreads = 64;

// One way to hold rows: the spans, how many blocks share a unit's memory, and the largest cluster.
struct Holding {
  int span_bytes, blocks_per_unit, cluster;
};

class BoxPlanner {
 public:
  BoxPlanner(const Request& request, Setup& setup, BoxShape& shape)
      : request_(request),
        layout_(request.layout),
        kernel_(*setup.kernel),
        setup_(setup),
        args_(setup.args.as<BoxWalk>()),
        walk_(args_.walk = {}),
        shape_(shape),
        box_{shape, {}, {}, {}} {}

  // With `resident`, each of a row's boxes has a block of its own.
  Refusal plan(bool resident, int most_bytes) {
    if (!shape_.mark_cuts()) return "its box would cut too many axes";
    const i64 row_boxes = shape_.boxes(false);
    walk_.boxes = shape_.boxes(true);
    if (greater(row_boxes, walk_.boxes) > highest<i32>() / 2) return "it counts boxes with 32 bits";
    sort_dims();
    if (const Refusal refusal = deal()) return refusal;

    i64 used = states_bytes(resident && walk_.boxes > 1);
    if (const Refusal refusal = lay_out_regions(layout_, box_, args_, used)) return refusal;
    if (used > most_bytes) return "its box does not fit in shared memory";
    choose_interleaving();

    const i64 steps = walk_.boxes * ceil_div<i64>(shape_.elements(true), lanes() * kernel_.vector);
    const int parts = int(
        resident ? walk_.boxes
                 : lesser<i64>(choose_parts(request_, kernel_, row_boxes * walk_.threads, steps),
                               walk_.boxes));
    if (row_boxes * parts > highest<i32>()) return "it counts boxes with 32 bits";
    walk_.resident = resident || walk_.boxes == 1;
    set_split(request_, resident ? 1 : parts, setup_);
    setup_.split().parts = parts;
    setup_.split().blocks = Extent::of(parts);
    setup_.grid = {row_boxes * parts, walk_.threads, int(used),
                   resident && kernel_.stages > 0 ? parts : 1};
    set_grid_axes();
    return nullptr;
  }

 private:
  int lanes() const { return int(walk_.lanes_along.length) * walk_.lanes_across; }

  // Chunks lie along memory if vectors can take them there, and else along the longest dimension.
  void sort_dims() {
    const auto merit = [&](const BoxDim* own) {
      const bool in_vectors =
          own->dim->stride[layout_.lead] == 1 && own->extent >= kernel_.vector &&
          own->extent * layout_.size[layout_.lead] % platform::kMaxAccessBytes == 0;
      return in_vectors ? highest<i32>() : own->extent;
    };
    const BoxDim* best = nullptr;
    for (const BoxDim& own : shape_) {
      if (own.extent == 1) continue;
      box_.all.push_back(&own);
      if (best == nullptr || merit(&own) > merit(best)) best = &own;
    }
    for (const BoxDim* own : box_.all) {
      const bool loops =
          layout_.elementwise ? own == best || box_.rows.count == kBoxAxes : own->reduced;
      if (!loops) {
        box_.rows.push_back(own);
        continue;
      }
      int at = box_.loops.count++;
      for (; at > 0 && merit(box_.loops.dim[at - 1]) < merit(own); --at)
        box_.loops.dim[at] = box_.loops.dim[at - 1];
      box_.loops.dim[at] = own;
    }
    walk_.rows = box_.rows.axes();
    for (int n = 0; n < kBoxAxes; ++n) {
      walk_.loops[n] = box_.loops.axis(n);
      if (n < box_.loops.count) walk_.index_strides[n] = box_.loops.dim[n]->dim->index_stride;
      if (n < box_.rows.count) walk_.row_numbers[n] = box_.rows.dim[n]->row_number;
    }
  }

  Refusal deal() {
    const int rows = walk_.rows.points, wave = request_.device.wave_size;
    if (rows > (walk_.boxes > 1 ? kernel_.max_threads : BoxAxes::kMostPoints))
      return "its box has too many rows";
    const i64 elements = shape_.elements(false) * shape_.elements(true);
    const int wanted = int(
        clamped<i64>(ceil_pow2(elements / kThreadElements), kLeastThreads, kernel_.max_threads));
    const int turns =
        walk_.boxes > 1 ? 1 : ceil_div(rows, lesser(wanted + wanted / 2, kernel_.max_threads));
    share_loops(greater(lesser(wanted + rows / 2, kernel_.max_threads) / rows, 1));
    walk_.threads = round_up(ceil_div(rows, turns) * lanes(), wave);
    walk_.rows_at_once = Extent::of(turns > 1 ? walk_.threads : rows);
    walk_.in_waves = rows < wave && rows == floor_pow2(rows);
    return nullptr;
  }

  // Divides up to `most` lanes between the first two loops, so that the busiest has the least to
  // do.
  void share_loops(int most) {
    const int chunks = ceil_div(walk_.loops[0].length, kernel_.vector),
              segments = walk_.loops[1].length;
    int least = highest<i32>();
    const auto offer = [&](int along) {
      const int across = lesser(segments, most / along);
      const int work = ceil_div(segments, across) * (2 * ceil_div(chunks, along) + 1);
      if (work >= least) return;
      least = work;
      walk_.lanes_along = Extent::of(along);
      walk_.lanes_across = across;
    };
    for (int along = lesser(most, chunks); along >= 1; along /= 2) offer(along);
    offer(clamped(most / segments, 1, chunks));
  }

  // Lanes read neighbouring elements, and so different banks, unless vectors serve them better.
  void choose_interleaving() {
    const int size = layout_.size[layout_.lead];
    const bool in_vectors = args_.operand[layout_.lead].alignment >=
                            lesser(kernel_.vector * size, platform::kMaxAccessBytes);
    walk_.interleaved = walk_.lanes_along.length > 1 && !in_vectors;
    for (int i = 0; walk_.interleaved && i < layout_.full_operands(); ++i)
      args_.operand[i].alignment = 0;
  }

  // The table in which lanes merge, and then the states that a cluster reads.
  i64 states_bytes(bool in_cluster) {
    const int line = round_up(kernel_.state_bytes, 8) * walk_.rows.points * (kernel_.stages > 0);
    const int depth = lanes() == 1     ? 0
                      : walk_.in_waves ? walk_.threads / request_.device.wave_size
                                       : lanes();
    walk_.peer_states = line * depth;
    return round_up(line * (depth + in_cluster * kernel_.stages), platform::kMaxAccessBytes);
  }

  void set_grid_axes() {
    for (int i = layout_.full_operands(); i < layout_.operands; ++i)
      args_.operand[i].stride[kInnerM] = 0;
    int axis = 0;
    for (const BoxDim& own : shape_) {
      if (own.boxes() == 1) continue;
      (own.reduced ? walk_.reduced_boxes : walk_.kept_boxes).push_back(axis);
      walk_.cut_bit[axis] = own.cut_bit;
      args_.axis[axis] = {Extent::of(own.boxes()),
                          (own.reduced ? own.dim->index_stride : own.row_number) * own.extent};
      for (int i = 0; i < layout_.operands; ++i)
        args_.operand[i].stride[axis] = own.dim->stride[i] * own.extent;
      ++axis;
    }
  }

  const Request& request_;
  const Layout& layout_;
  const KernelInfo& kernel_;
  Setup& setup_;
  Arguments<BoxWalk>& args_;
  BoxWalk& walk_;
  BoxShape& shape_;
  DealtBox box_;
};

// A small tensor gets smaller boxes, so that every unit has some.
int usual_bytes(const Request& request, int wanted) {
  const Layout& layout = request.layout;
  const i64 even_share =
      layout.rows * layout.count / (2 * request.device.compute_units) * layout.size[layout.lead];
  return int(clamped<i64>(even_share, kLeastBoxBytes, wanted));
}

// Null if each row lies in one block's box or a cluster's.
Refusal plan_held(const Request& request, Setup& setup, int span_bytes, int most_bytes,
                  int cluster) {
  BoxShape shape(request.layout);
  shape.widen_spans(span_bytes);
  // Padding and the states need a little too.
  shape.fill(true, most_bytes - most_bytes / 10);
  if (shape.boxes(true) > cluster || shape.bytes() > most_bytes)
    return "its rows are too long to hold";
  if (shape.boxes(true) == 1)
    shape.fill(false, lesser(usual_bytes(request, kBoxBytes), most_bytes / 2));
  return BoxPlanner(request, setup, shape).plan(true, most_bytes);
}

}  // namespace

Refusal plan_boxes(const Request& request, Setup& setup) {
  const platform::Device& device = request.device;
  const KernelInfo& kernel = *setup.kernel;
  if (request.batch_invariant)
    return "it is not batch-invariant: its shape follows the number of rows";
  if (request.layout.count == 0) return "its rows have elements";

  if (!plan_held(request, setup, kSpanBytes, lesser(kBoxBytes * 3 / 2, kMaxSharedBytes), 1))
    return nullptr;
  if (kernel.held_bytes > 0 && knob("K_HOLD", 0) >= 0) {
    const int largest_cluster = platform::largest_cluster(kernel.handle());
    const Holding ways[] = {{128, 6, 1},  {128, 4, 1}, {128, 4, 8}, {128, 2, 8}, {64, 2, 8},
                            {128, 2, 16}, {64, 2, 16}, {64, 1, 1},  {32, 2, 16}};
    int first = knob("K_HOLD", 0);
    if (knob("K_HSPAN", 0) &&
        !plan_held(request, setup, knob("K_HSPAN", 0),
                   device.shared_per_unit / knob("K_HBLOCKS", 2) - kReservedSharedBytes,
                   lesser(16, largest_cluster)))
      return nullptr;
    for (const Holding& way : ways) {
      if (first-- > 0) continue;
      const int bytes = lesser(device.shared_per_unit / way.blocks_per_unit - kReservedSharedBytes,
                               device.shared_per_block);
      if (!plan_held(request, setup, way.span_bytes, bytes, lesser(way.cluster, largest_cluster)))
        return nullptr;
    }
  }

  Refusal refusal = nullptr;
  for (int span_bytes = 2 * kSpanBytes; span_bytes >= kLeastSpanBytes; span_bytes /= 2) {
    BoxShape shape(request.layout);
    shape.widen_spans(span_bytes);
    refusal = "its spans do not fit one box";
    if (shape.bytes() > kBoxBytes) continue;
    shape.fill(true, usual_bytes(request, kStreamedBytes));
    refusal = BoxPlanner(request, setup, shape).plan(false, kMaxSharedBytes);
    if (!refusal) break;
  }
  return refusal;
}

}  // namespace TW_ABI
}  // namespace tilewright
