// The shared memory of a fixed kernel.
#pragma once

#include "tilewright/core/meta.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Staged inputs, tables of partial states and staged outputs take turns in the same bytes, since
// each has been read into registers before the next is written.
class Scratch {
 public:
  TW_DEVICE explicit Scratch(bool exists) : address_(exists ? platform::shared_address(0) : 0) {}

  TW_DEVICE char* at(int byte) const { return platform::shared_pointer(address_ + byte); }

  // Every thread of the block calls it before a turn's first write.
  TW_DEVICE char* claim() {
    if (used_) platform::barrier();
    used_ = true;
    return at(0);
  }

  // Says that a barrier has come since the last turn's last read.
  TW_DEVICE void release() { used_ = false; }

 private:
  u32 address_;
  bool used_ = false;
};

}  // namespace TW_ABI
}  // namespace tilewright
