// An operator as a user would write one. Its state is no whole number of words.
#pragma once

#include "tilewright/core/reducers.hpp"

namespace unit {

struct Spread {
  tilewright::u16 least, most, count;
};

struct SpreadOf : tilewright::ReducerOf<tilewright::u16, Spread> {
  static TW_HOST_DEVICE State identity() { return {0xffff, 0, 0}; }
  static TW_HOST_DEVICE State take(State state, Value x) { return merge(state, {x, x, 1}); }
  static TW_HOST_DEVICE State merge(State a, State b) {
    return {tilewright::lesser(a.least, b.least), tilewright::greater(a.most, b.most),
            Value(a.count + b.count)};
  }
};

}  // namespace unit
