// The shared memory of a fixed kernel.
#pragma once

#include "tilewright/core/meta.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Staged inputs, tables of partial states and staged outputs take turns in the same bytes, since
// each has been read into registers before the next is written.
class Scratch {
 public:
  // Two buffers of `offer_bytes` each start at byte `offers`. In them a block publishes, or offers,
  // its states to the other blocks of its cluster. Inputs that stay for all passes start at byte
  // `staying`.
  TW_DEVICE explicit Scratch(int offers = 0, int offer_bytes = 0, int staying = 0)
      : offers_(offers), offer_bytes_(offer_bytes), staying_(staying) {}

  static TW_DEVICE char* at(int byte) { return platform::shared_memory() + byte; }
  TW_DEVICE int staying() const { return staying_; }

  // Starts a new use of the memory, with a barrier if an earlier use may still be reading it. Every
  // thread of the block must call it.
  TW_DEVICE char* claim() {
    if (used_) platform::barrier();
    used_ = true;
    return at(0);
  }

  // Tells the next claim that it needs no barrier, because one has followed the last read.
  TW_DEVICE void release() { used_ = false; }

  // Alternates between the two buffers.
  TW_DEVICE char* next_offer() { return at(offers_ + offered_++ % 2 * offer_bytes_); }

 private:
  int offers_, offer_bytes_, staying_, offered_ = 0;
  bool used_ = false;
};

}  // namespace TW_ABI
}  // namespace tilewright
