// What a call would return, worked out from its inputs alone. It needs no device and no data.
#pragma once

#include "tilewright/runtime/checks/job.hpp"

namespace tilewright {
inline namespace TW_ABI {

struct Description {
  Job job;  // with only the inputs
  const Variant* variant;
  c::OutputInfo outputs[kMaxOperands];
  // For each axis of each output, the job's axis whose length it has, or -1.
  int output_axes[kMaxOperands][kMaxRank];
};

// Of the call's outputs, which may be null, it reads only the dtypes.
c::Status describe(const Op& op, c::Call call, bool keepdims, Description& description);
// Finds only the variant and the outputs' dtypes. It reads no shape, and leaves every rank 0.
c::Status describe_types(const Op& op, c::Call call, Description& description);

}  // namespace TW_ABI
}  // namespace tilewright
