// The opcodes that convert between types.
#include "emulator/floats.hpp"

namespace emulator {
namespace {

u64 pack_wide(f32 low, f32 high) { return bits_of(low) | bits_of(high) << 32; }

f16 toward_zero(f32 value) {
  const f16 nearest = value;
  return std::abs(+nearest) > std::abs(value) ? from_bits<f16>(nearest.code - 1) : nearest;
}

// Of a scale, only the exponent counts. The greatest stands for NaN.
f64 power_of(f32 scale) {
  return exponent_of(scale) == kTopExponent<f32> ? NAN : std::ldexp(1.0, exponent_of(scale) - 127);
}

// Two narrow floats side by side.
template <const Format& kFormat>
struct Pair {
  using Codes = std::conditional_t<kFormat.bits == 8, u16, u8>;
  Codes codes;

  static Codes encode(f64 low, f64 high, f32 scale = 1) {
    return kFormat.encode(low / power_of(scale)) | kFormat.encode(high / power_of(scale))
                                                       << kFormat.bits;
  }
  f64 at(int index, f32 scale = 1) const {
    return kFormat.decode(codes >> index * kFormat.bits & ones(kFormat.bits)) * power_of(scale);
  }
};

// clang-format off
template <const Format& kFormat>
void eight_bits(Table& t) {
  using P = Pair<kFormat>;
  t["v_cvt_f32_?"]    = [](u8 a) { return kFormat.decode(a); };
  t["v_cvt_pk_f32_?"] = [](u16 a) { return pack_wide(kFormat.decode(a & 255), kFormat.decode(a >> 8)); };
  t["v_cvt_pk_?_f32"] = [](f32 a, f32 b) { return P::encode(a, b); };
}

template <const Format& kFormat>
void scaled(Table& t) {
  using P = Pair<kFormat>;
  using Codes = typename P::Codes;
  t["v_cvt_scalef32_pk_?_f32"]  = [](f32 a, f32 b, f32 s) { return P::encode(a, b, s); };
  t["v_cvt_scalef32_pk_?_f16"]  = [](u32 a, f32 s) { return P::encode(part<f16>(a, 0), part<f16>(a, 1), s); };
  t["v_cvt_scalef32_pk_?_bf16"] = [](u32 a, f32 s) { return P::encode(part<bf16>(a, 0), part<bf16>(a, 1), s); };
  t["v_cvt_scalef32_pk_f32_?"]  = [](Codes a, f32 s) { return pack_wide(P{a}.at(0, s), P{a}.at(1, s)); };
  t["v_cvt_scalef32_pk_f16_?"]  = [](Codes a, f32 s) { return pack<f16>(P{a}.at(0, s), P{a}.at(1, s)); };
  t["v_cvt_scalef32_pk_bf16_?"] = [](Codes a, f32 s) { return pack<bf16>(P{a}.at(0, s), P{a}.at(1, s)); };
}

template <class Word, class Short, class Byte>
void integer_conversions(Table& t) {
  t["v_cvt_f32_?32"]    = [](Word a) -> f32 { return a; };
  t["v_cvt_f64_?32"]    = [](Word a) -> f64 { return a; };
  t["v_cvt_f16_?16"]    = [](Short a) -> f16 { return a; };
  t["v_cvt_?32_f32"]    = [](f32 a) { return saturate<Word>(a); };
  t["v_cvt_?32_f64"]    = [](f64 a) { return saturate<Word>(a); };
  t["v_cvt_?16_f16"]    = [](f16 a) { return saturate<Short>(+a); };
  t["v_cvt_?32_?16"]    = [](Short a) -> Word { return a; };
  t["v_cvt_pk_?16_?32"] = [](Word a, Word b) { return pack(saturate<Short>(a), saturate<Short>(b)); };
  t["v_cvt_pk_?16_f32"] = [](f32 a, f32 b) { return pack(saturate<Short>(a), saturate<Short>(b)); };
  t["v_ashr_pk_?8_i32"] = [](i32 a, i32 b, u32 n) -> u16 { return pack(saturate<Byte>(a >> n % 32), saturate<Byte>(b >> n % 32)); };
}

}  // namespace

void add_conversions(Table& t) {
  t.add(eight_bits<kFp8>, "fp8");
  t.add(eight_bits<kBf8>, "bf8");
  t.add(eight_bits<kFp8Fnuz>, "fp8fnuz");
  t.add(eight_bits<kBf8Fnuz>, "bf8fnuz");
  t.add(scaled<kFp8>, "fp8");
  t.add(scaled<kBf8>, "bf8");
  t.add(scaled<kFp4>, "fp4");
  t.add(integer_conversions<u32, u16, u8>, "u");
  t.add(integer_conversions<i32, i16, i8>, "i");
  t["v_cvt_f32_f64"]       = [](f64 a) -> f32 { return a; };
  t["v_cvt_f64_f32"]       = [](f32 a) -> f64 { return a; };
  t["v_cvt_f16_f32"]       = [](f32 a) -> f16 { return a; };
  t["v_cvt_f32_f16"]       = [](f16 a) -> f32 { return a; };
  t["v_cvt_hi_f32_f16"]    = [](u32 a) -> f32 { return part<f16>(a, 1); };
  t["v_cvt_f32_bf16"]      = [](bf16 a) { return from_bits<f32>(u32(a.code) << 16); };
  t["v_cvt_pk_f16_f32"]    = [](f32 a, f32 b) { return pack<f16>(a, b); };
  t["v_cvt_pk_bf16_f32"]   = [](f32 a, f32 b) { return pack<bf16>(a, b); };
  t["v_cvt_pkrtz_f16_f32"] = [](f32 a, f32 b) { return pack(toward_zero(a), toward_zero(b)); };
  t["v_cvt_flr_i32_f32"]   = [](f32 a) { return saturate<i32>(std::floor(a)); };
  t["v_cvt_rpi_i32_f32"]   = [](f32 a) { return saturate<i32>(std::floor(a + 0.5)); };
  t["v_cvt_f32_ubyte0"]    = [](u32 a) -> f32 { return part<u8>(a, 0); };
  t["v_cvt_f32_ubyte1"]    = [](u32 a) -> f32 { return part<u8>(a, 1); };
  t["v_cvt_f32_ubyte2"]    = [](u32 a) -> f32 { return part<u8>(a, 2); };
  t["v_cvt_f32_ubyte3"]    = [](u32 a) -> f32 { return part<u8>(a, 3); };
  t["v_sat_pk_u8_i16"]     = [](u32 a) -> u16 { return pack(saturate<u8>(part<i16>(a, 0)), saturate<u8>(part<i16>(a, 1))); };
}
// clang-format on

}  // namespace emulator
