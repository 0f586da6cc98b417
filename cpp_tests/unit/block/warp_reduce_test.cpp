// Reduction within groups of lanes.
#include "tilewright/block/warp_reduce.hpp"

#include <cmath>

#include "tilewright/core/moments.hpp"
#include "unit/block/own_reducer.hpp"
#include "unit/harness.hpp"

using namespace unit;

namespace {

constexpr int kThreads = 128;

struct Found {
  i64 squares;
  Indexed<f64, u16> peak;
  Spread spread;
  MeanAndVariance<f32> moments;
};

// Thread t holds t, or a function of it.
struct Groups {
  int lanes;
  TW_DEVICE Found operator()(int t) const {
    using Peak = WithIndex<Max<f64>, u16>;
    using Both = MeanVariance<f32>;
    return {warp_reduce<SquareAdd<i64>>(SquareAdd<i64>::take(0, i64(t) << 20), lanes),
            warp_reduce<Peak>({f64(t % 2), u16(t)}, lanes),
            warp_reduce<SpreadOf>(SpreadOf::take(SpreadOf::identity(), u16(t)), lanes),
            Both::result(warp_reduce<Both>(Both::take(Both::identity(), 1e6f + f32(t)), lanes))};
  }
};

struct WholeWave {
  TW_DEVICE i32 operator()(int) const { return warp_reduce<Add<i32>>(1); }
};

struct WithOneNan {
  TW_DEVICE Tuple<f32, f32> operator()(int t) const {
    const f32 x = t == 5 ? quiet_nan<f32>() : f32(t);
    return tuple(warp_reduce<Max<f32>>(x, 8), warp_reduce<Max<f32, Nan::kIgnore>>(x, 8));
  }
};

}  // namespace

TEST(every_lane_gets_its_groups_result) {
  for (int lanes = 1; lanes <= wave_size(); lanes *= 2) {
    const auto found = on_device<Found>(Groups{lanes}, kThreads);
    for (int t = 0; t < kThreads; ++t) {
      const int first = t / lanes * lanes, last = first + lanes - 1;
      i64 squares = 0;
      for (i64 i = first; i <= last; ++i) squares += i * i << 40;
      const Found& own = found[size_t(t)];
      CHECK(own.squares == squares);
      CHECK(own.peak.index == first + (lanes > 1));
      CHECK(own.spread.least == first && own.spread.most == last && own.spread.count == lanes);
      CHECK(own.moments.mean == 1e6 + (first + last) / 2.0);
      CHECK(std::fabs(own.moments.variance * 12 - f32(lanes * lanes - 1)) <= 1e-6 * lanes * lanes);
    }
  }
}

TEST(a_group_is_the_whole_wave_unless_told) {
  const int wave = wave_size();
  for (const i32 count : on_device<i32>(WholeWave{}, kThreads)) CHECK(count == wave);
}

TEST(nan_stays_within_its_group_or_is_skipped) {
  const auto found = on_device<Tuple<f32, f32>>(WithOneNan{}, kThreads);
  for (size_t t = 0; t < found.size(); ++t) {
    CHECK(same(get<0>(found[t]), t < 8 ? kNan : f32(t | 7)) && get<1>(found[t]) == f32(t | 7));
  }
}
