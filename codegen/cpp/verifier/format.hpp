// The element types as the reference sees them: bit fields, and arithmetic on doubles.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace tilewright::verifier {

using Bits = std::uint64_t;

struct Format {
  enum Kind {
    kSigned,
    kUnsigned,
    kIeee,
    kFinite,        // no infinity; NaN has every bit but the sign set
    kUnsignedZero,  // no infinity; NaN stands where -0 would
  };

  const char* name;
  Kind kind;
  int size;
  int fraction_bits;
  int bias;

  static const Format& named(std::string_view name);

  bool is_float() const { return kind >= kIeee; }
  Bits sign_bit() const { return Bits{1} << (8 * size - 1); }

  // Floats.
  double decode(Bits bits) const;
  Bits encode(double value) const;  // to nearest, ties to even; the 8-bit formats saturate
  double round(double value) const {
    return size == 8 ? value : size == 4 ? static_cast<float>(value) : decode(encode(value));
  }
  bool is_nan(Bits bits) const;
  double largest() const { return decode(largest_code()); }
  double smallest_normal() const { return decode(Bits{1} << fraction_bits); }
  double ulp() const;  // the gap above 1, which no gap exceeds relatively

  // Integers.
  std::int64_t lowest() const { return kind == kUnsigned ? 0 : -highest() - 1; }
  std::int64_t highest() const { return kind == kUnsigned ? 2 * sign_bit() - 1 : sign_bit() - 1; }
  std::int64_t wrap(Bits bits) const {
    const int spare = 64 - 8 * size;
    bits <<= spare;
    return kind == kUnsigned ? bits >> spare : static_cast<std::int64_t>(bits) >> spare;
  }
  std::int64_t saturate(double value) const;  // to nearest, ties to even; NaN gives 0

  // Both: a number for each bit pattern, in the order of their values. An integer's is its value.
  std::int64_t ordinal(Bits bits) const {
    if (!is_float()) return wrap(bits);
    const auto magnitude = static_cast<std::int64_t>(bits & (sign_bit() - 1));
    return bits & sign_bit() ? -1 - magnitude : magnitude;
  }
  std::string print(std::int64_t ordinal) const;

  Bits load(const unsigned char* place) const {
    return size == 1   ? *place
           : size == 2 ? load_as<std::uint16_t>(place)
           : size == 4 ? load_as<std::uint32_t>(place)
                       : load_as<std::uint64_t>(place);
  }
  void store(unsigned char* place, Bits bits) const {
    size == 1   ? store_as<std::uint8_t>(place, bits)
    : size == 2 ? store_as<std::uint16_t>(place, bits)
    : size == 4 ? store_as<std::uint32_t>(place, bits)
                : store_as<std::uint64_t>(place, bits);
  }

 private:
  Bits largest_code() const;

  template <class Word>
  static Bits load_as(const unsigned char* place) {
    Word word;
    std::memcpy(&word, place, sizeof word);
    return word;
  }
  template <class Word>
  static void store_as(unsigned char* place, Bits bits) {
    const auto word = static_cast<Word>(bits);
    std::memcpy(place, &word, sizeof word);
  }
};

}  // namespace tilewright::verifier
