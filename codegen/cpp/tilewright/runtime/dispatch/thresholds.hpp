// The thresholds that decide a layout's traits, for GPUs with and without clusters.
//
// They were measured on NVIDIA's H100 and H200. No AMD card has been timed.
#pragma once

#include "tilewright/core/meta.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Here a length is called odd if its size in bytes is not a multiple of 16.
struct Thresholds {
  // A call whose largest input is smaller than this stays in the cache. Its time is then mostly
  // latency, and staging through shared memory adds to that.
  i64 cached_bytes = 32 << 20;
  // A call is tiny if it has fewer elements than this for every compute unit. The GPU then has a
  // thread for each element, so even scattered loads all overlap, and the set-up of `boxes` or
  // `short_rows` costs more than it saves.
  int unit_tiny_elements = 1024;
  // A tiny reduction or rowwise call may still use those kernels in two cases: if its rows have
  // more than `tiny_row_length` elements, since only a few blocks would otherwise work, or if it
  // has more than `unit_tiny_rows` rows for every compute unit.
  int tiny_row_length = 4096, unit_tiny_rows = 64;

  // ---- Elementwise ops ----
  // If input and output have the same fastest axis, and it is at least this long, staging gains
  // nothing. The second length is for an odd axis. The first is also the line from which a
  // reduction prefers `lines` to `boxes`.
  int long_line_bytes = 128, long_odd_line_bytes = 1024;
  // An odd line of at least this many bytes is still moved in vectors, and not in boxes.
  int odd_line_bytes = 2048;
  // Shorter odd lines also go to `flat` if the large operands have no gap between lines, and the
  // output has fewer than this many bytes for every compute unit. It is usually a broadcast input
  // that keeps such lines from merging into one.
  int unit_staged_bytes = 16384;
  // If an input is broadcast, `permute` beats `boxes` only for odd lines of at least this length.
  int permuted_line_bytes = 4096;

  // ---- Along rows ----
  // A row of fewer runs than this counts as short: it is faster to stage it through shared memory
  // than to load it in vectors.
  int short_runs = 8;
  // The same with a full-shape output and an even number of runs, which leaves no lane idle.
  int short_written_runs = 4;
  // The same for a reduction of several inputs, whose batches are smaller. A call of less than
  // `cached_bytes` uses `short_runs`.
  int short_paired_runs = 32;
  // The same for odd rows: of a reduction, and of a rowwise op with one input and with several.
  int odd_runs = 64, odd_written_runs = 24, odd_weighted_runs = 48;
  // A row that needs more threads than this to stay in registers goes to shared memory instead. Too
  // few such blocks would fit a compute unit for one to load while another computes.
  int register_threads = 512;
  // The shortest segments that are moved in vectors, and not in boxes. A reduction needs longer
  // ones, since it has little other work to hide the cost of locating each.
  int segment_bytes = 192, reduced_segment_bytes = 512, odd_segment_bytes = 1024;
  // A row of several segments is held in shared memory if it has at least `held_row_bytes`. If the
  // layout does not suit `segments`, each segment must also have `held_segment_bytes`, which is two
  // sectors, and the row at most `most_held_bytes`, which fits a cluster with room to spare.
  int held_row_bytes = 12288, held_segment_bytes = 64, most_held_bytes = 1536 * 1024;

  // ---- Across rows ----
  // The narrowest line of columns that is moved in vectors, and not in boxes.
  int column_bytes = 64;
  // A line is narrow if it has fewer than `few_columns` elements, or is odd and has fewer than
  // `odd_column_bytes`. Where there are several narrow lines, `columns` takes them only if the rows
  // of each line add up to `busy_bytes`, which keeps a block busy.
  int few_columns = 32, odd_column_bytes = 256, busy_bytes = 256 * 1024;
  // `columns` needs rows of `paired_steps` elements to repay the set-up of several inputs, and rows
  // of `wide_state_steps` to repay merging states of more than 8 bytes.
  int paired_steps = 16, wide_state_steps = 256;
  // `columns` is slow on a partial batch. So the steps that are left over after the whole batches
  // must be less than 1 / short_batch_share of the innermost reduced axis.
  int short_batch_share = 4;
  // In `lines`, one thread reduces a whole row. That suits rows of up to `few_lines` elements. It
  // also suits longer rows if there are so many that one element of each adds up to
  // `unit_line_bytes` for every compute unit.
  int few_lines = 16, unit_line_bytes = 8192;
  // `columns` may read rows of up to `few_lines` elements again from the cache, where `boxes` would
  // hold them. It is chosen only if one element of each row adds up to this many bytes for every
  // compute unit.
  int unit_column_bytes = 512;
};

inline constexpr Thresholds kWithClusters{};

// Without clusters, shared memory holds no more of a row than registers do, so a row is never moved
// there just because it needs many threads.
inline constexpr Thresholds kWithoutClusters = [] {
  Thresholds own;
  own.register_threads = 1 << 20;
  return own;
}();

}  // namespace TW_ABI
}  // namespace tilewright
