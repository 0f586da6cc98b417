// The numbers that follow from a tile's four.
#include "tilewright/core/tile_shape.hpp"

#include <set>
#include <utility>

#include "unit/harness.hpp"

using namespace unit;

namespace {

constexpr TileShape kWide{{4, 1}, {128, 128}, {32, 128}, {8, 8}};
constexpr TileShape kLong{{2, 2}, {2, 1024}, {1, 512}, {1, 8}};
constexpr TileShape kTall{{1, 1}, {256, 1}, {256, 1}, {1, 1}};
constexpr TileShape kRepeating{{1, 8}, {3, 2048}, {1, 32}, {1, 1}};

bool is(MN found, int m, int n) { return found.m == m && found.n == n; }

}  // namespace

TEST(threads_and_repeats_follow_from_the_tile) {
  CHECK(is(kWide.threads_per_warp(), 4, 16) && is(kWide.repeat(), 1, 1));
  CHECK(is(kLong.threads_per_warp(), 1, 64) && is(kLong.repeat(), 1, 1));
  CHECK(is(kRepeating.threads_per_warp(), 1, 32) && is(kRepeating.repeat(), 3, 8));
}

TEST(a_block_has_the_lanes_that_the_wave_allows) {
  CHECK(kWide.block_size(64) == 256 && kWide.block_size(32) == 128);
  CHECK(kTall.block_size(64) == 64 && kTall.block_size(32) == 32);
  CHECK(kRepeating.block_size(64) == 256 && kRepeating.block_size(32) == 256);
  CHECK(is(kWide.lanes(32, Order::kNFastest), 2, 16) &&
        is(kWide.lanes(32, Order::kMFastest), 4, 8));
  CHECK(is(kLong.threads(32, Order::kNFastest), 2, 64));
}

TEST(each_seat_has_one_thread) {
  for (const TileShape& shape : {kWide, kLong, kTall, kRepeating}) {
    for (const int wave : {32, 64}) {
      for (const Order order : {Order::kNFastest, Order::kMFastest}) {
        std::set<std::pair<int, int>> taken;
        for (int thread = 0; thread < shape.block_size(wave); ++thread) {
          const Seat seat = shape.seat(thread, wave, order);
          CHECK(seat.at.m < seat.threads.m && seat.at.n < seat.threads.n);
          CHECK(taken.emplace(seat.at.m, seat.at.n).second);
        }
        const MN threads = shape.threads(wave, order);
        CHECK(int(taken.size()) == threads.m * threads.n);
      }
    }
  }
  CHECK(is(kWide.seat(1, 64, Order::kNFastest).at, 0, 1));
  CHECK(is(kWide.seat(1, 64, Order::kMFastest).at, 1, 0));
}

TEST(each_rule_of_a_tile_is_checked) {
  for (const TileShape& shape : {kWide, kLong, kTall, kRepeating}) CHECK(shape.is_valid());
  const TileShape broken[] = {
      {{1, 1}, {1, 260}, {1, 260}, {1, 8}},  // threads do not divide the warp's tile
      {{1, 2}, {1, 192}, {1, 64}, {1, 1}},   // warps do not divide the block's
      {{1, 1}, {1, 16}, {1, 16}, {1, 1}},    // too few lanes
      {{1, 1}, {3, 32}, {3, 32}, {1, 1}},    // no power of two
      {{1, 17}, {1, 544}, {1, 32}, {1, 1}},  // too many warps
  };
  for (const TileShape& shape : broken) CHECK(!shape.is_valid());
}
