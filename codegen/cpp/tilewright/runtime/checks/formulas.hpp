// Works out the integer expressions of an op that has shapes.
#pragma once

#include "tilewright/runtime/checks/job.hpp"
#include "tilewright/runtime/interface/error.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A bit for each named axis that the formula refers to in a term of this kind, kLength or kPlace.
inline u32 names_in(Formula formula, Term::Kind kind) {
  u32 names = 0;
  for (const Term& term : formula) names |= term.kind == kind ? 1u << term.value : 0;
  return names;
}

// The job's axis for a name. "..." may stand for several axes, and gives the first of them.
inline int axis_of(const Job& job, int name) {
  const int dots = job.op->shapes->dots;
  return dots >= 0 && name > dots ? name + job.names.dots - 1 : name;
}

// Evaluates a formula at the element whose coordinate is 1 along the named axis `moved`, and 0
// along all others. With kNoName, every coordinate is 0.
inline c::Status evaluate(const Job& job, Formula formula, int moved, i64& result) {
  i64 stack[kLongestFormula];
  int depth = 0;
  for (const auto [kind, value] : formula) {
    if (kind <= Term::kPlace) {
      stack[depth++] = kind == Term::kNumber   ? value
                       : kind == Term::kScalar ? job.names.scalars.scalars[value].whole
                       : kind == Term::kLength ? job.names.length[value]
                                               : value == moved;
      continue;
    }
    const i64 b = stack[--depth];
    i64& a = stack[depth - 1];
    bool overflows = false;
    if (kind == Term::kFloordiv || kind == Term::kMod) {
      if (b == 0) {
        return fail(c::kInvalidArgument,
                    "%s: a length or a subscript divides by 0; check the scalars",
                    job.op->info.name);
      }
      overflows = a == lowest<i64>();
      const i64 rest = overflows ? 0 : a % b;
      const bool rounded_up = rest != 0 && (rest < 0) != (b < 0);
      if (!overflows) a = kind == Term::kMod ? rest + rounded_up * b : a / b - rounded_up;
    } else if (kind == Term::kMaximum || kind == Term::kMinimum) {
      a = kind == Term::kMaximum ? greater(a, b) : lesser(a, b);
    } else {
      overflows = kind == Term::kAdd   ? __builtin_add_overflow(a, b, &a)
                  : kind == Term::kSub ? __builtin_sub_overflow(a, b, &a)
                                       : __builtin_mul_overflow(a, b, &a);
    }
    if (overflows) {
      return fail(c::kInvalidArgument,
                  "%s: a length or a subscript is beyond 64 bits; check the scalars",
                  job.op->info.name);
    }
  }
  result = stack[0];
  return c::kOk;
}

}  // namespace TW_ABI
}  // namespace tilewright
