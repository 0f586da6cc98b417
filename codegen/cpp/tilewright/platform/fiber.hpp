// Stacks for the CPU executor: the means to switch between them, and the pool that lends them.
//
// On x86-64 a switch is a dozen instructions and no system call. Elsewhere, or with
// TW_PORTABLE_FIBERS, it is swapcontext, which is slower but needs no assembly.
#pragma once

#include <stddef.h>

#include <memory>
#include <vector>

#if !defined(__x86_64__) || defined(_WIN32)
#undef TW_PORTABLE_FIBERS
#define TW_PORTABLE_FIBERS
#endif
#ifdef TW_PORTABLE_FIBERS
#include <ucontext.h>
#endif

namespace tilewright {
inline namespace TW_ABI {
namespace executor {

class Fiber {
 public:
  // Stands for the thread's own stack, until it is given one by start.
  Fiber() = default;
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  // The first switch to this fiber calls `main`, which must call entered() first and never return.
  // Throws std::bad_alloc if there is no room for a stack.
  void start(void (*main)());
  void entered();

  // Suspends this fiber, which must be the running one.
  void switch_to(Fiber& next);

 private:
  char* stack_ = nullptr;
#ifdef TW_PORTABLE_FIBERS
  ucontext_t context_;
#else
  void* stack_pointer_ = nullptr;
#endif
  // What AddressSanitizer needs to follow a switch.
  const void* bottom_ = nullptr;
  size_t size_ = 0;
  Fiber* came_from_ = nullptr;
};

// The fibers of one launch. Each costs two of the process's 65,000 or so memory mappings, so host
// threads share them through a pool, and a launch waits while others have borrowed too many.
class FiberLoan {
 public:
  // A new fiber starts in `main`. A used one goes on where it was, perhaps on another host thread.
  // Throws std::bad_alloc.
  FiberLoan(size_t count, void (*main)());
  FiberLoan(const FiberLoan&) = delete;
  ~FiberLoan();

  const std::vector<std::unique_ptr<Fiber>>& fibers() const { return fibers_; }
  // Keeps the fibers from being lent again.
  void discard() { fibers_.clear(); }

 private:
  explicit FiberLoan(size_t count);

  size_t count_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
};

}  // namespace executor
}  // namespace TW_ABI
}  // namespace tilewright
