// A call of kernels that are in no registry: the part of launch.hpp that is no template.
#pragma once

#include "tilewright/runtime/interface/error.hpp"
#include "tilewright/runtime/registry/registry.hpp"

namespace tilewright {
inline namespace TW_ABI {

struct Handmade {
  Span<KernelRef> kernels;   // of one problem
  KernelRef finish;          // null unless the problem is a reduction
  const c::Tensor* tensors;  // Inputs, RowInputs, Outputs, RowOutputs
  Span<int32_t> axes;        // null data: the last
  const f64* scalars;        // kMaxScalars of them

  c::Status run(void* workspace, size_t workspace_size, void* stream) const;
  c::Status workspace_size(size_t& bytes) const;
};

}  // namespace TW_ABI
}  // namespace tilewright
