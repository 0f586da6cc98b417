// The shared memory of a fixed kernel.
#pragma once

#include "tilewright/core/meta.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Staged inputs, tables of partial states and staged outputs take turns in the same bytes, since
// each has been read into registers before the next is written.
class Scratch {
 public:
  // From byte `offers` on are two places of `offer_bytes`, which the cluster's other blocks read.
  TW_DEVICE explicit Scratch(int offers = 0, int offer_bytes = 0)
      : offers_(offers), offer_bytes_(offer_bytes) {}

  static TW_DEVICE char* at(int byte) { return platform::shared_memory() + byte; }

  // Every thread of the block calls it before a turn's first write.
  TW_DEVICE char* claim() {
    if (used_) platform::barrier();
    used_ = true;
    return at(0);
  }

  // Says that a barrier has come since the last turn's last read.
  TW_DEVICE void release() { used_ = false; }

  TW_DEVICE char* next_offer() { return at(offers_ + offered_++ % 2 * offer_bytes_); }

 private:
  int offers_, offer_bytes_, offered_ = 0;
  bool used_ = false;
};

}  // namespace TW_ABI
}  // namespace tilewright
