// Reduction of an array within one thread.
#include "tilewright/block/thread_reduce.hpp"

#include "tilewright/core/moments.hpp"
#include "unit/block/own_reducer.hpp"
#include "unit/harness.hpp"

using namespace unit;

namespace {

template <class R, int N, class Indices>
struct Take {
  typename R::State start;
  typename R::Value values[N];
  Indices indices;
  TW_DEVICE typename R::State operator()(int) const {
    return thread_reduce<R>(start, values, indices);
  }
};

struct Shuffled {
  TW_DEVICE i64 operator[](int e) const { return (7 * e + 3) % 5; }
};

template <class R, int N, class Indices = Ascending>
typename R::State taken(const typename R::Value (&values)[N], Indices indices = {0, 1},
                        typename R::State start = R::identity()) {
  Take<R, N, Indices> probe{start, {}, indices};
  for (int e = 0; e < N; ++e) probe.values[e] = values[e];
  return on_device<typename R::State>(probe)[0];
}

}  // namespace

TEST(a_thread_takes_an_array_into_its_state) {
  CHECK(taken<SquareAdd<f32>>({1, 2, 3}, Ascending{0, 1}, 100) == 114);
  CHECK(taken<Mul<i64>>({7}, Ascending{0, 1}, 6) == 42);
  CHECK(taken<Max<i64>>({-5, -9, -5}) == -5);
  CHECK(same(taken<Min<f32>>({1, kNan, 0}), kNan));
  CHECK(taken<Min<f32, Nan::kIgnore>>({1, kNan, 0}) == 0);

  const auto moments = MeanVariance<f32>::result(taken<MeanVariance<f32>>({1e6, 1e6 + 4}));
  CHECK(moments.mean == 1e6 + 2 && moments.variance == 4);
  const Spread spread = taken<SpreadOf>({9, 4, 7});
  CHECK(spread.least == 4 && spread.most == 9 && spread.count == 3);
}

TEST(a_thread_tracks_indices_however_they_run) {
  using Peak = WithIndex<Max<f32>, i32>;
  CHECK(taken<Peak>({0, 1, 1, 1}, Ascending{10, 3}).index == 13);
  CHECK(taken<Peak>({0, 1, 1, 1}, Ascending{10, 3}, {1, 2}).index == 2);
  CHECK(taken<Peak>({0, kNan, 5, kNan}, Ascending{10, 3}).index == 13);
  CHECK(taken<Peak>({1, 0, 0, 1, 1}, Shuffled{}).index == 1);  // they are 3, 0, 2, 4, 1
  CHECK(taken<Peak>({2}, Latest{9}, {1, 2}).index == 9);
  CHECK(taken<Peak>({1}, Latest{9}, {1, 2}).index == 2);
  CHECK(taken<WithIndex<Min<f32, Nan::kIgnore>>>({kNan, 3, 2, kNan}).index == 2);
}

TEST(fused_operators_share_a_pass) {
  using Both = Fused<Add<i32>, WithIndex<Min<f32>>>;
  const auto state = taken<Both>({tuple(1, 5.0f), tuple(2, -1.0f), tuple(4, 0.0f)});
  CHECK(get<0>(state) == 7 && get<1>(state).value == -1 && get<1>(state).index == 1);
}
