// The numbers that the dispatch tables go by, for each class of GPU.
//
// They were measured on NVIDIA's H100. No AMD card has been timed.
#pragma once

#include "tilewright/core/meta.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A length is odd if its bytes are no multiple of 16.
struct Thresholds {
  // A call whose largest input is smaller than this stays in the cache. Its time is then mostly
  // latency, of which a kernel that stages through shared memory has the most.
  i64 cached_bytes = 32 << 20;

  // ---- Maps ----
  // If input and output have the same fastest axis, and it is at least this long, staging gains
  // nothing. The second length is for an odd axis.
  int long_line_bytes = 128, long_odd_line_bytes = 1024;
  // An odd line of at least this many bytes is still moved in vectors, and not in boxes.
  int odd_line_bytes = 2048;
  // If an input is broadcast, `permute` beats `boxes` only for odd lines of at least this length.
  int permuted_line_bytes = 4096;

  // ---- Along rows ----
  // A row of fewer runs than this counts as short, and is better staged than loaded in vectors.
  int short_runs = 8;
  int short_written_runs = 4;  // with a full-shape output
  int short_paired_runs = 32;  // with several inputs, whose batches are smaller
  // The same for odd rows: of a reduction, and of a rowwise op with one input and with several.
  int odd_runs = 64, odd_written_runs = 24, odd_weighted_runs = 48;
  // A row that needs more threads than this to stay in registers goes to shared memory instead. Too
  // few such blocks would fit a compute unit for one to load while another computes.
  int register_threads = 512;
  // The shortest segments that are moved in vectors, and not in boxes. A reduction needs longer
  // ones, since it has little other work to hide the cost of locating each.
  int segment_bytes = 192, reduced_segment_bytes = 512, odd_segment_bytes = 1024;
  // A row of several segments is held in shared memory from this size on. If its segments are
  // short, each must also fill two sectors, and the row must fit a cluster with room to spare.
  int held_row_bytes = 12288, held_segment_bytes = 64, most_held_bytes = 1536 * 1024;

  // ---- Across rows ----
  // The narrowest line of columns that is moved in vectors, and not in boxes.
  int column_bytes = 64;
  // A line is narrow if it has fewer columns than the first number, or is odd and shorter than the
  // second. `columns` takes narrow lines only if the rows of each have bytes to keep a block busy.
  int few_columns = 32, odd_column_bytes = 256, busy_bytes = 256 * 1024;
  // `columns` needs rows this long to repay the set-up of several inputs, or the merge of wide
  // states.
  int paired_steps = 16, wide_state_steps = 256;
  // A short last batch of a column is slow, so it must be under 1 / this of the inner reduced axis.
  int short_batch_share = 4;
  // `lines` has one thread reduce a whole row. That suits rows of up to `few_lines` elements, and
  // longer ones if one step along all rows gives each compute unit `unit_line_bytes` to load.
  int few_lines = 16, unit_line_bytes = 8192;
};

inline constexpr Thresholds kWithClusters{};

// Here shared memory holds no more of a row than registers do.
inline constexpr Thresholds kWithoutClusters = [] {
  Thresholds own;
  own.register_threads = 1 << 20;
  return own;
}();

}  // namespace TW_ABI
}  // namespace tilewright
