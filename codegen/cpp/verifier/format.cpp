// Encodes and decodes every element type from its row in one table.
#include "verifier/format.hpp"

#include <algorithm>
#include <cinttypes>
#include <cmath>

#include "tools/text.hpp"

namespace tilewright::verifier {
namespace {

constexpr Format kFormats[] = {
    {"f64", Format::kIeee, 64, 52, 1023},
    {"f32", Format::kIeee, 32, 23, 127},
    {"f16", Format::kIeee, 16, 10, 15},
    {"bf16", Format::kIeee, 16, 7, 127},
    {"f8e4m3", Format::kFinite, 8, 3, 7},
    {"f8e5m2", Format::kIeee, 8, 2, 15},
    {"f8e4m3fnuz", Format::kUnsignedZero, 8, 3, 8},
    {"f8e5m2fnuz", Format::kUnsignedZero, 8, 2, 16},
    {"i8", Format::kSigned, 8, 0, 0},
    {"u8", Format::kUnsigned, 8, 0, 0},
    {"i32", Format::kSigned, 32, 0, 0},
    {"i64", Format::kSigned, 64, 0, 0},
    {"bool", Format::kTruth, 8, 0, 0},
    {"i16", Format::kSigned, 16, 0, 0},
    {"u16", Format::kUnsigned, 16, 0, 0},
    {"u32", Format::kUnsigned, 32, 0, 0},
    {"e8m0", Format::kPowers, 8, 0, 127},
    {"f4e2m1", Format::kNumbersOnly, 4, 1, 1},
    {"i4", Format::kSigned, 4, 0, 0},
    {"u4", Format::kUnsigned, 4, 0, 0},
};

template <class To, class From>
To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

// std::ldexp and std::ilogb would take most of the reference's time.
double power_of_two(int exponent) { return same_bits<double>(Bits(exponent + 1023) << 52); }
int exponent_of(double magnitude) { return int(same_bits<Bits>(magnitude) >> 52) - 1023; }

}  // namespace

const Format& Format::named(std::string_view name) {
  for (const Format& format : kFormats) {
    if (name == format.name) return format;
  }
  throw std::runtime_error("the reference has no row for dtype " + std::string(name));
}

Bits Format::largest_code() const {
  const Bits reserved =
      kind == kIeee ? Bits{1} << fraction_bits : kind == kFinite || kind == kPowers;
  return sign_bit() - 1 - reserved;
}

bool Format::is_nan(Bits bits) const {
  if (kind == kUnsignedZero) return bits == sign_bit();
  return is_float() && (bits & (sign_bit() - 1)) > largest_code() + (kind == kIeee);
}

double Format::ulp() const { return power_of_two(-fraction_bits); }

double Format::decode(Bits bits) const {
  if (width == 64) return same_bits<double>(bits);
  if (is_nan(bits)) return NAN;
  if (kind == kPowers) return power_of_two(int(bits) - bias);
  const Bits code = bits & (sign_bit() - 1);
  const int field = std::max(static_cast<int>(code >> fraction_bits), 1);
  const auto steps = static_cast<std::int64_t>(code - (Bits(field - 1) << fraction_bits));
  const double magnitude =
      code > largest_code() ? HUGE_VAL : steps * power_of_two(field - bias - fraction_bits);
  return same_bits<double>(same_bits<Bits>(magnitude) | Bits(code != bits) << 63);
}

Bits Format::encode(double value) const {
  if (width == 64) return same_bits<Bits>(value);
  if (kind == kPowers && value >= 0) {
    const double size = std::clamp(value, smallest_normal(), largest());
    return exponent_of(size) + bias + (size >= 1.5 * power_of_two(exponent_of(size)));
  }
  if (kind == kPowers) return largest_code() + 1;
  if (std::isnan(value) && kind == kNumbersOnly) return 0;
  if (std::isnan(value)) return kind == kUnsignedZero ? sign_bit() : sign_bit() - 1;
  constexpr double kPastEveryFormat = 0x1p200, kDropsFractions = 0x1p52;
  const double magnitude = std::min(std::fabs(value), kPastEveryFormat);
  const int field = std::max(exponent_of(magnitude) + bias, 1);
  const double steps = magnitude * power_of_two(fraction_bits + bias - field);
  // Rounding up from a binade's last step carries into the exponent field, as it should.
  Bits code = (Bits(field - 1) << fraction_bits) +
              static_cast<std::int64_t>(steps + kDropsFractions - kDropsFractions);
  if (code > largest_code()) {
    code = largest_code() + (kind == kIeee && (width > 8 || std::isinf(value)));
  }
  if (code == 0 && kind == kUnsignedZero) return 0;
  return code | sign_bit() * std::signbit(value);
}

std::int64_t Format::saturate(double value) const {
  if (kind == kTruth) return value != 0;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(lowest())) return lowest();
  if (value >= static_cast<double>(highest())) return highest();
  return std::llrint(value);
}

std::string Format::print(std::int64_t ordinal) const {
  if (!is_float()) return tools::format("%" PRId64, ordinal);
  const Bits bits = ordinal < 0 ? sign_bit() | Bits(-1 - ordinal) : Bits(ordinal);
  if (is_nan(bits)) return tools::format("NaN (0x%" PRIx64 ")", bits);
  return tools::format("%.*g", width == 64 ? 17 : 9, decode(bits));
}

}  // namespace tilewright::verifier
