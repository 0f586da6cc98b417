// The search for `threshold(v, w, total)`: a radix select in which each element has a weight.
//
// Each value has a key, an unsigned integer that sorts as the value does. The threshold's key is
// found from the top, three bits in each pass over the row. A pass tries the seven keys that the
// next digit can give, and adds up the weights of the elements at or above each. Those are ordinary
// sums, so any kernel can take the passes, and their number depends only on the type.
//
// Every pass adds its terms in the same order, and rounding is monotonic. So a higher key never has
// a larger sum, even in floating point, and the search ends on the key of one of the elements.
#pragma once

#include "tilewright/core/reducers.hpp"

namespace tilewright {
inline namespace TW_ABI {

inline constexpr int kDigitBits = 3, kLargestDigit = (1 << kDigitBits) - 1;

template <class W>
struct DigitSums {
  W at_least[kLargestDigit];  // the weight of the elements whose digit is at least 1, 2, ...
};

// The reducer of one pass. It takes the digit and the weight of each element.
template <class W>
struct BucketSums : ReducerOf<Tuple<u32, W>, DigitSums<W>> {
  static TW_HOST_DEVICE DigitSums<W> identity() { return {}; }

  static TW_HOST_DEVICE DigitSums<W> take(DigitSums<W> sums, Tuple<u32, W> element) {
    TW_UNROLL for (int d = 0; d < kLargestDigit; ++d) {
      const W more = math::add(sums.at_least[d], get<1>(element));
      sums.at_least[d] = get<0>(element) > u32(d) ? more : sums.at_least[d];
    }
    return sums;
  }

  static TW_HOST_DEVICE DigitSums<W> merge(DigitSums<W> low, const DigitSums<W>& high) {
    TW_UNROLL for (int d = 0; d < kLargestDigit; ++d) low.at_least[d] =
        math::add(low.at_least[d], high.at_least[d]);
    return low;
  }
};

// The state of one row's search. It is a member of the functor, and must be zero-initialised.
// Further passes after the last leave the result unchanged.
template <class T, Nan Policy = Nan::kPropagate>
class ThresholdSearch {
 public:
  // An element's digit in this pass, and its weight, for BucketSums. A key below the range that is
  // still searched has the digit 0, and one above it the largest digit. A weight that is negative
  // or NaN counts as 0.
  template <class W>
  TW_HOST_DEVICE Tuple<u32, W> bucket(T value, W weight) const {
    const Key above = greater(key_of(value), found_) - found_;
    return tuple(u32(lesser<Key>(above >> shift(), +kLargestDigit)), weight > 0 ? weight : W(0));
  }

  // Fixes the next digit from the sums of one pass. After the last pass it returns the threshold.
  template <class W, class Total>
  TW_HOST_DEVICE T narrow(const DigitSums<W>& sums, Total total, T smallest, T largest) {
    Key digit = 0;
    TW_UNROLL for (const W sum : sums.at_least) digit += convert<Total>(sum) >= total;
    found_ += digit << shift();
    known_bits_ += kDigitBits;
    return total <= 0 ? largest : found_ <= key_of(smallest) ? smallest : value_of(found_);
  }

 private:
  using Key = Unsigned<sizeof(T)>;
  static constexpr int kBits = 8 * sizeof(T);
  static constexpr Key kMiddle = Key(1) << (kBits - 1);

  TW_HOST_DEVICE int shift() const { return greater(kBits - kDigitBits - known_bits_, 0); }

  // A float's key is kMiddle plus or minus the bits of its magnitude. So -0 and +0 have the same
  // key, and the low zero bits of a widened float are zeros in its key too, so that no pass has to
  // find them.
  static TW_HOST_DEVICE Key key_of(T value) {
    const Key bits = bit_cast<Key>(value);
    if constexpr (kIsFloat<T>) {
      const Key ordinary = bits & kMiddle ? 0 - bits : bits ^ kMiddle;
      constexpr Key kOfNan = Policy == Nan::kIgnore ? 0 : ~Key(0);
      return value != value ? kOfNan : ordinary;
    } else {
      return bits ^ kMiddle;
    }
  }

  static TW_HOST_DEVICE T value_of(Key key) {
    return bit_cast<T>(kIsFloat<T> && key < kMiddle ? 0 - key : key ^ kMiddle);
  }

  Key found_;  // the threshold's key, as far as it is known
  int known_bits_;
};

}  // namespace TW_ABI
}  // namespace tilewright
