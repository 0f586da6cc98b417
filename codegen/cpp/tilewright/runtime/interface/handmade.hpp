// A call of kernels that are in no registry: the part of launch.hpp that is no template.
#pragma once

#include "tilewright/runtime/interface/error.hpp"
#include "tilewright/runtime/registry/registry.hpp"

namespace tilewright {
inline namespace TW_ABI {

struct Handmade {
  Span<KernelRef> kernels;   // of one problem
  KernelRef second_pass;     // null for a problem that has no partial states to merge
  const c::Tensor* tensors;  // Inputs, RowInputs, Outputs, RowOutputs
  Span<int32_t> axes;        // null data: the last
  const f64* scalars;        // kMaxScalars of them

  c::Status run(void* workspace, size_t workspace_size, void* stream) const;
  c::Status workspace_size(size_t& bytes) const;
};

}  // namespace TW_ABI
}  // namespace tilewright
