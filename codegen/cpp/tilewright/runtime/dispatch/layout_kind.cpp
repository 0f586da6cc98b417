// The thresholds between the kinds of layout.
#include "tilewright/runtime/dispatch/layout_kind.hpp"

#include "tilewright/runtime/planners/box_shape.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// If input and output have the same fastest axis, and it is at least this long, staging gains
// nothing. The second length is for an odd axis, which here means no multiple of 16 bytes.
constexpr int kLongLineBytes = 128;
constexpr int kLongOddLineBytes = 1024;
// A row of fewer runs than this counts as short, and is better staged than loaded in vectors.
constexpr int kShortRuns = 8;
constexpr int kShortWrittenRuns = 4;  // with a full-shape output
constexpr int kShortPairedRuns = 32;  // with several inputs, whose batches are smaller
constexpr int kOddRuns = 64;          // if its length or pitch is no multiple of a run
// A row that needs more threads than this to stay in registers counts as long. Too few such blocks
// would fit a compute unit for one to load while another computes.
constexpr int kRegisterThreads = 512;
// An odd elementwise line of at least this many bytes is still moved in vectors, and not in boxes.
constexpr int kOddLineBytes = 2048;
// If an input is broadcast, `permute` beats `boxes` only for odd lines of at least this length.
constexpr int kPermutedLineBytes = 4096;
// The shortest segments, and the narrowest lines of columns, that are moved in vectors and not
// boxes.
constexpr int kSegmentBytes = 192, kOddSegmentBytes = 1024, kColumnBytes = 64;
// A reduction needs longer segments: it has little other work to hide the cost of locating each.
constexpr int kReducedSegmentBytes = 512;
// A line is narrow if it has under kFewColumns columns, or is odd and under kOddColumnBytes long.
// `columns` takes narrow lines only if the rows of each have kBusyBytes, enough to keep a block
// busy.
constexpr int kFewColumns = 32, kOddColumnBytes = 256, kBusyBytes = 256 * 1024;
// `columns` needs rows this long to repay the set-up of several inputs, or the merge of wide
// states.
constexpr int kPairedSteps = 16, kWideStateSteps = 256;
// A row of several segments is held in shared memory from kHeldSegmentsBytes on. If its segments
// are short, each must also fill two sectors, and the row must fit a cluster with room to spare.
constexpr int kHeldSegmentsBytes = 12288;
constexpr int kHeldShortSegmentBytes = 64, kMostHeldShortBytes = 1536 * 1024;
// `lines` has one thread reduce a whole row. That suits rows of up to kFewLines elements, and
// longer ones if there are so many that a step along them gives each compute unit kUnitLineBytes to
// load.
constexpr int kFewLines = 16, kUnitLineBytes = 8192;
// A short last batch of columns is slow, so it must be under this share of the inner reduced axis.
constexpr int kShortBatchShare = 4;

const KernelInfo* kernel_with(Method method, const Variant& variant) {
  for (const Instance& instance : variant.instances) {
    if (instance.kernel().method == method) return &instance.kernel();
  }
  return nullptr;
}

bool is_transposed(const Layout& layout) {
  const int input = layout.kept.count == 1 ? -1 : transposed_input(layout);
  if (input < 0) return false;
  const Layout::Dim& line = layout.kept[0];
  const i64 bytes = line.length * layout.size[input];
  return line.stride[input] != 1 ||
         bytes < (bytes % platform::kMaxAccessBytes == 0 ? kLongLineBytes : kLongOddLineBytes);
}

bool lies_across(const Layout& layout) {
  return stride_rank(layout.kept[0].stride[layout.lead]) <
         stride_rank(layout.reduced[0].stride[layout.lead]);
}

i64 line_bytes(const Layout& layout, const Layout::Dim& dim) {
  return dim.length * layout.size[layout.lead];
}
bool is_odd(i64 bytes) { return bytes % platform::kMaxAccessBytes != 0; }

// Whether an output, or another large input, would be strided along the lead's fastest axis.
bool operands_disagree(const Layout& layout, const Layout::Dim& fastest) {
  bool disagree = false;
  for (int i = 0; i < layout.full_operands(); ++i) {
    disagree |= is_large(layout, i) &&
                stride_rank(fastest.stride[i]) > stride_rank(fastest.stride[layout.lead]) &&
                fastest.stride[i] != 0 && fastest.length > 1;
  }
  return disagree;
}

LayoutKind elementwise_kind(const Layout& layout) {
  const i64 line = line_bytes(layout, layout.kept[0]);
  for (int key = layout.full_operands(); key < layout.operands; ++key) {
    if (!(layout.positions >> key & 1) &&
        (layout.kept[0].stride[key] != 0 || line < platform::kMaxAccessBytes))
      return LayoutKind::kElements;
  }
  if (!is_transposed(layout)) {
    const bool breaks_runs = layout.kept.count > 1 && line < kOddLineBytes && is_odd(line);
    return breaks_runs ? LayoutKind::kTangled : LayoutKind::kLines;
  }
  // The permuting kernel shapes its box for one input, and loads a broadcast one for every element.
  if (layout.counts.inputs > 1 && layout.kept.count > 2) return LayoutKind::kTangled;
  bool broadcasts = false;
  for (int i = 0; i < layout.counts.inputs && layout.counts.inputs > 1; ++i) {
    for (int d = 0; d < layout.kept.count; ++d) broadcasts |= layout.kept[d].stride[i] == 0;
  }
  return broadcasts && (line < kPermutedLineBytes || !is_odd(line)) ? LayoutKind::kTangled
                                                                    : LayoutKind::kTransposed;
}

bool suits_columns(const Request& request, const KernelInfo& columns) {
  const Layout& layout = request.layout;
  const i64 line = line_bytes(layout, layout.kept[0]), steps = layout.reduced[0].length;
  const bool is_narrow =
      layout.kept[0].length < kFewColumns || (is_odd(line) && line < kOddColumnBytes);
  if (layout.kept.count > 1 && is_narrow && line * layout.count < kBusyBytes) return false;
  if (layout.counts.inputs > 1 && layout.count < kPairedSteps) return false;
  if (columns.state_bytes > 8 && layout.size[layout.lead] <= 4 && layout.counts.outputs == 0 &&
      layout.count < kWideStateSteps)
    return false;
  if (folds_lines(request, columns)) return true;
  // A misaligned vector is stored an element at a time, which only wide elements can afford.
  const int output = layout.counts.inputs;
  if (layout.counts.outputs > 0 && layout.size[output] < 4 &&
      (layout.kept[0].length | layout.reduced[0].stride[output]) % columns.vector != 0)
    return false;
  return line >= kColumnBytes && steps % columns.batch * kShortBatchShare < steps;
}

bool suits_lines(const Request& request) {
  const Layout& layout = request.layout;
  if (layout.ordered || !lies_across(layout)) return false;
  const bool has_boxes = layout.counts.subscripted + layout.packed + layout.positions == 0;
  const bool is_long = line_bytes(layout, layout.kept[0]) >= kLongLineBytes;
  for (int y = layout.operands - layout.counts.row_outputs; has_boxes && y < layout.operands; ++y) {
    if (layout.kept[0].stride[y] != 1) return false;
    const bool goes_on = layout.kept.count > 1 && layout.kept[1].stride[y] == layout.kept[0].length;
    if (!is_long && !(goes_on && layout.count <= kFewLines)) return false;
  }
  const i64 bytes = layout.rows * layout.size[layout.lead];
  const bool fills_device = bytes >= i64(request.device.compute_units) * kUnitLineBytes;
  return layout.count <= kFewLines || fills_device;
}

bool suits_segments(const Layout& layout) {
  const i64 bytes = line_bytes(layout, layout.reduced[0]);
  if (is_odd(bytes)) return bytes >= kOddSegmentBytes;
  return bytes >= (layout.counts.outputs > 0 ? kSegmentBytes : kReducedSegmentBytes);
}

bool is_short(const Layout& layout, int vector) {
  const bool odd = (layout.count | layout.kept[0].stride[layout.lead]) % vector != 0;
  const bool is_written = layout.counts.outputs > 0, leaves_lanes_idle = layout.count / vector % 2;
  const int runs = odd                                       ? kOddRuns
                   : is_written && !leaves_lanes_idle        ? kShortWrittenRuns
                   : !is_written && layout.counts.inputs > 1 ? kShortPairedRuns
                                                             : kShortRuns;
  return layout.count < vector * runs;
}

// Whether the threads of a short row would have to load single elements, or store partial sectors.
bool is_ragged(const Layout& layout, int vector) {
  bool ragged = layout.count % vector != 0;
  for (int i = layout.counts.inputs; i < layout.operands; ++i) {
    const bool is_full = i < layout.full_operands();
    const i64 length = is_full ? layout.count : 1;
    ragged |= (is_full || i >= layout.operands - layout.counts.row_outputs) &&
              layout.kept[0].stride[i] != length && length * layout.size[i] % kSectorBytes != 0;
  }
  return ragged;
}

// Without clusters, shared memory holds no more of a row than registers do.
bool is_long(const Layout& layout, const KernelInfo& in_registers) {
  return layout.count > i64(in_registers.vector) * in_registers.batch * kRegisterThreads &&
         platform::largest_cluster(in_registers.handle()) > 1;
}

template <Method... kItems>
Span<Method> in_order() {
  static constexpr Method kMethods[] = {kItems...};
  return {kMethods, sizeof...(kItems)};
}

}  // namespace

LayoutKind kind_of(const Request& request, const Variant& variant) {
  const Layout& layout = request.layout;
  if (layout.elementwise) return elementwise_kind(layout);
  if (layout.ordered)
    return lies_across(layout) ? LayoutKind::kOrderedColumns : LayoutKind::kOrderedRows;
  if (!request.batch_invariant) {
    const KernelInfo* columns = kernel_with(Method::kColumns, variant);
    const bool across = lies_across(layout);
    if (operands_disagree(layout, across ? layout.kept[0] : layout.reduced[0]))
      return LayoutKind::kTangled;
    if (across)
      return !columns || suits_columns(request, *columns) ? LayoutKind::kColumns
                                                          : LayoutKind::kTangled;
    if (columns && has_channels(request, *columns)) return LayoutKind::kChannels;
    if (layout.reduced.count > 1)
      return suits_segments(layout) ? LayoutKind::kSegments : LayoutKind::kTangled;
  }
  const KernelInfo* staging = kernel_with(Method::kShortRows, variant);
  if (staging && is_short(layout, staging->vector))
    return is_ragged(layout, staging->vector) ? LayoutKind::kRaggedRows : LayoutKind::kShortRows;
  const KernelInfo* in_registers = kernel_with(Method::kRegisters, variant);
  return in_registers && is_long(layout, *in_registers) ? LayoutKind::kLongRows : LayoutKind::kRows;
}

Span<Method> methods_if_aligned(const Request& request, LayoutKind kind) {
  const Layout& layout = request.layout;
  if (layout.elementwise ? kind != LayoutKind::kElements : suits_lines(request))
    return in_order<Method::kLines>();
  const i64 row_bytes = layout.count * layout.size[layout.lead];
  const bool holds_short = layout.reduced.count > 1 && row_bytes <= kMostHeldShortBytes &&
                           line_bytes(layout, layout.reduced[0]) >= kHeldShortSegmentBytes;
  return row_bytes >= kHeldSegmentsBytes && (kind == LayoutKind::kSegments || holds_short)
             ? in_order<Method::kShared>()
             : Span<Method>{};
}

bool prefers_held_boxes(const Layout& layout, LayoutKind kind) {
  return layout.counts.outputs > 0 &&
         (kind == LayoutKind::kSegments || kind == LayoutKind::kColumns);
}

Span<Method> methods_for(const Layout& layout, LayoutKind kind) {
  using M = Method;
  switch (kind) {
    case LayoutKind::kLines:
      return in_order<M::kFlat>();
    case LayoutKind::kElements:
      return in_order<M::kElements, M::kFlat>();
    case LayoutKind::kTransposed:
      return in_order<M::kPermute, M::kFlat>();
    case LayoutKind::kShortRows:
      return in_order<M::kShortRows, M::kRegisters, M::kShared, M::kBoxes, M::kRows, M::kSegments,
                      M::kColumns>();
    case LayoutKind::kRaggedRows:
      return in_order<M::kShortRows, M::kBoxes, M::kRegisters, M::kShared, M::kRows, M::kSegments,
                      M::kColumns>();
    case LayoutKind::kSegments:
      // `boxes` locates each input once a box, whereas `segments` does so for every run.
      if (layout.counts.outputs > 0 && layout.counts.inputs > 1)
        return in_order<M::kShared, M::kBoxes, M::kRows, M::kSegments, M::kColumns>();
      [[fallthrough]];
    case LayoutKind::kRows:
      return in_order<M::kRegisters, M::kShared, M::kRows, M::kSegments, M::kColumns>();
    case LayoutKind::kLongRows:
      return in_order<M::kShared, M::kRegisters, M::kSegments, M::kColumns>();
    case LayoutKind::kColumns:
    case LayoutKind::kChannels:
      return in_order<M::kColumns, M::kRegisters, M::kShared, M::kRows, M::kSegments>();
    case LayoutKind::kOrderedRows:
      return in_order<M::kOrderedRows>();
    case LayoutKind::kOrderedColumns:
      return in_order<M::kOrderedColumns, M::kOrderedRows>();
    case LayoutKind::kTangled:
      if (layout.elementwise)
        return is_transposed(layout) ? in_order<M::kBoxes, M::kPermute, M::kFlat>()
                                     : in_order<M::kBoxes, M::kFlat>();
      return lies_across(layout)
                 ? in_order<M::kBoxes, M::kColumns, M::kSegments>()
                 : in_order<M::kBoxes, M::kRegisters, M::kRows, M::kSegments, M::kColumns>();
  }
  return {};
}

}  // namespace TW_ABI
}  // namespace tilewright
