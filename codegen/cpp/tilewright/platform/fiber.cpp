// Fiber stacks, switches and the pool.
#include "tilewright/platform/fiber.hpp"

#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>

#include <condition_variable>
#include <mutex>
#include <new>

#if defined(__SANITIZE_ADDRESS__)
#define TW_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define TW_ADDRESS_SANITIZER
#endif
#endif
#ifdef TW_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace tilewright {
inline namespace TW_ABI {
namespace executor {
namespace {

// Only touched pages cost memory. The lowest bytes are a guard, a page on any system.
constexpr size_t kStackBytes = 512 * 1024;
constexpr size_t kGuardBytes = 64 * 1024;

#ifndef TW_PORTABLE_FIBERS
constexpr int kSavedRegisters = 6;

// Saves the registers that a callee must keep, swaps stacks, and restores the other fiber's.
__attribute__((naked, noinline, no_sanitize_address)) void swap_stacks(void** /*save*/,
                                                                       void* /*resume*/) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
      "mov %rsp, (%rdi); mov %rsi, %rsp;"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}
// Called through a pointer, so that the compiler assumes nothing about the registers it changes.
void (*volatile const swap)(void**, void*) = swap_stacks;
#endif

// More lets more launches run at once, and leaves fewer mappings to the rest of the process. A
// launch that is larger than this runs alone.
constexpr size_t kMaxLentFibers = 4096;

struct Pool {
  std::mutex queue;  // held by the next to borrow, so that small loans cannot starve a large one
  std::mutex mutex;
  std::condition_variable returned;
  size_t lent = 0;
  std::vector<std::unique_ptr<Fiber>> spare;  // with room for those that are lent
};

// Never destroyed, since a thread may launch while the process exits.
Pool& shared_pool() {
  static Pool* pool = [] {
    // The child of a fork lacks the threads that wait or have loans; it keeps the spare fibers.
    const auto in_child = [] {
      auto spare = std::move(shared_pool().spare);
      (new (&shared_pool()) Pool)->spare = std::move(spare);
    };
    pthread_atfork([] { shared_pool().mutex.lock(); }, [] { shared_pool().mutex.unlock(); },
                   in_child);
    return new Pool;
  }();
  return *pool;
}

}  // namespace

Fiber::~Fiber() {
  if (stack_ == nullptr) return;
#ifdef TW_ADDRESS_SANITIZER
  __asan_unpoison_memory_region(bottom_, size_);
#endif
  munmap(stack_, kStackBytes);
}

void Fiber::start(void (*main)()) {
  void* memory = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  mprotect(memory, kGuardBytes, PROT_NONE);
  stack_ = static_cast<char*>(memory);
  bottom_ = stack_ + kGuardBytes;
  size_ = kStackBytes - kGuardBytes;
#ifdef TW_PORTABLE_FIBERS
  getcontext(&context_);
  context_.uc_stack.ss_sp = stack_ + kGuardBytes;
  context_.uc_stack.ss_size = size_;
  context_.uc_link = nullptr;
  makecontext(&context_, main, 0);
#else
  // Stacks start at different heights, or the tops of all would compete for the same cache sets.
  const size_t stagger = reinterpret_cast<uintptr_t>(stack_) / kStackBytes % 61 * 320;
  void** top = reinterpret_cast<void**>(stack_ + kStackBytes - stagger);
  top[-1] = nullptr;  // where main would return to
  top[-2] = reinterpret_cast<void*>(main);
  stack_pointer_ = top - 2 - kSavedRegisters;
#endif
}

void Fiber::entered() {
#ifdef TW_ADDRESS_SANITIZER
  __sanitizer_finish_switch_fiber(nullptr, &came_from_->bottom_, &came_from_->size_);
#endif
}

void Fiber::switch_to(Fiber& next) {
  next.came_from_ = this;
#ifdef TW_ADDRESS_SANITIZER
  void* frames = nullptr;
  __sanitizer_start_switch_fiber(&frames, next.bottom_, next.size_);
#endif
#ifdef TW_PORTABLE_FIBERS
  swapcontext(&context_, &next.context_);
#else
  swap(&stack_pointer_, next.stack_pointer_);
#endif
#ifdef TW_ADDRESS_SANITIZER
  __sanitizer_finish_switch_fiber(frames, &came_from_->bottom_, &came_from_->size_);
#endif
}

FiberLoan::FiberLoan(size_t count) : count_(count) {
  fibers_.reserve(count);
  Pool& pool = shared_pool();
  const std::lock_guard<std::mutex> turn(pool.queue);
  std::unique_lock<std::mutex> lock(pool.mutex);
  pool.returned.wait(lock, [&] { return pool.lent == 0 || pool.lent + count <= kMaxLentFibers; });
  pool.spare.reserve(pool.lent + count);
  pool.lent += count;
  for (; fibers_.size() < count && !pool.spare.empty(); pool.spare.pop_back()) {
    fibers_.push_back(std::move(pool.spare.back()));
  }
}

// It delegates so that the destructor ends the loan if a stack cannot be made.
FiberLoan::FiberLoan(size_t count, void (*main)()) : FiberLoan(count) {
  while (fibers_.size() < count) {
    auto fiber = std::make_unique<Fiber>();
    fiber->start(main);
    fibers_.push_back(std::move(fiber));
  }
}

FiberLoan::~FiberLoan() {
  Pool& pool = shared_pool();
  const std::lock_guard<std::mutex> lock(pool.mutex);
  for (; !fibers_.empty(); fibers_.pop_back()) pool.spare.push_back(std::move(fibers_.back()));
  pool.lent -= count_;
  pool.returned.notify_one();
}

}  // namespace executor
}  // namespace TW_ABI
}  // namespace tilewright
