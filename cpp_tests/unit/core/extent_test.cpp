// Division by multiplication agrees with division, where it is most likely not to.
#include "tilewright/core/extent.hpp"

#include <limits>

#include "unit/harness.hpp"

using namespace unit;

namespace {

template <class Index>
struct Divide {
  Extent extent;
  const Index* numbers;
  TW_DEVICE Division<Index> operator()(int thread) const { return extent.divide(numbers[thread]); }
};

template <class Index>
void check_length(Index length) {
  constexpr Index kMost = std::numeric_limits<Index>::max();
  const Index divisor = length == 0 ? 1 : length, last = kMost / divisor * divisor;
  const std::vector<Index> numbers = {0, 1, divisor - 1, divisor, kMost / 3, last - 1, last, kMost};
  const OnDevice<Index> copy(numbers);
  const auto found = on_device<Division<Index>>(Divide<Index>{Extent::of(length), copy.data()},
                                                int(numbers.size()));
  for (size_t i = 0; i < numbers.size(); ++i) {
    CHECK(found[i].quotient == numbers[i] / divisor);
    CHECK(length == 0 || found[i].remainder == numbers[i] % divisor);
  }
}

template <class Index>
void check_lengths() {
  for (Index length = 0; length < 70; ++length) check_length(length);
  for (int bit = 7; bit < std::numeric_limits<Index>::digits; ++bit) {
    const Index power = Index(1) << bit;
    for (const Index length : {power - 1, power, power + 1, power / 7 * 11}) check_length(length);
  }
  check_length(std::numeric_limits<Index>::max());
}

}  // namespace

TEST(an_extent_divides_32_bit_numbers) { check_lengths<i32>(); }
TEST(an_extent_divides_64_bit_numbers) { check_lengths<i64>(); }
