// What the reference allows an output to hold.
#pragma once

#include <map>
#include <vector>

#include "verifier/format.hpp"
#include "verifier/range.hpp"

namespace tilewright::verifier {

// The right results for one element.
struct Expected {
  std::int64_t lo, hi;  // ordinals of the output's format
  bool nan;             // whether any NaN will do

  bool allows(Bits bits, const Format& format) const {
    const std::int64_t ordinal = format.ordinal(bits);
    if (ordinal == lo || ordinal == hi) return lo <= hi || (nan && format.is_nan(bits));
    return format.is_nan(bits) ? nan : lo < ordinal && ordinal < hi;
  }
};

Value value_of(Bits bits, const Format& format);
// A value of one type, once it is stored as another.
Expected expect(const Value& value, const Format& from, const Format& to);

// By offset, the elements of a subscripted output that may change. Any of an element's results will
// do.
using Scattered = std::map<std::int64_t, std::vector<Expected>>;

// Gathers the stores to a subscripted output.
class Stores {
 public:
  // One that is not `sure` has a subscript that a rounding could move.
  void add(std::int64_t offset, const Value& value, const Format& type, bool sure) {
    stores_[offset].push_back({value, &type, sure});
  }

  Scattered outcome(const Format& to, bool accumulates, const unsigned char* memory) const;

 private:
  struct Store {
    Value value;
    const Format* type;
    bool sure;
  };
  std::map<std::int64_t, std::vector<Store>> stores_;
};

}  // namespace tilewright::verifier
