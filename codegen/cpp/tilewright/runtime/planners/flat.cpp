// Plans an elementwise kernel that steps along the output's fastest axis.
#include "tilewright/runtime/planners/planners.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// The most positions that 32-bit offsets serve. It leaves room for the last block to run past the
// end.
constexpr i64 kNarrowLimit = (i64(1) << 31) - (1 << 20);

}  // namespace

bool is_unbroken(const Layout::Dims& dims, int i) {
  bool unbroken = true;
  for (int d = 1; d < dims.count; ++d) {
    unbroken &= u64(dims[d].stride[i]) == u64(dims[d - 1].stride[i]) * u64(dims[d - 1].length);
  }
  return unbroken;
}

bool has_narrow_offsets(const Layout& layout, i64 positions) {
  bool fits = positions <= kNarrowLimit;
  for (int i = 0; i < layout.operands; ++i) fits &= layout.span[i] <= kNarrowLimit * layout.size[i];
  return fits;
}

Refusal plan_flat(const Request& request, Setup& setup) {
  const Layout& layout = request.layout;
  const Layout::Dims& dims = layout.kept;
  const KernelInfo& kernel = *setup.kernel;
  FlatWalk& walk = setup.args.as<FlatWalk>().walk = {};
  for (int d = 0; d < dims.count; ++d) {
    setup.set_axis<FlatWalk>(d, layout, dims[d]);
    if (d > 0) walk.outer.push_back(d);
  }

  // A run may continue into the next line if nothing is subscripted, and neither an output nor
  // `position` has a gap between lines. An odd line length then costs no partial stores.
  bool crosses = (!kernel.named && layout.counts.subscripted == 0) || dims.count == 1;
  for (int i = 0; i < layout.operands; ++i) {
    const bool unbroken = is_unbroken(dims, i);
    walk.unbroken |= u32(unbroken) << i;
    crosses &= unbroken || (layout.is_input(i) && !(layout.positions >> i & 1));
  }
  const i64 length = dims[0].length, lines = layout.rows / length;
  const i64 pitch = crosses ? length : round_up<i64>(length, kernel.vector);
  walk.pitch = Extent::of(pitch);
  walk.size = pitch * lines;

  if (kernel.named) {
    // A layout of only one line is viewed as a matrix that is one tile wide, so that the tile's
    // threads along M have work.
    const MN tile = kernel.shape.block_tile;
    walk.tile_pitch = lines == 1 ? tile.n : pitch;
    walk.tiles_n = Extent::of(ceil_div<i64>(walk.tile_pitch, tile.n));
    setup.grid = {ceil_div<i64>(ceil_div(walk.size, walk.tile_pitch), tile.m) * walk.tiles_n.length,
                  kernel.shape.block_size(request.device.wave_size)};
    return nullptr;
  }

  if (kernel.narrow_offsets && !has_narrow_offsets(layout, walk.size)) return kWideOffsets;
  const int out = layout.lead;
  if (crosses && dims[0].stride[out] == 1)
    walk.lead_in = layout.misalignment[out] / layout.size[out] % kernel.vector;
  const int per_block = kernel.max_threads * kernel.batch * kernel.vector;
  setup.grid = {ceil_div<i64>(walk.size + walk.lead_in, per_block), kernel.max_threads};
  return nullptr;
}

}  // namespace TW_ABI
}  // namespace tilewright
