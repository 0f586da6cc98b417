// Picks the instance for a layout, and works out all of its launches.
#pragma once

#include "tilewright/runtime/planner.hpp"

namespace tilewright {

// What a call asks for, beside its tensors.
struct Choices {
  const Instance* instance;  // null lets dispatch pick
  bool nondeterministic;
  bool batch_invariant;
  Blend blend;
};

struct Schedule {
  const Instance* instance;
  Launch launch;             // its kernel is null when there is nothing to write
  const KernelInfo* finish;  // null unless a reduction is split
  FinishLaunch finish_launch;
  i64 origin[kMaxOperands];  // as in Layout
};

c::Status dispatch(const Job& job, char* const* data, const Variant& variant,
                   const Choices& choices, const platform::Device& device, Schedule& schedule);

}  // namespace tilewright
