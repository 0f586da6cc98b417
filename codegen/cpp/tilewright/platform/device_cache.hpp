// What both vendors' device files need: each GPU's properties, kept once asked for, and one hint.
#pragma once

#include <stdio.h>

#include <atomic>
#include <mutex>

#include "tilewright/platform/device.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace platform {

// `query(ordinal, device)` fills in a Device and returns an Error. A failure is not remembered.
template <class Query>
Error cached_device(int ordinal, const Device*& device, Query query) {
  constexpr int kMaxDevices = 256;
  static Device devices[kMaxDevices];
  static std::atomic<bool> known[kMaxDevices];
  static std::mutex filling;

  if (ordinal >= kMaxDevices) return {"the current device's number is over 255"};
  if (!known[ordinal].load(std::memory_order_acquire)) {
    const std::lock_guard<std::mutex> lock(filling);
    if (!known[ordinal].load(std::memory_order_relaxed)) {
      if (const Error error = query(ordinal, devices[ordinal])) return error;
      known[ordinal].store(true, std::memory_order_release);
    }
  }
  device = &devices[ordinal];
  return {};
}

// For an error that may mean that the library holds no code for the current GPU.
inline Error with_target_hint(Error error) {
  const Device* device = nullptr;
  if (current_device(device)) return error;
  static thread_local char message[256];
  snprintf(message, sizeof message, "%s; if the library lacks this GPU, add %s to its targets",
           error.message, device->architecture);
  return {message};
}

}  // namespace platform
}  // namespace TW_ABI
}  // namespace tilewright
