// Picks the instance for a layout, and works out all of its launches.
#pragma once

#include "tilewright/runtime/dispatch/schedule.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Returns an instance to try first, or null. The library passes find_winner, which looks up tuned
// winners. It is a callback so that dispatch does not depend on the generated registry.
using Advisor = const Instance* (*)(const Request&, const Variant&, bool deterministic);

// What a call asks for, beside its tensors.
struct Choices {
  const Instance* instance;  // null lets dispatch pick
  Advisor advisor;           // or null
  bool nondeterministic;
  bool batch_invariant;
  Blend blend;
  int ranked;           // as in Request
  u32 inexact_numbers;  // as in NumberInputs::inexact
  bool no_workspace = false;
};

c::Status dispatch(const Job& job, char* const* data, const Variant& variant,
                   const Choices& choices, const platform::Device& device, Schedule& schedule);

}  // namespace TW_ABI
}  // namespace tilewright
