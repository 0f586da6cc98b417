// The reduce operators, on the host and on the device.
#include "tilewright/core/reducers.hpp"

#include <limits>

#include "unit/harness.hpp"

using namespace unit;

namespace {

static_assert(Add<f16>::kAtomic == Atomic::kAdd && SquareAdd<i8>::kAtomic == Atomic::kAdd);
static_assert(Max<f32>::kAtomic == Atomic::kMax && AbsMax<f32>::kAtomic == Atomic::kMax);
static_assert(Min<i32>::kAtomic == Atomic::kMin && Mul<f32>::kAtomic == Atomic::kNone);
static_assert(WithIndex<Max<f32>>::kAtomic == Atomic::kNone);
static_assert(kSame<Add<f8e4m3>::State, f32> && kSame<Mul<u8>::State, i32>);

// One element, taken into the identity and merged with the identity on both sides.
template <class R>
TW_HOST_DEVICE typename R::State alone(typename R::Value value) {
  return R::merge(R::identity(), R::merge(R::take(R::identity(), value), R::identity()));
}

template <class T>
struct Alone {
  struct Found {
    Wide<T> unchanged[6], square, size[2];
  };
  TW_HOST_DEVICE Found operator()(T element) const {
    const Wide<T> x = widen(element);
    return {{alone<Add<T>>(x), alone<Mul<T>>(x), alone<Max<T>>(x), alone<Min<T>>(x),
             alone<Max<T, Nan::kIgnore>>(x), alone<Min<T, Nan::kIgnore>>(x)},
            alone<SquareAdd<T>>(x),
            {alone<AbsMax<T>>(x), alone<AbsMax<T, Nan::kIgnore>>(x)}};
  }
};

// The ends of T's range, as far as conversion reaches them, and a few ordinary values.
template <class T>
std::vector<T> telling_values() {
  std::vector<T> values;
  for (const f64 x : {-f64(kInf), -1e300, -5.0, 0.0, 3.0, 1e300, f64(kInf), f64(kNan)}) {
    values.push_back(convert<T>(x));
  }
  return values;
}

template <class T>
void check_identities() {
  using W = Wide<T>;
  on_both<Alone<T>>(telling_values<T>(), [](T element, const auto& found) {
    const W x = widen(element);
    for (const W value : found.unchanged) CHECK(same(value, x));
    using Exact = Either<kIsFloat<W>, W, u64>;
    CHECK(same(found.square, W(Exact(x) * Exact(x))));
    if (!kIsFloat<W> && x == std::numeric_limits<W>::lowest()) return;  // it has no size in W
    for (const W size : found.size) CHECK(same(size, W(x < 1 ? W(0) - x : x)));
  });
}

template <class... T>
void check_identities_of() {
  (check_identities<T>(), ...);
}

struct Four {
  f32 at[4];
};

template <class R>
TW_HOST_DEVICE f32 in_halves(const Four& x) {
  return R::result(R::merge(R::take(R::take(R::identity(), x.at[0]), x.at[1]),
                            R::take(R::take(R::identity(), x.at[2]), x.at[3])));
}

struct Halves {
  struct Found {
    f32 at[9];
  };
  struct Case {
    Four x;
    Found right;
  };
  TW_HOST_DEVICE Found operator()(const Case& c) const {
    return {{in_halves<Add<f32>>(c.x), in_halves<SquareAdd<f32>>(c.x), in_halves<Mul<f32>>(c.x),
             in_halves<Max<f32>>(c.x), in_halves<Min<f32>>(c.x), in_halves<AbsMax<f32>>(c.x),
             in_halves<Max<f32, Nan::kIgnore>>(c.x), in_halves<Min<f32, Nan::kIgnore>>(c.x),
             in_halves<AbsMax<f32, Nan::kIgnore>>(c.x)}};
  }
};

// What R makes of four elements: a bit for each that changed the running value, and the index that
// wins when they are taken in order, in reverse, and by take_later.
template <class R>
struct Tracking {
  struct Case {
    Four x;
    int changes, index;
  };
  struct Found {
    int changes;
    i32 index[3];
  };
  TW_HOST_DEVICE Found operator()(const Case& c) const {
    using I = WithIndex<R, i32>;
    f32 best = R::identity();
    typename I::State up = I::identity(), down = up, later = up;
    int changes = 0;
    for (int e = 0; e < 4; ++e) {
      changes |= R::update(best, c.x.at[e]) << e;
      up = I::take(up, c.x.at[e], e);
      down = I::merge(down, I::take(I::identity(), c.x.at[3 - e], 3 - e));
      later = I::take_later(later, c.x.at[e], e);
    }
    return {changes, {I::result(up).index, I::result(down).index, I::result(later).index}};
  }
};

template <class R>
void check_tracking(const std::vector<typename Tracking<R>::Case>& cases) {
  on_both<Tracking<R>>(cases, [](const auto& right, const auto& found) {
    CHECK(found.changes == right.changes);
    for (const i32 index : found.index) CHECK(index == right.index);
  });
}

struct Wrapping {
  TW_HOST_DEVICE i32 operator()(i32 x) const { return Mul<i32>::merge(Add<i32>::merge(x, 1), 3); }
};

}  // namespace

TEST(every_operator_has_an_identity_for_every_dtype) {
  check_identities_of<f64, f32, f16, bf16, f8e4m3, f8e5m2, f8e4m3fnuz, f8e5m2fnuz, i8, u8, i32,
                      i64>();
}

TEST(partial_results_are_merged_and_not_taken) {
  const std::vector<Halves::Case> cases = {
      {{{1, -4, 2, 3}}, {{2, 30, -24, 3, -4, 4, 3, -4, 4}}},
      {{{-2, -2, -3, -1}}, {{-8, 18, 12, -1, -3, 3, -1, -3, 3}}},
      {{{1, -4, kNan, 3}}, {{kNan, kNan, kNan, kNan, kNan, kNan, 3, -4, 4}}},
      {{{kNan, kNan, -7, kNan}}, {{kNan, kNan, kNan, kNan, kNan, kNan, -7, -7, 7}}},
  };
  on_both<Halves>(cases, [](const Halves::Case& c, const Halves::Found& found) {
    for (int i = 0; i < 9; ++i) CHECK(same(found.at[i], c.right.at[i]));
  });
}

// The first element is the lowest bit of `changes`.
TEST(extremes_report_a_change_and_track_the_lowest_index) {
  check_tracking<Max<f32>>({{{{0, 1, 1, 1}}, 0b0011, 1},
                            {{{-kInf, -kInf, -kInf, -kInf}}, 0b0000, 0},
                            {{{1, kNan, kInf, kNan}}, 0b0011, 1}});
  check_tracking<Min<f32>>({{{{3, 4, 2, 2}}, 0b0101, 2}, {{{kNan, -kInf, 0, 0}}, 0b0001, 0}});
  check_tracking<AbsMax<f32>>({{{{1, -5, 5, 4}}, 0b0011, 1}, {{{0, 0, 0, 0}}, 0b0000, 0}});
  check_tracking<Max<f32, Nan::kIgnore>>({{{{kNan, 1, kNan, 2}}, 0b1010, 3},
                                          {{{kNan, -kInf, -kInf, kNan}}, 0b0010, 1},
                                          {{{kNan, kNan, kNan, kNan}}, 0b0000, 0}});
  check_tracking<Min<f32, Nan::kIgnore>>({{{{2, kNan, 1, 1}}, 0b0101, 2}});
}

TEST(integers_wrap) {
  on_both<Wrapping>(std::vector<i32>{INT32_MAX}, [](i32, i32 found) { CHECK(found == INT32_MIN); });
}
