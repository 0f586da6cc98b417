// The CPU executor fails the launches that a GPU would get wrong in silence.
#include <stdlib.h>

#include <atomic>
#include <future>
#include <set>
#include <string>
#include <thread>

#include "unit/harness.hpp"

using namespace unit;

namespace {

using Body = void (*)();

struct Calls {
  using Args = Body;
  static void run(Body body) { body(); }
};

// What the launch says went wrong, or "ok".
std::string outcome(Body body, platform::Grid grid = {2, 128, 64}) {
  const platform::Error error = platform::launch(platform::handle<Calls>(), grid, &body, nullptr);
  return error ? error.message : "ok";
}

bool says(const std::string& message, const char* words) {
  return message.find(words) != std::string::npos;
}

void nothing() {}

template <int Words>
void exchange(int mask) {
  u32 own[Words] = {};
  platform::lane_xor(own, mask);
}

alignas(16) char memory[32];
u32 words[4];
std::vector<int> order;

}  // namespace

TEST(a_misaligned_access_fails) {
  CHECK(outcome([] { platform::load<16>(words, memory + 16); }) == "ok");
  CHECK(says(outcome([] { platform::load<16>(words, memory + 8); }), "misaligned load"));
  CHECK(says(outcome([] { platform::store<4>(memory + 2, words); }), "misaligned store"));
  CHECK(says(outcome([] { platform::copy_async(platform::shared_memory(), memory + 4); }),
             "misaligned copy"));
}

TEST(a_barrier_that_not_every_thread_reaches_fails) {
  const Body missed = [] {
    if (platform::thread_id() != 77) platform::barrier();
  };
  const Body different = [] {
    if (platform::thread_id() < 64) return platform::barrier();
    platform::barrier();
  };
  const Body half_a_wave = [] {
    if (platform::thread_id() % 32 < 16) exchange<1>(1);
  };
  CHECK(says(outcome(missed), "not every thread reaches"));
  CHECK(says(outcome(different), "different barriers"));
  CHECK(says(outcome(half_a_wave), "not every thread reaches"));
  CHECK(outcome([] { platform::barrier(); }) == "ok");
}

TEST(lanes_that_exchange_different_numbers_of_words_fail) {
  const Body uneven = [] { platform::thread_id() % 2 ? exchange<2>(1) : exchange<3>(1); };
  CHECK(says(outcome(uneven), "different barriers or exchanges"));
}

TEST(an_exchange_with_no_partner_fails) {
  CHECK(says(outcome([] { exchange<1>(platform::kWaveSize); }), "does not exist"));
  CHECK(says(outcome([] { exchange<1>(1); }, {1, 3}), "does not exist"));
}

TEST(shared_memory_starts_poisoned_and_has_ends) {
  CHECK(outcome([] { CHECK(platform::shared_memory()[5] != 0); }, {1, 1, 64}) == "ok");
  CHECK(outcome([] { platform::shared_memory()[63] = 0; }) == "ok");
  CHECK(says(outcome([] { platform::shared_memory()[64] = 0; }), "outside the shared memory"));
  CHECK(says(outcome([] { platform::shared_memory()[-1] = 0; }), "outside the shared memory"));
}

TEST(a_copy_lands_only_when_it_is_awaited) {
  const Body awaited = [] {
    char* shared = platform::shared_memory();
    memory[0] = 1;
    platform::copy_async(shared, memory);
    CHECK(shared[0] != 1);
    platform::await_copies();
    CHECK(shared[0] == 1);
  };
  CHECK(outcome(awaited, {1, 1, 16}) == "ok");
  CHECK(says(outcome([] { platform::copy_async(platform::shared_memory(), memory); }), "awaited"));
}

TEST(a_launch_past_the_hardwares_limits_fails) {
  const platform::Device* device = nullptr;
  CHECK(!platform::current_device(device));
  CHECK(outcome(nothing, {1, 1024, device->shared_per_block}) == "ok");
  CHECK(says(outcome(nothing, {1, 1025}), "1 to 1024 threads"));
  CHECK(says(outcome(nothing, {1, 0}), "1 to 1024 threads"));
  CHECK(says(outcome(nothing, {0, 64}), "grid"));
  CHECK(says(outcome(nothing, {device->max_threads / 64 + 1, 64}), "grid"));
  CHECK(says(outcome(nothing, {1, 64, device->shared_per_block + 1}), "shared memory"));
  CHECK(says(outcome(nothing, {32, 64, 0, platform::largest_cluster(nullptr) * 2}), "cluster"));
}

TEST(many_host_threads_launch_at_once_and_then_stay_idle) {
  constexpr int kHostThreads = 256;
  static thread_local int arrivals;
  const Body count = [] {
    platform::barrier();
    ++arrivals;
  };
  std::atomic<int> right{0}, ended{0};
  std::promise<void> all_ended;
  const std::shared_future<void> leave = all_ended.get_future();
  std::vector<std::thread> threads;
  for (int i = 0; i < kHostThreads; ++i) {
    threads.emplace_back([&, leave] {
      right += outcome(count, {1, 1024}) == "ok" && arrivals == 1024;
      if (++ended == kHostThreads) all_ended.set_value();
      leave.wait();
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == kHostThreads);
}

TEST(every_thread_runs_once_in_an_order_that_follows_the_seed) {
  const auto order_of = [](const char* seed) {
    setenv("TILEWRIGHT_SEED", seed, 1);
    order.clear();
    outcome([] { order.push_back(int(platform::block_id()) * 64 + platform::thread_id()); },
            {7, 64});
    unsetenv("TILEWRIGHT_SEED");
    return order;
  };
  const std::vector<int> first = order_of("1");
  CHECK(first.size() == 7 * 64 && std::set<int>(first.begin(), first.end()).size() == 7 * 64);
  CHECK(order_of("1") == first && order_of("2") != first);
}
