// Reduction of each of a block's M partitions along K.
#include "tilewright/block/block_reduce.hpp"

#include "unit/block/own_reducer.hpp"
#include "unit/harness.hpp"

using namespace unit;

namespace {

// A user's own map: the last thread comes first, and each partition starts at another k.
struct Skewed {
  static TW_HOST_DEVICE MN place(int thread, MN size) {
    const int id = size.m * size.n - 1 - thread;
    return {id / size.n, (id + id / size.n) % size.n};
  }
};

// Reduces two sets of states in the same shared memory, with nothing in between.
template <class Block>
struct Twice {
  using State = typename Block::State;
  struct Found {
    MN place;
    State results[2];
  };
  const State* states;  // [2][M][K]
  int k;

  TW_DEVICE Found operator()(int) const {
    auto& storage = *reinterpret_cast<typename Block::Storage*>(platform::shared_memory());
    const MN at = Block::place();
    const State first = states[at.m * k + at.n], second = states[Block::kThreads + at.m * k + at.n];
    const State result = Block::reduce(first, storage);
    return {at, {result, Block::reduce(second, storage)}};
  }
};

// state(row, k) is a thread's state, and check(row, result) judges what each thread gets. The
// second call's rows go on from the first's.
template <class R, int M, int K, class Map, class Make, class Check>
void check_block(Make state, Check check) {
  using Block = BlockReduce<R, M, K, Map>;
  std::vector<typename R::State> states;
  for (int i = 0; i < 2 * M * K; ++i) states.push_back(state(i / K, i % K));
  const OnDevice<typename R::State> copy(states);
  const auto found = on_device<typename Twice<Block>::Found>(Twice<Block>{copy.data(), K}, M * K,
                                                             sizeof(typename Block::Storage));
  for (int t = 0; t < M * K; ++t) {
    const auto& own = found[size_t(t)];
    const MN at = kSame<Map, KFastest>   ? MN{t / K, t % K}
                  : kSame<Map, MFastest> ? MN{t % M, t / M}
                                         : Skewed::place(t, {M, K});
    CHECK(own.place.m == at.m && own.place.n == at.n);
    check(at.m, own.results[0]);
    check(M + at.m, own.results[1]);
  }
}

template <class R, int M, int K, class Make, class Check>
void check_each_map(Make state, Check check) {
  check_block<R, M, K, KFastest>(state, check);
  check_block<R, M, K, MFastest>(state, check);
  check_block<R, M, K, Skewed>(state, check);
}

// The squares of 1 ... K, times a factor for each row.
template <int M, int K>
void check_squares() {
  using R = SquareAdd<i64>;
  check_each_map<R, M, K>(
      [](int row, int k) { return R::take(R::identity(), (row + 1) * (k + 1)); },
      [](i64 row, i64 sum) {
        CHECK(sum == (row + 1) * (row + 1) * K * (K + 1) * (2 * K + 1) / 6);
      });
}

// A row peaks at k = row + 3 and again at its end. Odd rows have NaN at 1 and 2.
template <Nan Policy, class Index, int M, int K>
void check_peaks() {
  using R = WithIndex<Max<f32, Policy>, Index>;
  static_assert(2 * M + 3 < K);
  check_each_map<R, M, K>(
      [](int row, int k) {
        const bool peak = k == row + 3 || k == K - 1, nan = row % 2 == 1 && (k == 1 || k == 2);
        return R::take(R::identity(), nan ? kNan : peak ? -1 : -2, Index(k));
      },
      [](int row, Indexed<f32, Index> found) {
        const bool nan = Policy == Nan::kPropagate && row % 2 == 1;
        CHECK(same(found.value, nan ? kNan : -1) && found.index == Index(nan ? 1 : row + 3));
      });
}

template <Nan Policy>
void check_nan_without_an_index() {
  check_each_map<Min<f32, Policy>, 2, 80>(
      [](int row, int k) { return row == 3 || (row == 1 && k == 70) ? kNan : f32(100 - k); },
      [](int row, f32 found) {
        CHECK(same(found, row == 3 || (row == 1 && Policy == Nan::kPropagate) ? kNan : 21));
      });
}

}  // namespace

TEST(k_may_be_one) {
  check_squares<1, 1>();
  check_squares<64, 1>();
}

TEST(k_may_be_a_power_of_two_below_or_above_the_wave) {
  check_squares<32, 4>();
  check_squares<3, 32>();
  check_squares<2, 128>();
  check_squares<1, 1024>();
}

TEST(k_may_be_any_number) {
  check_squares<3, 7>();
  check_squares<16, 6>();
  check_squares<32, 5>();
  check_squares<1, 96>();
  check_squares<1, 200>();
  check_squares<2, 192>();
}

TEST(an_index_has_the_users_type_and_nan_is_propagated_or_ignored) {
  check_peaks<Nan::kPropagate, i32, 4, 64>();
  check_peaks<Nan::kPropagate, u16, 3, 13>();
  check_peaks<Nan::kIgnore, i64, 2, 96>();
  check_nan_without_an_index<Nan::kPropagate>();
  check_nan_without_an_index<Nan::kIgnore>();
}

TEST(the_operator_may_be_the_users_own) {
  check_each_map<SpreadOf, 4, 48>(
      [](int row, int k) { return SpreadOf::take(SpreadOf::identity(), u16(100 * row + k)); },
      [](int row, Spread found) {
        CHECK(found.least == 100 * row && found.most == 100 * row + 47 && found.count == 48);
      });
}
