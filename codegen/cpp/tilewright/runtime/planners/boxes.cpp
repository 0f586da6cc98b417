// Plans `boxes`. It first tries boxes that hold whole rows, and else streams each row through
// several boxes.
#include <initializer_list>

#include "tilewright/runtime/planners/box_regions.hpp"
#include "tilewright/runtime/planners/split.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// A box aims for 1 / kBoxesPerUnit of a compute unit's shared memory, within these bounds. A larger
// one amortises the block's set-up, and a smaller one lets more blocks overlap.
constexpr int kBoxesPerUnit = 8, kSmallUnitBoxBytes = 12 * 1024, kLargeUnitBoxBytes = 26 * 1024;
// A streamed box should have at least this many bytes for each of its rows.
constexpr int kStreamedRowBytes = 40;
constexpr int kLeastBoxBytes = 4096;
// Memory serves spans of kSpanBytes at full speed. Shorter ones are tried down to kLeastSpanBytes.
constexpr int kSpanBytes = 256;
constexpr int kLeastSpanBytes = 32;
constexpr int kTinyRowElements = 32;
// A cluster does not hold its rows if the small operands, such as weights, would make the box this
// many times as large as the large operands alone.
constexpr int kMostWeightShare = 2;

// One way to hold rows in shared memory: the length of the spans, how many blocks share a compute
// unit, and the largest cluster. They are tried in order. Fewer blocks leave fewer to load while
// another computes, and spans shorter than a cache line waste part of it.
struct Holding {
  int span_bytes, blocks_per_unit, cluster;
};
constexpr Holding kHoldings[] = {{128, 5, 1}, {128, 3, 1}, {128, 5, 8},  {128, 3, 8},
                                 {128, 2, 1}, {64, 5, 8},  {128, 3, 16}, {64, 3, 16}};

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
        box_{shape, {}, {}, {}, nullptr, {}, 0, false, 0} {}

  // With `resident`, each of a row's boxes has a block of its own.
  Refusal plan(bool resident, int most_bytes) {
    if (!shape_.mark_cuts()) return "its box would cut too many axes";
    const i64 row_boxes = shape_.boxes(false), boxes = shape_.boxes(true);
    if (greater(row_boxes, boxes) > highest<i32>() / 2) return "it counts boxes with 32 bits";
    walk_.boxes = i32(boxes);
    walk_.resident = resident || boxes == 1;
    if (const Refusal refusal = deal_box(request_, kernel_, shape_, box_, walk_)) return refusal;

    // The table of states reuses the box's memory, unless a later pass still needs the box.
    const i64 states = states_bytes(resident ? int(boxes) : 1);
    const bool is_reduction = kernel_.stages == 1 && layout_.counts.outputs == 0;
    const i64 first_region = walk_.resident && !is_reduction ? states : 0;
    // The plan is chosen as if all pointers were aligned, since its workspace size must hold for
    // other pointers too.
    i64 usual = first_region, used = first_region;
    if (const Refusal refusal =
            lay_out_regions(layout_, box_, /*as_if_aligned=*/true, args_, usual))
      return refusal;
    if (greater(usual, states) > most_bytes) return "its box does not fit in shared memory";
    if (!is_misaligned()) {
      used = usual;
    } else if (const Refusal refusal = lay_out_regions(layout_, box_, false, args_, used)) {
      return refusal;
    }

    const i64 steps = boxes * ceil_div<i64>(shape_.elements(true), lanes() * kernel_.vector);
    const int parts = int(
        resident ? walk_.boxes
                 : lesser<i64>(choose_parts(request_, kernel_,
                                            row_boxes * room_taken(greater(usual, states)), steps),
                               walk_.boxes));
    if (row_boxes * parts > highest<i32>()) return "it counts boxes with 32 bits";
    setup_.workspace_bytes = 0;  // forget that of any box that was tried before
    set_split(request_, resident ? 1 : parts, setup_);
    setup_.split().parts = parts;
    setup_.split().blocks = Extent::of(parts);
    setup_.grid = {row_boxes * parts, walk_.threads, int(greater(used, states)),
                   resident && kernel_.stages > 0 ? parts : 1};
    set_grid_axes();
    return nullptr;
  }

 private:
  int lanes() const { return walk_.lanes_along * walk_.lanes_across; }

  bool is_misaligned() const {
    int skews = 0;
    for (int i = 0; i < layout_.full_operands(); ++i) skews |= layout_.misalignment[i];
    return skews != 0;
  }

  // A block's share of a compute unit, counted in the threads that the unit has registers for.
  int room_taken(i64 shared_bytes) const {
    const int threads = int(request_.capacity(kernel_) / request_.device.compute_units);
    const i64 blocks =
        lesser<i64>(threads / walk_.threads,
                    request_.device.shared_per_unit / (shared_bytes + kReservedSharedBytes));
    return threads / int(greater<i64>(blocks, 1));
  }

  // The shared memory for the table in which lanes and a cluster's blocks merge, and after it for
  // the states that this block publishes to its cluster.
  i64 states_bytes(int cluster) {
    if (kernel_.stages == 0 || lanes() * cluster == 1) return 0;
    const int line = round_up(kernel_.state_bytes, 8) * walk_.groups_at_once.length *
                     (walk_.folded ? 1 : kernel_.vector);
    walk_.peer_states = line * greater(lanes(), cluster);
    return round_up(walk_.peer_states + line * kernel_.stages * (cluster > 1),
                    platform::kMaxAccessBytes);
  }

  void set_grid_axes() {
    const BoxDim* slots = box_.slots;
    args_.axis[kInnerM].index_stride = !slots ? 0
                                       : walk_.folded
                                           ? slots->dim->index_stride
                                           : slots->row_number * greater(walk_.slot_gap, 1);
    int axis = 0;
    for (const BoxDim& own : shape_) {
      if (own.boxes() == 1) continue;
      axis += axis == kInnerM;
      (own.reduced ? walk_.reduced_boxes : walk_.kept_boxes).push_back(axis);
      walk_.cut_bit[axis] = u8(own.cut_bit);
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

int box_bytes(const Request& request) {
  return clamped(request.device.shared_per_unit / kBoxesPerUnit, +kSmallUnitBoxBytes,
                 +kLargeUnitBoxBytes);
}

// A small tensor gets smaller boxes, so that every unit has some.
int usual_bytes(const Request& request, int wanted) {
  const Layout& layout = request.layout;
  const i64 even_share =
      layout.rows * layout.count / (2 * request.device.compute_units) * layout.size[layout.lead];
  return int(clamped<i64>(even_share, kLeastBoxBytes, wanted));
}

// Plans boxes that hold whole rows, each in one block or one cluster. If a box has room to spare,
// it takes more rows, up to `full_bytes`.
Refusal plan_held(const Request& request, Setup& setup, int span_bytes, int most_bytes,
                  int full_bytes, int cluster) {
  BoxShape shape(request.layout, setup.kernel->vector);
  shape.widen_spans(span_bytes);
  shape.fill_slots();
  // Padding and the states need a little too.
  shape.fill(true, most_bytes - most_bytes / 6);
  if (shape.boxes(true) > cluster || shape.bytes() > most_bytes)
    return "its rows are too long to hold";
  if (shape.boxes(true) == 1) {
    shape.fill(false, lesser(full_bytes, most_bytes * 3 / 4));
  } else if (shape.bytes(/*large_only=*/true) * kMostWeightShare <= shape.bytes()) {
    return "its weights would take more room than its rows";
  }
  return BoxPlanner(request, setup, shape).plan(true, most_bytes);
}

Refusal plan_streamed(const Request& request, Setup& setup, int span_bytes, bool plain) {
  const Layout& layout = request.layout;
  const int usual = box_bytes(request);
  BoxShape shape(layout, setup.kernel->vector, plain);
  shape.widen_spans(span_bytes);
  shape.fill_slots();
  if (shape.bytes() > (span_bytes == kSpanBytes / 2 ? kLargeUnitBoxBytes : usual))
    return "its spans do not fit one box";
  // A smaller box does better if the op has full-shape outputs. `aim` counts only the lead's bytes,
  // so it is scaled up by what the other operands take.
  const int aim = layout.counts.outputs > 0 ? usual * 7 / 10 : usual;
  const i64 lead_bytes = shape.elements(false) * shape.elements(true) * layout.size[layout.lead];
  const i64 wanted =
      greater(aim * shape.bytes() / lead_bytes, shape.elements(false) * kStreamedRowBytes);
  shape.fill(true, usual_bytes(request, int(clamped<i64>(wanted, kLeastBoxBytes,
                                                         plain ? usual / 2 : usual * 4 / 3))));
  return BoxPlanner(request, setup, shape).plan(false, kMaxSharedBytes);
}

// Whether the workspace allows too few parts to fill the device.
bool is_starved(const Request& request, Setup& setup) {
  const i64 parts = setup.split().parts, bytes = i64(setup.workspace_bytes);
  return bytes + bytes / parts > allowed_workspace(request.layout) &&
         setup.grid.blocks * setup.grid.threads * 3 < request.capacity(*setup.kernel) * 2;
}

// A span that starts or ends inside a 16-byte unit costs more to store, so such spans are made
// twice as long.
int span_factor(const Layout& layout) {
  const BoxShape shape(layout, 1);
  const BoxDim* fastest = shape.begin();
  const i64 line = fastest == shape.end() ? 0 : fastest->dim->length * layout.size[layout.lead];
  return layout.counts.outputs > 0 && line > kSpanBytes && line % platform::kMaxAccessBytes != 0
             ? 2
             : 1;
}

}  // namespace

Refusal plan_held_boxes(const Request& request, Setup& setup) {
  const platform::Device& device = request.device;
  const KernelInfo& kernel = *setup.kernel;
  if (request.batch_invariant)
    return "it is not batch-invariant: its shape follows the number of rows";
  if (request.layout.count == 0) return "the rows are empty";

  // Shorter spans are tried only for tiny rows, which would otherwise be streamed in tiny boxes.
  const bool is_tiny = request.layout.count <= kTinyRowElements;
  const int factor = span_factor(request.layout);
  const int full = usual_bytes(request, box_bytes(request));
  Refusal refusal = nullptr;
  for (int bytes = kSpanBytes * factor; bytes >= (is_tiny ? kLeastSpanBytes : kSpanBytes);
       bytes /= 2) {
    // Padding may leave no room for a full box.
    for (const int filled : {full, full * 3 / 4, full / 2}) {
      refusal = plan_held(request, setup, bytes, box_bytes(request) * 4 / 3, filled, 1);
      if (!refusal) return nullptr;
    }
  }
  if (kernel.held_bytes == 0) return refusal;

  const int largest_cluster = platform::largest_cluster(kernel.handle());
  for (const Holding& way : kHoldings) {
    const int bytes = lesser(device.shared_per_unit / way.blocks_per_unit - kReservedSharedBytes,
                             device.shared_per_block);
    refusal = plan_held(request, setup, way.span_bytes * factor, bytes, full,
                        lesser(way.cluster, largest_cluster));
    if (!refusal) break;
  }
  return refusal;
}

Refusal plan_boxes(const Request& request, Setup& setup) {
  Refusal refusal = plan_held_boxes(request, setup);
  if (request.batch_invariant || request.layout.count == 0) return refusal;
  // A plain box is the last resort. Where the operands have different fastest axes, it is still far
  // faster than any other kernel.
  for (const bool plain : {false, true}) {
    for (int bytes = kSpanBytes * span_factor(request.layout); refusal && bytes >= kLeastSpanBytes;
         bytes /= 2) {
      refusal = plan_streamed(request, setup, bytes, plain);
      // Shorter spans leave a box fewer rows, and so make more blocks.
      if (!refusal && bytes > kLeastSpanBytes && is_starved(request, setup) &&
          plan_streamed(request, setup, bytes / 2, plain))
        refusal = plan_streamed(request, setup, bytes, plain);
    }
  }
  return refusal;
}

}  // namespace TW_ABI
}  // namespace tilewright
