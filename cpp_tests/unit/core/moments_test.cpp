// The operator for mean and variance, on the host and on the device.
#include "tilewright/core/moments.hpp"

#include <cmath>

#include "unit/harness.hpp"

using namespace unit;

namespace {

static_assert(MeanVariance<f32>::kAtomic == Atomic::kNone);
static_assert(kSame<MeanVariance<bf16>::Value, f32> && kSame<MeanVariance<i64>::Value, f64>);

// first, first + 1, ...: `count` elements, dealt in turn to three partial states.
struct Ramp {
  f32 first;
  int count;
};

struct Dealt {
  TW_HOST_DEVICE MeanAndVariance<f32> operator()(Ramp ramp) const {
    using R = MeanVariance<f32>;
    R::State parts[] = {R::identity(), R::identity(), R::identity()};
    for (int i = 0; i < ramp.count; ++i) parts[i % 3] = R::take(parts[i % 3], ramp.first + f32(i));
    return R::result(R::merge(parts[2], R::merge(parts[0], parts[1])));
  }
};

}  // namespace

TEST(variance_stays_accurate_under_a_large_mean) {
  const std::vector<Ramp> ramps = {{5, 1}, {-1, 2}, {10000, 3}, {16e6f, 7}, {-8e6f, 100}};
  on_both<Dealt>(ramps, [](Ramp ramp, MeanAndVariance<f32> found) {
    const f64 mean = ramp.first + (ramp.count - 1) / 2.0;
    const f64 variance = (f64(ramp.count) * ramp.count - 1) / 12;
    CHECK(std::fabs(found.mean - mean) <= 2e-7 * std::fabs(mean));
    CHECK(std::fabs(found.variance - variance) <= 2e-6 * variance);
  });
}

TEST(the_moments_of_nothing_or_of_nan_are_nan) {
  on_both<Dealt>(std::vector<Ramp>{{0, 0}, {kNan, 4}}, [](Ramp, MeanAndVariance<f32> found) {
    CHECK(std::isnan(found.mean) && std::isnan(found.variance));
  });
}
