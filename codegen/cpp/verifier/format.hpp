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
    kTruth,
    kIeee,
    kFinite,        // no infinity; NaN has every bit but the sign set
    kUnsignedZero,  // no infinity; NaN stands where -0 would
    kNumbersOnly,   // no infinity and no NaN
    kPowers,        // of two: no sign, no zero and no infinity; NaN has every bit set
  };

  const char* name;
  Kind kind;
  int width;  // in bits
  int fraction_bits;
  int bias;

  static const Format& named(std::string_view name);

  bool is_float() const { return kind >= kIeee; }
  // That of kPowers lies just outside it.
  Bits sign_bit() const { return Bits{1} << (width - (kind != kPowers)); }
  // Offsets count bytes, or for a 4-bit format half bytes.
  int step() const { return (width + 7) / 8; }
  std::int64_t offset_of(std::int64_t byte) const { return width < 8 ? 2 * byte : byte; }

  // Floats.
  double decode(Bits bits) const;
  Bits encode(double value) const;  // to nearest, ties to even; 8 bits or fewer saturate
  double round(double value) const {
    return width == 64 ? value : width == 32 ? static_cast<float>(value) : decode(encode(value));
  }
  bool is_nan(Bits bits) const;
  double largest() const { return decode(largest_code()); }
  double smallest_normal() const { return decode(Bits{kind != kPowers} << fraction_bits); }
  double ulp() const;  // the gap above 1, which no gap exceeds relatively

  // Integers.
  std::int64_t lowest() const { return kind == kSigned ? -highest() - 1 : 0; }
  std::int64_t highest() const {
    return kind == kTruth ? 1 : kind == kUnsigned ? 2 * sign_bit() - 1 : sign_bit() - 1;
  }
  std::int64_t wrap(Bits bits) const {
    const int spare = 64 - width;
    bits <<= spare;
    return kind == kSigned ? static_cast<std::int64_t>(bits) >> spare : bits >> spare;
  }
  std::int64_t saturate(double value) const;  // to nearest, ties to even; NaN gives 0

  // Both: a number for each bit pattern, in the order of their values. An integer's is its value.
  std::int64_t ordinal(Bits bits) const {
    if (!is_float()) return wrap(bits);
    const auto magnitude = static_cast<std::int64_t>(bits & (sign_bit() - 1));
    return bits & sign_bit() ? -1 - magnitude : magnitude;
  }
  std::string print(std::int64_t ordinal) const;

  Bits load(const unsigned char* memory, std::int64_t offset) const {
    if (width == 4) return memory[offset / 2] >> offset % 2 * 4 & 15;
    const unsigned char* place = memory + offset;
    return width == 8    ? *place
           : width == 16 ? load_as<std::uint16_t>(place)
           : width == 32 ? load_as<std::uint32_t>(place)
                         : load_as<std::uint64_t>(place);
  }
  void store(unsigned char* memory, std::int64_t offset, Bits bits) const {
    if (width == 4) {
      const int shift = offset % 2 * 4;
      memory[offset / 2] = (memory[offset / 2] & 0xf0 >> shift) | (bits & 15) << shift;
      return;
    }
    unsigned char* place = memory + offset;
    width == 8    ? store_as<std::uint8_t>(place, bits)
    : width == 16 ? store_as<std::uint16_t>(place, bits)
    : width == 32 ? store_as<std::uint32_t>(place, bits)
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
