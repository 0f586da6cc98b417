// The CPU executor's scheduler. One cluster of blocks runs at a time, on the calling thread.
#include "tilewright/platform/executor.hpp"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <new>
#include <numeric>
#include <vector>

#include "tilewright/platform/fiber.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace executor {
namespace {

// As a float of any width this is NaN or huge, and as an integer far from any identity.
constexpr char kPoison = 0x7f;
constexpr size_t kGuardBytes = 4096;

struct Thread;

// A place where a fixed number of threads wait for each other.
struct Meeting {
  size_t expected = 0;
  int tag = 0;  // all that meet must give the same: a barrier's source line, for example
  std::vector<Thread*> waiting;
};

struct Block {
  u32 id = 0;
  int running = 0;
  std::vector<char> shared;  // with a guard on each side
  Meeting barrier;
  std::vector<Meeting> waves;
};

struct Copy {
  void* to;
  const void* from;
};

struct Thread {
  int id = 0;
  Block* block = nullptr;
  Fiber* fiber = nullptr;  // null until it first runs
  Meeting* wave = nullptr;
  u32* offered = nullptr;  // its words in the lane exchange that it waits at
  std::vector<Copy> copies;
};

// One for each host thread that launches. Its fibers are borrowed for one launch.
struct Machine {
  void (*kernel)(const void*) = nullptr;
  const void* args = nullptr;
  platform::Grid grid{};
  int wave_size = 0;
  u64 random = 0;

  std::vector<Block> blocks;
  std::vector<Thread> threads;
  Meeting cluster;
  std::vector<Thread*> ready;  // a stack: a woken wave runs as far ahead as the barriers let it
  Thread* current = nullptr;

  Fiber host;
  std::vector<Fiber*> idle;
  char error[160] = "";

  size_t below(size_t bound) {
    random = random * 6364136223846793005 + 1442695040888963407;
    return (random >> 32) * bound >> 32;
  }

  void shuffle_ready_from(size_t first) {
    for (size_t n = ready.size() - first; n > 1; --n) {
      std::swap(ready[first + n - 1], ready[first + below(n)]);
    }
  }
};

thread_local Machine* active = nullptr;

// Hands the processor from `from` to the next ready thread, or back to the host if there is none.
void run_next(Machine& machine, Fiber& from) {
  Fiber* next = &machine.host;
  if (!machine.ready.empty()) {
    Thread* thread = machine.current = machine.ready.back();
    machine.ready.pop_back();
    if (thread->fiber == nullptr) {
      thread->fiber = machine.idle.back();
      machine.idle.pop_back();
    }
    next = thread->fiber;
  }
  if (next != &from) from.switch_to(*next);
}

// Not inlined, so that `active` is found anew: an idle fiber may wake on another host thread.
__attribute__((noinline)) void serve_thread(Fiber& self) {
  Machine& machine = *active;
  machine.kernel(machine.args);
  if (!machine.current->copies.empty()) fail("a copy that was never awaited");
  --machine.current->block->running;
  machine.idle.push_back(&self);
  run_next(machine, self);
}

// A fiber serves one thread after another, so a kernel with no barrier never switches.
[[noreturn]] void serve() {
  Fiber& self = *active->current->fiber;
  self.entered();
  for (;;) serve_thread(self);
}

// The last thread to arrive calls `when_complete` before any goes on.
template <class Action>
void meet(Meeting& meeting, int tag, Action when_complete) {
  Machine& machine = *active;
  Thread& self = *machine.current;
  if (meeting.waiting.empty()) meeting.tag = tag;
  if (meeting.tag != tag) fail("threads that meet at different barriers or exchanges");
  meeting.waiting.push_back(&self);
  if (meeting.waiting.size() == meeting.expected) {
    when_complete();
    const size_t first = machine.ready.size();
    machine.ready.insert(machine.ready.end(), meeting.waiting.begin(), meeting.waiting.end());
    meeting.waiting.clear();
    machine.shuffle_ready_from(first);
  }
  run_next(machine, *self.fiber);
}

void expect(Meeting& meeting, int threads) {
  meeting.expected = size_t(threads);
  meeting.waiting.clear();
  meeting.waiting.reserve(meeting.expected);
}

void prepare(Machine& machine, const FiberLoan& loan) {
  const platform::Grid& grid = machine.grid;
  const size_t count = loan.fibers().size();
  machine.threads.resize(count);
  machine.ready.reserve(count);
  machine.idle.clear();
  for (const auto& fiber : loan.fibers()) machine.idle.push_back(fiber.get());
  expect(machine.cluster, int(count));
  machine.blocks.resize(size_t(grid.cluster));
  for (Block& block : machine.blocks) {
    expect(block.barrier, grid.threads);
    block.waves.resize(size_t((grid.threads + machine.wave_size - 1) / machine.wave_size));
    int left = grid.threads;
    for (Meeting& wave : block.waves) {
      expect(wave, std::min(left, machine.wave_size));
      left -= machine.wave_size;
    }
  }
}

void run_cluster(Machine& machine, i64 first_block) {
  const size_t shared_bytes = size_t(machine.grid.shared_bytes);
  Thread* thread = machine.threads.data();
  machine.ready.clear();
  for (Block& block : machine.blocks) {
    block.id = u32(first_block++);
    block.running = machine.grid.threads;
    block.shared.assign(shared_bytes + 2 * kGuardBytes, kPoison);
    for (int id = 0; id < machine.grid.threads; ++id, ++thread) {
      thread->id = id;
      thread->block = &block;
      thread->fiber = nullptr;
      thread->wave = &block.waves[size_t(id / machine.wave_size)];
      thread->copies.clear();
      machine.ready.push_back(thread);
    }
  }
  machine.shuffle_ready_from(0);
  run_next(machine, machine.host);

  static const std::vector<char> untouched(kGuardBytes, kPoison);
  for (const Block& block : machine.blocks) {
    const char* shared = block.shared.data();
    const bool intact = !memcmp(shared, untouched.data(), kGuardBytes) &&
                        !memcmp(shared + kGuardBytes + shared_bytes, untouched.data(), kGuardBytes);
    if (machine.error[0] == 0 && (block.running != 0 || !intact)) {
      snprintf(machine.error, sizeof machine.error, "%s, in block %u",
               intact ? "a barrier or lane exchange that not every thread reaches"
                      : "a write outside the shared memory",
               block.id);
    }
  }
}

}  // namespace

const char* run(void (*kernel)(const void*), const void* args, const platform::Grid& grid,
                int wave_size) try {
  thread_local Machine machine;
  active = &machine;
  machine.error[0] = 0;
  const char* seed = getenv("TILEWRIGHT_SEED");
  machine.random = seed ? strtoull(seed, nullptr, 10) : 0;
  machine.kernel = kernel;
  machine.args = args;
  machine.grid = grid;
  machine.wave_size = wave_size;
  FiberLoan loan(size_t(grid.threads) * size_t(grid.cluster), serve);
  prepare(machine, loan);

  // A step that shares no factor with the count visits every cluster once.
  const size_t clusters = size_t(grid.blocks / grid.cluster);
  size_t step = machine.below(clusters) + 1;
  while (std::gcd(step, clusters) != 1) ++step;
  size_t next = machine.below(clusters);
  for (size_t n = 0; n < clusters && machine.error[0] == 0; ++n) {
    run_cluster(machine, i64(next) * grid.cluster);
    next = (next + step) % clusters;
  }
  if (machine.error[0] == 0) return nullptr;
  loan.discard();  // some are in the middle of the kernel
  return machine.error;
} catch (const std::bad_alloc&) {
  return "the CPU executor is out of memory";
}

int thread_id() { return active->current->id; }
u32 block_id() { return active->current->block->id; }
char* shared_memory() { return active->current->block->shared.data() + kGuardBytes; }
void barrier(int line) {
  meet(active->current->block->barrier, line, [] {});
}
void cluster_barrier(int line) {
  meet(active->cluster, line, [] {});
}

void lane_xor(u32* words, int count, int mask) {
  Machine& machine = *active;
  Thread& self = *machine.current;
  const int partner = self.id ^ mask;
  if (mask >= machine.wave_size || partner >= machine.grid.threads) {
    fail("a lane exchange with a lane that does not exist");
  }
  self.offered = words;
  // The tag makes the lanes agree on both the count and the mask.
  meet(*self.wave, count * machine.wave_size + mask, [&] {
    for (Thread* lane : self.wave->waiting) {
      const int distance = (lane->id ^ mask) - lane->id;
      if (distance > 0)
        std::swap_ranges(lane->offered, lane->offered + count, lane[distance].offered);
    }
  });
}

const void* cluster_peer(const void* own, int rank) {
  if (rank < 0 || rank >= active->grid.cluster) fail("a block outside the cluster");
  const Block& peer = active->blocks[size_t(rank)];
  if (peer.running == 0) fail("a read of the shared memory of a block that has ended");
  return peer.shared.data() + kGuardBytes + (static_cast<const char*>(own) - shared_memory());
}

void copy_async(void* shared, const void* global) {
  const uintptr_t bits = reinterpret_cast<uintptr_t>(shared) | reinterpret_cast<uintptr_t>(global);
  if (bits % platform::kMaxAccessBytes != 0) fail("a misaligned copy");
  bool recorded = true;
  try {
    active->current->copies.push_back({shared, global});
  } catch (const std::bad_alloc&) {
    recorded = false;
  }
  if (!recorded) fail("no memory for a copy");
}

// A copy lands as late as it may, so that a missing wait shows.
void await_copies() {
  std::vector<Copy>& copies = active->current->copies;
  for (const Copy& copy : copies) memcpy(copy.to, copy.from, platform::kMaxAccessBytes);
  copies.clear();
}

void fail(const char* what) {
  Machine& machine = *active;
  snprintf(machine.error, sizeof machine.error, "%s, in thread %d of block %u", what, thread_id(),
           block_id());
  machine.current->fiber->switch_to(machine.host);
  __builtin_unreachable();
}

}  // namespace executor
}  // namespace TW_ABI
}  // namespace tilewright
