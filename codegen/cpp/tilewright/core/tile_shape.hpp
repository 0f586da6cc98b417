// The shape of a block's work: how its warps and threads divide a tile of M x N elements.
#pragma once

#include "tilewright/core/meta.hpp"

namespace tilewright {
inline namespace TW_ABI {

// M runs over the kept axes and N over the reduced ones, or over the output's fastest axis.
struct MN {
  int m;
  int n;
};

// Which axis neighbouring threads step along.
enum class Order { kNFastest, kMFastest };

// A thread's place among the block's, and how many there are.
struct Seat {
  MN at;
  MN threads;
  int lanes_n;  // how many of the threads along N share a warp
};

struct TileShape {
  MN block_warps;
  MN block_tile;
  MN warp_tile;
  MN thread_tile;

  TW_HOST_DEVICE constexpr MN threads_per_warp() const {
    return {warp_tile.m / thread_tile.m, warp_tile.n / thread_tile.n};
  }

  // How often the warps step over the block's tile.
  TW_HOST_DEVICE constexpr MN repeat() const {
    return {block_tile.m / (block_warps.m * warp_tile.m),
            block_tile.n / (block_warps.n * warp_tile.n)};
  }

  // The lanes that a warp really has. A narrower wave gives up lanes on the slower axis first, and
  // repeats to make up for them; a wider one holds two warps.
  TW_HOST_DEVICE constexpr MN lanes(int wave_size, Order order) const {
    const MN wanted = threads_per_warp();
    const bool along_n = order == Order::kNFastest;
    const int fast = lesser(along_n ? wanted.n : wanted.m, wave_size);
    const int slow = lesser(along_n ? wanted.m : wanted.n, wave_size / fast);
    return along_n ? MN{slow, fast} : MN{fast, slow};
  }

  TW_HOST_DEVICE constexpr MN threads(int wave_size, Order order) const {
    const MN warp = lanes(wave_size, order);
    return {block_warps.m * warp.m, block_warps.n * warp.n};
  }

  TW_HOST_DEVICE constexpr int block_size(int wave_size) const {
    const MN all = threads(wave_size, Order::kNFastest);
    return all.m * all.n;
  }

  TW_HOST_DEVICE constexpr Seat seat(int thread, int wave_size, Order order) const {
    const MN warp = lanes(wave_size, order);
    const MN outer = place(thread / (warp.m * warp.n), block_warps, order);
    const MN inner = place(thread % (warp.m * warp.n), warp, order);
    return {{outer.m * warp.m + inner.m, outer.n * warp.n + inner.n},
            threads(wave_size, order),
            warp.n};
  }

  TW_HOST_DEVICE constexpr bool is_valid() const {
    const MN wanted = threads_per_warp(), steps = repeat();
    const i64 lanes = i64(wanted.m) * wanted.n;
    return wanted.m * thread_tile.m == warp_tile.m && wanted.n * thread_tile.n == warp_tile.n &&
           steps.m * block_warps.m * warp_tile.m == block_tile.m &&
           steps.n * block_warps.n * warp_tile.n == block_tile.n && lanes >= 32 &&
           lanes == floor_pow2(lanes) && block_warps.m * block_warps.n <= 16;
  }

  // The coordinates of number `id` in a grid of this size.
  static TW_HOST_DEVICE constexpr MN place(int id, MN size, Order order) {
    return order == Order::kNFastest ? MN{id / size.n, id % size.n} : MN{id % size.m, id / size.m};
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
