// A stack and the means to switch to it, for the CPU executor.
//
// On x86-64 a switch is a dozen instructions and no system call. Elsewhere, or with
// TW_PORTABLE_FIBERS, it is swapcontext, which is slower but needs no assembly.
#pragma once

#include <stddef.h>

#if !defined(__x86_64__) || defined(_WIN32)
#undef TW_PORTABLE_FIBERS
#define TW_PORTABLE_FIBERS
#endif
#ifdef TW_PORTABLE_FIBERS
#include <ucontext.h>
#endif

namespace tilewright::executor {

class Fiber {
 public:
  // Stands for the thread's own stack, until it is given one by restart.
  Fiber() = default;
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  // The next switch to this fiber calls `main`, which must call entered() first and never return.
  // Throws std::bad_alloc if there is no room for a stack.
  void restart(void (*main)());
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

}  // namespace tilewright::executor
