// Works out a layout's traits, from its lengths and strides and the thresholds of the GPU's class.
#include "tilewright/runtime/dispatch/traits.hpp"

#include "tilewright/runtime/dispatch/thresholds.hpp"
#include "tilewright/runtime/planners/box_shape.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

class Classifier {
 public:
  Classifier(const Request& request, const Variant& variant)
      : request_(request),
        variant_(variant),
        layout_(request.layout),
        t_(request.device.has_clusters ? kWithClusters : kWithoutClusters),
        writes_(layout_.counts.outputs > 0),
        has_weights_(layout_.counts.inputs > 1) {}

  u32 traits() const {
    if (layout_.elementwise) return of_map();
    constexpr u32 kLeadToStaging =
        kTangled | kShortRows | kRaggedRows | kWeightedSegments | kReadAgain;
    const u32 found = of_reduced_axes();
    if (!(found & kLeadToStaging) || !is_too_small_to_stage()) return found;
    // The call steps along its rows instead, even if they lie side by side, so it loses kAcross
    // too.
    return found & (kFewLines | kLongRows);
  }

 private:
  u32 of_reduced_axes() const {
    const bool across = stride_rank(layout_.kept[0].stride[layout_.lead]) <
                        stride_rank(layout_.reduced[0].stride[layout_.lead]);
    if (layout_.ordered) return given(across, kAcross);
    // A batch-invariant call must sum each row in its logical order, so it always steps along rows,
    // whatever its strides.
    if (request_.batch_invariant) return of_rows() | given(holds_segments(), kLongRows);
    if (across) return of_columns();
    if (has_small_windows()) return kAcross | given(has_few_lines(), kFewLines);
    const u32 held = given(holds_segments(), kLongRows);
    if (operands_disagree(layout_.reduced[0])) return held | kTangled;
    const KernelInfo* columns = kernel_with(Method::kColumns);
    if (columns && has_channels(request_, *columns)) return held | kChannels;
    if (layout_.reduced.count == 1) return of_rows();
    if (!suits_segments()) return held | kTangled;
    return given(row_bytes() >= t_.held_row_bytes, kLongRows) | given(writes_, kReadAgain) |
           given(writes_ && has_weights_, kWeightedSegments);
  }

  static u32 given(bool condition, u32 traits) { return condition ? traits : 0; }
  static bool is_odd(i64 bytes) { return bytes % platform::kMaxAccessBytes != 0; }
  i64 bytes_of(const Layout::Dim& dim) const { return dim.length * layout_.size[layout_.lead]; }
  i64 row_bytes() const { return layout_.count * layout_.size[layout_.lead]; }
  bool is_cached() const { return layout_.span[layout_.lead] < t_.cached_bytes; }
  i64 for_all_units(int each) const { return i64(request_.device.compute_units) * each; }
  bool is_tiny() const {
    return layout_.rows * layout_.count < for_all_units(t_.unit_tiny_elements);
  }

  // Whether a reduction or a rowwise call would not repay the set-up of `boxes` or `short_rows`.
  bool is_too_small_to_stage() const {
    return !request_.batch_invariant && is_tiny() && layout_.count <= t_.tiny_row_length &&
           layout_.rows <= for_all_units(t_.unit_tiny_rows) && kernel_with(Method::kBoxes);
  }

  const KernelInfo* kernel_with(Method method) const {
    for (const Instance& instance : variant_.instances) {
      if (instance.kernel().method == method) return &instance.kernel();
    }
    return nullptr;
  }

  // Whether some large operand has a greater stride than the lead along the lead's fastest axis.
  bool operands_disagree(const Layout::Dim& fastest) const {
    bool disagree = false;
    for (int i = 0; i < layout_.full_operands(); ++i) {
      disagree |= is_large(layout_, i) && fastest.stride[i] != 0 && fastest.length > 1 &&
                  stride_rank(fastest.stride[i]) > stride_rank(fastest.stride[layout_.lead]);
    }
    return disagree;
  }

  // Whether each row is a small window of a subscripted input, as in a pool. A kernel that steps
  // along such short rows would leave most lanes idle.
  bool has_small_windows() const {
    const bool slides = layout_.counts.subscripted >> layout_.lead & 1 && layout_.positions != 0;
    return slides && bytes_of(layout_.reduced[0]) < kSectorBytes && layout_.rows >= layout_.count;
  }

  u32 of_map() const {
    const i64 line = bytes_of(layout_.kept[0]);
    const i64* steps = layout_.kept[0].stride;
    // A linear subscript is folded into its operand's stride. So if a coordinate changes along the
    // line while a subscripted operand has the stride 0, the subscript is probably not linear, as
    // in resizing, and differs for each element.
    bool some_table_stays = false;
    for (int i = 0; i < layout_.full_operands(); ++i)
      some_table_stays |= layout_.counts.subscripted >> i & 1 && steps[i] == 0;
    for (int key = layout_.full_operands(); key < layout_.operands; ++key) {
      if (layout_.positions >> key & 1 ? steps[key] != 0 && some_table_stays
                                       : steps[key] != 0 || line < platform::kMaxAccessBytes)
        return kSingleElements;
    }
    if (!is_transposed()) {
      const bool has_odd_lines = layout_.kept.count > 1 && line < t_.odd_line_bytes && is_odd(line);
      return given(has_odd_lines && !is_small_and_gapless(), kTangled);
    }
    // `boxes` often does better with several inputs, because `permute` shapes its box for only one
    // of them, and loads a broadcast input again for every element.
    bool broadcasts = false;
    for (int i = 0; has_weights_ && i < layout_.counts.inputs; ++i) {
      for (int d = 0; d < layout_.kept.count; ++d) broadcasts |= layout_.kept[d].stride[i] == 0;
    }
    const bool suits_boxes = (has_weights_ && layout_.kept.count > 2) ||
                             (broadcasts && (line < t_.permuted_line_bytes || !is_odd(line)));
    // A tiny call does not repay the set-up of `boxes`. But `permute` is slower still if a line is
    // shorter than a vector.
    const bool is_too_small = is_tiny() && line >= platform::kMaxAccessBytes;
    return kTransposed | given(suits_boxes && !is_too_small, kTangled);
  }

  // Whether the call is too small to repay staging, and `flat` can move its large operands in
  // aligned vectors. That takes lines longer than a vector, with no gap between one and the next.
  bool is_small_and_gapless() const {
    for (int i = 0; i < layout_.full_operands(); ++i) {
      if (is_large(layout_, i) && !is_unbroken(layout_.kept, i)) return false;
    }
    return bytes_of(layout_.kept[0]) > platform::kMaxAccessBytes &&
           !fills_units(t_.unit_staged_bytes);
  }

  bool is_transposed() const {
    const int input = layout_.kept.count == 1 ? -1 : transposed_input(layout_);
    if (input < 0) return false;
    const i64 bytes = layout_.kept[0].length * layout_.size[input];
    return layout_.kept[0].stride[input] != 1 ||
           bytes < (is_odd(bytes) ? t_.long_odd_line_bytes : t_.long_line_bytes);
  }

  // For rows of one segment.
  u32 of_rows() const {
    const KernelInfo* staging = kernel_with(Method::kShortRows);
    if (staging && is_short(staging->vector))
      return kShortRows | given(is_ragged(staging->vector), kRaggedRows);
    const KernelInfo* held = kernel_with(Method::kRegisters);
    return given(held && layout_.count > i64(held->vector) * held->batch * t_.register_threads,
                 kLongRows);
  }

  bool is_short(int vector) const {
    if ((layout_.count | layout_.kept[0].stride[layout_.lead]) % vector != 0) {
      const int written = has_weights_ ? t_.odd_weighted_runs : t_.odd_written_runs;
      return layout_.count < vector * (writes_ ? written : t_.odd_runs);
    }
    const i64 runs = layout_.count / vector;
    if (writes_) return runs < (runs % 2 ? t_.short_runs : t_.short_written_runs);
    return runs < (has_weights_ && !is_cached() ? t_.short_paired_runs : t_.short_runs);
  }

  // Whether the threads of a short row would have to load single elements, or store partial
  // sectors.
  bool is_ragged(int vector) const {
    bool ragged = layout_.count % vector != 0;
    for (int i = layout_.counts.inputs; i < layout_.operands; ++i) {
      const bool is_full = i < layout_.full_operands();
      const i64 length = is_full ? layout_.count : 1;
      ragged |= (is_full || i >= layout_.operands - layout_.counts.row_outputs) &&
                layout_.kept[0].stride[i] != length && length * layout_.size[i] % kSectorBytes != 0;
    }
    return ragged;
  }

  bool suits_segments() const {
    const i64 bytes = bytes_of(layout_.reduced[0]);
    if (is_odd(bytes)) return bytes >= t_.odd_segment_bytes;
    return bytes >= (writes_ ? t_.segment_bytes : t_.reduced_segment_bytes);
  }

  // Whether shared memory should hold a row even if its segments are short.
  bool holds_segments() const {
    return layout_.reduced.count > 1 && bytes_of(layout_.reduced[0]) >= t_.held_segment_bytes &&
           row_bytes() >= t_.held_row_bytes && row_bytes() <= t_.most_held_bytes;
  }

  // For rows that lie side by side.
  u32 of_columns() const {
    const u32 traits = kAcross | given(has_few_lines(), kFewLines);
    const KernelInfo* columns = kernel_with(Method::kColumns);
    if (operands_disagree(layout_.kept[0]) || (columns && !suits_columns(*columns)))
      return traits | kTangled;
    const bool rereads_cheaply =
        is_cached() && layout_.count <= t_.few_lines && fills_units(t_.unit_column_bytes);
    return traits | given(writes_ && !rereads_cheaply, kReadAgain);
  }

  bool suits_columns(const KernelInfo& columns) const {
    const Layout::Dim &across = layout_.kept[0], &down = layout_.reduced[0];
    const i64 line = bytes_of(across);
    const bool is_narrow =
        across.length < t_.few_columns || (is_odd(line) && line < t_.odd_column_bytes);
    if (layout_.kept.count > 1 && is_narrow && line * layout_.count < t_.busy_bytes) return false;
    if (has_weights_ && layout_.count < t_.paired_steps) return false;
    const bool has_wide_state =
        columns.state_bytes > 8 && layout_.size[layout_.lead] <= 4 && !writes_;
    if (has_wide_state && layout_.count < t_.wide_state_steps && !is_cached()) return false;
    if (folds_lines(request_, columns)) return true;
    // A misaligned vector is stored an element at a time, which only wide elements can afford.
    const int output = layout_.counts.inputs;
    if (writes_ && layout_.size[output] < 4 &&
        (across.length | down.stride[output]) % columns.vector != 0)
      return false;
    return line >= t_.column_bytes &&
           down.length % columns.batch * t_.short_batch_share < down.length;
  }

  bool has_few_lines() const {
    const Layout::Dim& line = layout_.kept[0];
    // If the op has a `boxes` kernel, that is faster than `lines` unless `lines` can store the
    // results in long contiguous stretches.
    const bool has_boxes = layout_.counts.subscripted + layout_.packed + layout_.positions == 0;
    for (int y = layout_.operands - layout_.counts.row_outputs; has_boxes && y < layout_.operands;
         ++y) {
      if (line.stride[y] != 1) return false;
      const bool goes_on = layout_.kept.count > 1 && layout_.kept[1].stride[y] == line.length;
      if (bytes_of(line) < t_.long_line_bytes && !(goes_on && layout_.count <= t_.few_lines))
        return false;
    }
    return layout_.count <= t_.few_lines || fills_units(t_.unit_line_bytes);
  }

  // Whether one element of each row adds up to this many bytes for every compute unit.
  bool fills_units(int bytes) const {
    return layout_.rows * layout_.size[layout_.lead] >= for_all_units(bytes);
  }

  const Request& request_;
  const Variant& variant_;
  const Layout& layout_;
  const Thresholds& t_;
  const bool writes_;       // whether the op has a full-shape output
  const bool has_weights_;  // whether it has several full-shape inputs
};

}  // namespace

u32 traits_of(const Request& request, const Variant& variant) {
  return kAnyLayout | Classifier(request, variant).traits();
}

}  // namespace TW_ABI
}  // namespace tilewright
