// The thresholds between the kinds of layout.
#include "tilewright/runtime/dispatch/layout_kind.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// A fastest axis that input and output share is served as well without staging from this length on.
constexpr int kLongLineBytes = 128;
constexpr int kLongOddLineBytes = 1024;
// Vectors serve a row better from this many runs on.
constexpr int kShortRuns = 8;
constexpr int kShortWrittenRuns = 4;  // with a full-shape output
constexpr int kOddRuns = 64;          // if its length or pitch is no multiple of a run
// With more threads a row, too few blocks share a unit for one to load while another computes.
constexpr int kRegisterThreads = 512;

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

bool is_short(const Layout& layout, int vector) {
  const bool odd = (layout.count | layout.kept[0].stride[layout.lead]) % vector != 0;
  const int runs = odd ? kOddRuns : layout.counts.outputs > 0 ? kShortWrittenRuns : kShortRuns;
  return layout.count < vector * runs;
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
  if (layout.elementwise)
    return is_transposed(layout) ? LayoutKind::kTransposed : LayoutKind::kLines;
  if (!request.batch_invariant && lies_across(layout)) return LayoutKind::kColumns;
  const KernelInfo* staging = kernel_with(Method::kShortRows, variant);
  if (staging && is_short(layout, staging->vector)) return LayoutKind::kShortRows;
  const KernelInfo* in_registers = kernel_with(Method::kRegisters, variant);
  return in_registers && is_long(layout, *in_registers) ? LayoutKind::kLongRows : LayoutKind::kRows;
}

Span<Method> methods_for(LayoutKind kind) {
  using M = Method;
  switch (kind) {
    case LayoutKind::kLines:
      return in_order<M::kFlat, M::kPermute, M::kBoxes>();
    case LayoutKind::kTransposed:
      return in_order<M::kPermute, M::kFlat, M::kBoxes>();
    case LayoutKind::kShortRows:
      return in_order<M::kShortRows, M::kRegisters, M::kShared, M::kRows, M::kBoxes, M::kSegments,
                      M::kColumns>();
    case LayoutKind::kRows:
      return in_order<M::kRegisters, M::kShared, M::kRows, M::kBoxes, M::kSegments, M::kShortRows,
                      M::kColumns>();
    case LayoutKind::kLongRows:
      return in_order<M::kShared, M::kRegisters, M::kBoxes, M::kSegments, M::kShortRows,
                      M::kColumns>();
    case LayoutKind::kColumns:
      return in_order<M::kColumns, M::kRegisters, M::kShared, M::kRows, M::kBoxes, M::kSegments,
                      M::kShortRows>();
  }
  return {};
}

}  // namespace TW_ABI
}  // namespace tilewright
