// Turns the reference's values into what memory may hold.
#include "verifier/expected.hpp"

#include "verifier/arithmetic.hpp"
#include "verifier/reducers.hpp"

namespace tilewright::verifier {

Value value_of(Bits bits, const Format& format) {
  if (format.is_float()) return Reals::exactly(format.decode(bits));
  return Integers::exactly(format.kind == Format::kTruth ? bits != 0 : format.wrap(bits));
}

Expected expect(const Value& value, const Format& from, const Format& to) {
  if (from.is_float() && to.is_float()) {
    const Reals x = to.kind >= Format::kNumbersOnly ? convert(value, from, to).real : value.real;
    if (!x.has_numbers()) return {1, 0, true};
    const std::int64_t lo = to.ordinal(to.encode(x.lo));
    return {lo, x.is_one_number() ? lo : to.ordinal(to.encode(x.hi)), x.nan};
  }
  const Value converted = convert(value, from, to);
  if (to.is_float()) return expect(converted, to, to);
  return {converted.whole.lo, converted.whole.hi, false};
}

Scattered Stores::outcome(const Format& to, bool accumulates, const unsigned char* memory) const {
  Scattered found;
  for (const auto& [offset, stores] : stores_) {
    const Bits before = to.load(memory, offset);
    std::vector<Expected>& allowed = found[offset];
    std::vector<Value> terms{value_of(before, to)};
    bool may_stay = true;
    for (const Store& store : stores) {
      may_stay &= !store.sure;
      if (!accumulates) allowed.push_back(expect(store.value, *store.type, to));
      Value& term = terms.emplace_back(convert(store.value, *store.type, to));
      if (!store.sure)
        to.is_float() ? term.real.include(Reals::exactly(0))
                      : term.whole.include(Integers::exactly(0));
    }
    if (may_stay) allowed.push_back({to.ordinal(before), to.ordinal(before), false});
    if (!accumulates) continue;
    Value total = reduce({Kind::kSum, to, false, 0}, terms);
    // The hardware's f32 addition may flush each subnormal that it meets.
    if (const double slack = 2 * terms.size() * to.smallest_normal();
        to.is_float() && to.width == 32 && total.real.has_numbers())
      total.real = {total.real.lo - slack, total.real.hi + slack, total.real.nan};
    allowed.push_back(expect(total, to, to));
  }
  return found;
}

}  // namespace tilewright::verifier
