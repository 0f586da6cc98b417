// Matches a call against the fixed instances.
#include "tilewright/runtime/dispatch/fixed.hpp"

#include <string.h>

namespace tilewright {
inline namespace TW_ABI {
namespace {

// Finds the call's dimensions that merge into this axis of the instance, marks them in `taken`, and
// returns the product of their lengths. The search restarts after each match, because the order in
// which the layout lists its dimensions may change with the run-time length.
i64 take_axis(const FixedAxis& axis, const Layout::Dims& dims, int operands, u32& taken) {
  i64 length = 1;
  for (int d = 0; d < dims.count; ++d) {
    const Layout::Dim& dim = dims[d];
    // The strides are multiplied as unsigned numbers, so that an overflow is only a mismatch.
    bool continues = !(taken >> d & 1) && dim.length > 1 &&
                     dim.index_stride == axis.index_stride * length &&
                     (axis.length == kRunTime || axis.length % (length * dim.length) == 0);
    for (int i = 0; continues && i < operands; ++i)
      continues = u64(dim.stride[i]) == u64(axis.stride[i]) * u64(length);
    if (!continues) continue;
    taken |= 1u << d;
    length *= dim.length;
    d = -1;
  }
  return length;
}

// The call's length along the run-time axis, or 0 if its layout does not match the instance's.
i64 run_time_length(const Layout& layout, const FixedInfo& fixed) {
  u32 taken[2] = {};
  i64 length = 0, elements = 1;
  for (int a = 0; a < fixed.rank; ++a) {
    const bool reduced = a < fixed.reduced;
    const FixedAxis& axis = fixed.axes[a];
    length =
        take_axis(axis, reduced ? layout.reduced : layout.kept, layout.operands, taken[reduced]);
    if (axis.length != kRunTime && length != axis.length) return 0;
    elements *= length;
  }
  return elements == layout.rows * layout.count ? length : 0;
}

// Whether each operand has the misalignment that the kernels were compiled for, wherever its
// subscripts point.
bool is_aligned(const Layout& layout, const FixedInfo& fixed, const FixedProgram& program) {
  for (int i = 0; i < layout.operands; ++i) {
    if (layout.positions >> i & 1) continue;
    const int packed = layout.packed >> i & 1, unit = program.alignment[i];
    const int off = (layout.misalignment[i] >> packed) - fixed.misalignment[i];
    if (off % unit != 0 || (layout.table_bits[i] * layout.size[i] >> packed) % unit != 0)
      return false;
  }
  return true;
}

}  // namespace

Refusal plan_fixed(const Request& request, const Instance& instance, FixedRun& run) {
  const FixedInfo& fixed = *instance.kernel().fixed;
  const Layout& layout = request.layout;
  const platform::Device& device = request.device;
  if (request.batch_invariant) return "its tile was chosen for a number of rows";
  run = {nullptr, run_time_length(layout, fixed), layout.rows, /*fits_problem=*/false};
  // The instance must expect each input that is given as a number. Its kernels also count
  // `position` from 0, so they cannot run a layout in which an axis was flipped.
  bool same = run.length != 0 && (layout.numbers & ~fixed.uniform) == 0;
  for (int i = 0; i < layout.operands; ++i)
    same &= !(layout.positions >> i & 1) || layout.origin[i] == 0;
  if (!same) return "it is fixed to another layout";

  const FixedProgram* any = fixed.with_clusters ? fixed.with_clusters : fixed.without_clusters;
  const bool is_elsewhere =
      instance.info.architecture && strcmp(instance.info.architecture, device.architecture) != 0;
  if (any == nullptr || is_elsewhere) return "its tile is for another GPU";
  const platform::KernelHandle kernel = any->launches[0].handle();
  const FixedProgram* program =
      platform::compiled_for_large_clusters(kernel) ? fixed.with_clusters : fixed.without_clusters;
  if (program == nullptr) return "its tile is for another GPU";
  if (!is_aligned(layout, fixed, *program)) return "it is fixed to another alignment";
  run.fits_problem = true;
  for (int i = 0; i < layout.operands; ++i) {
    if (fixed.slides >> i & 1 && layout.span[i] > highest<i32>())
      return "a subscript would not fit 32 bits";
  }
  if (request.no_workspace && program->workspace_per_row != 0) return "it needs a workspace";
  for (const FixedLaunch& launch : Span<FixedLaunch>{program->launches, program->count}) {
    if ((launch.cluster > 1 && launch.cluster > platform::largest_cluster(launch.handle())) ||
        launch.shared_bytes > device.shared_per_block)
      return "it needs a larger cluster or more shared memory than the device has";
    // Its kernels count blocks, and the rows that they merge, in 32 bits.
    if (run.blocks(launch) > lesser<i64>(device.max_threads / launch.threads, highest<i32>()) ||
        (launch.extent == 0 && run.rows > highest<i32>()))
      return "its grid would be larger than one launch";
  }
  run.program = program;
  return nullptr;
}

const Instance* nearest_fixed(const Request& request, const Variant& variant, Refusal& obstacle) {
  const Instance* nearest = nullptr;
  f64 least = highest<f64>();
  for (const Instance& instance : variant.instances) {
    FixedRun run{};
    if (instance.problem_length == 0) continue;
    if (const Refusal refusal = plan_fixed(request, instance, run)) {
      if (run.fits_problem) obstacle = refusal;
      continue;
    }
    // A tile suits the lengths within some factor of its own, so distance is a ratio.
    const f64 ratio = f64(run.length) / f64(instance.problem_length);
    const f64 distance = greater(ratio, 1 / ratio);
    const bool is_tuned = instance.info.architecture != nullptr;
    if (distance < least || (distance == least && is_tuned)) nearest = &instance, least = distance;
  }
  return nearest;
}

}  // namespace TW_ABI
}  // namespace tilewright
