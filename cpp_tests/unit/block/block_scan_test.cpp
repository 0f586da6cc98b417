// Scans within groups of lanes and across a block, with a merge that does not commute.
#include "tilewright/block/block_scan.hpp"

#include "unit/harness.hpp"

using namespace unit;

namespace {

constexpr int kThreads = 192;

// Maps x to factor * x + offset.
struct Line {
  u32 factor, offset;

  bool operator==(Line other) const { return factor == other.factor && offset == other.offset; }
};

struct Compose {
  using State = Line;
  static TW_HOST_DEVICE Line identity() { return {1, 0}; }
  static TW_HOST_DEVICE Line merge(Line first, Line then) {
    return {then.factor * first.factor, then.factor * first.offset + then.offset};
  }
};

TW_HOST_DEVICE Line line_of(int t) { return {u32(2 * t + 3), u32(t * t)}; }

Line composed(int first, int end) {
  Line all = Compose::identity();
  for (int t = first; t < end; ++t) all = Compose::merge(all, line_of(t));
  return all;
}

struct Groups {
  int lanes;
  TW_DEVICE Prefix<Line> operator()(int t) const { return warp_scan<Compose>(line_of(t), lanes); }
};

using Block = BlockScan<Compose, kThreads>;

struct TwiceOnOneStorage {
  TW_DEVICE Prefix<Line> operator()(int t) const {
    auto& storage = *reinterpret_cast<Block::Storage*>(platform::shared_memory());
    Block::scan(line_of(7), storage);
    return Block::scan(line_of(t), storage);
  }
};

}  // namespace

TEST(a_lane_gets_what_comes_before_it_in_its_group) {
  for (int lanes = 1; lanes <= wave_size(); lanes *= 2) {
    const auto found = on_device<Prefix<Line>>(Groups{lanes}, kThreads);
    for (int t = 0; t < kThreads; ++t) {
      const int first = t / lanes * lanes;
      CHECK(found[size_t(t)].before == composed(first, t));
      CHECK(found[size_t(t)].total == composed(first, first + lanes));
    }
  }
}

TEST(a_thread_gets_what_comes_before_it_in_its_block) {
  const auto found = on_device<Prefix<Line>>(TwiceOnOneStorage{}, kThreads, sizeof(Block::Storage));
  for (int t = 0; t < kThreads; ++t) {
    CHECK(found[size_t(t)].before == composed(0, t));
    CHECK(found[size_t(t)].total == composed(0, kThreads));
  }
}
