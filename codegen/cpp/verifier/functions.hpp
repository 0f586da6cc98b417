// The language's inexact functions: their true values, and the error that a kernel may have.
#pragma once

#include <string_view>

#include "verifier/format.hpp"
#include "verifier/range.hpp"

namespace tilewright::verifier {

struct Function;

// The relative error of a fast approximation.
inline constexpr double kFastError = 0x1p-16;

const Function& function_named(std::string_view name);

// What a kernel may give for a function of `x`, in f32 or f64.
Reals evaluate(const Function& function, const Reals& x, const Format& type, bool fast);

// The values of `type` that are within a relative error of `exact`; a subnormal one may be zero.
Reals near(long double exact, double error, const Format& type);

// What a kernel may give for `base ** exponent`.
Reals power(double base, double exponent, const Format& type);

// What a kernel may give for atan2(y, x).
Reals angle(double y, double x, const Format& type);

// The language's `random`.
Reals draw(const Integers& seed, const Integers& n);

}  // namespace tilewright::verifier
