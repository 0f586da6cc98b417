// The vector unit's opcodes on integers and bits.
#include "emulator/bits.hpp"

namespace emulator {
namespace {

// The low 24 bits, extended as T is.
template <class T>
i64 low24(T value) {
  return field(value, 0, 24);
}

u32 permute_bytes(u64 bytes, u32 selectors) {
  const auto pick = [&](u8 selector) -> u32 {
    if (selector < 8) return part<u8>(bytes, selector);
    if (selector < 12) return part<i16>(bytes, selector - 8) < 0 ? 0xff : 0;
    return selector == 12 ? 0 : 0xff;
  };
  return pick(selectors) | pick(selectors >> 8) << 8 | pick(selectors >> 16) << 16 |
         pick(selectors >> 24) << 24;
}

u32 look_up_bits(u32 a, u32 b, u32 c, u32 truths) {
  const auto choose = [](u32 by, u32 set, u32 clear) { return (by & set) | (~by & clear); };
  const auto by_c = [&](int row) {
    return choose(c, -(truths >> (row + 1) & 1), -(truths >> row & 1));
  };
  return choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)));
}

template <class Part>
u32 dot(u32 a, u32 b, u32 sum) {
  for (int i = 0; i < 32 / kBits<Part>; ++i) sum += part<Part>(a, i) * part<Part>(b, i);
  return sum;
}

// clang-format off
template <class T>
void integers(Table& t) {
  using std::max, std::min;
  t["v_add_?"]          = [](T a, T b) -> T { return a + b; };
  t["v_sub_?"]          = [](T a, T b) -> T { return a - b; };
  t["v_subrev_?"]       = [](T a, T b) -> T { return b - a; };
  t["v_add_? clamp"]    = [](T a, T b) { return saturate<T>(i64(a) + b); };
  t["v_sub_? clamp"]    = [](T a, T b) { return saturate<T>(i64(a) - b); };
  t["v_subrev_? clamp"] = [](T a, T b) { return saturate<T>(i64(b) - a); };
  t["v_mul_lo_?"]       = [](T a, T b) -> T { return a * b; };
  t["v_mad_?"]          = [](T a, T b, T c) -> T { return a * b + c; };
  t["v_min_?"]          = [](T a, T b) { return min(a, b); };
  t["v_max_?"]          = [](T a, T b) { return max(a, b); };
  t["v_min3_?"]         = [](T a, T b, T c) { return min(min(a, b), c); };
  t["v_max3_?"]         = [](T a, T b, T c) { return max(max(a, b), c); };
  t["v_minmax_?"]       = [](T a, T b, T c) { return max(min(a, b), c); };
  t["v_maxmin_?"]       = [](T a, T b, T c) { return min(max(a, b), c); };
  t["v_med3_?"]         = [](T a, T b, T c) { return max(min(a, b), min(max(a, b), c)); };
  add_comparisons<T>(t, "v_cmp_");
}

template <class T>
void vector_bits(Table& t) {
  t["v_mov_b#"]     = [](T a) { return a; };
  t["v_cndmask_b#"] = [](T a, T b, bool second) { return second ? b : a; };
  t["v_not_b#"]     = [](T a) -> T { return ~a; };
  t["v_and_b#"]     = [](T a, T b) -> T { return a & b; };
  t["v_or_b#"]      = [](T a, T b) -> T { return a | b; };
  t["v_xor_b#"]     = [](T a, T b) -> T { return a ^ b; };
  t["v_bitop3_b#"]  = [](T a, T b, T c, Truths truths) -> T { return look_up_bits(a, b, c, truths); };
}

template <class T, class Count>
void shifts(Table& t) {
  t["v_lshlrev_b#"] = [](Count n, T a) -> T { return a << n % kBits<T>; };
  t["v_lshrrev_b#"] = [](Count n, T a) -> T { return a >> n % kBits<T>; };
  t["v_ashrrev_i#"] = [](Count n, std::make_signed_t<T> a) -> T { return a >> n % kBits<T>; };
}

}  // namespace

void add_integer_opcodes(Table& t) {
  t.add(integers<u16>, "u16");
  t.add(integers<i16>, "i16");
  t.add(integers<u32>, "u32");
  t.add(integers<i32>, "i32");
  t.add([](Table& t) { add_comparisons<u64>(t, "v_cmp_"); }, "u64");
  t.add([](Table& t) { add_comparisons<i64>(t, "v_cmp_"); }, "i64");
  t.add(vector_bits<u16>, "b16");
  t.add(vector_bits<u32>, "b32");
  t.add(shifts<u16, u16>, "b16");
  t.add(shifts<u32, u32>, "b32");
  t.add(shifts<u64, u32>, "b64");

  t["v_add_co_u32"]     = [](u32 a, u32 b) { return with_carry(u64(a) + b); };
  t["v_sub_co_u32"]     = [](u32 a, u32 b) { return with_carry(u64(a) - b); };
  t["v_subrev_co_u32"]  = [](u32 a, u32 b) { return with_carry(u64(b) - a); };
  t["v_addc_co_u32"]    = [](u32 a, u32 b, bool c) { return with_carry(u64(a) + b + c); };
  t["v_subb_co_u32"]    = [](u32 a, u32 b, bool c) { return with_carry(u64(a) - b - c); };
  t["v_subbrev_co_u32"] = [](u32 a, u32 b, bool c) { return with_carry(u64(b) - a - c); };
  t["v_add3_u32"]       = [](u32 a, u32 b, u32 c) { return a + b + c; };
  t["v_xad_u32"]        = [](u32 a, u32 b, u32 c) { return (a ^ b) + c; };
  t["v_sad_u32"]        = [](u32 a, u32 b, u32 c) { return (a > b ? a - b : b - a) + c; };
  t["v_add_lshl_u32"]   = [](u32 a, u32 b, u32 n) { return (a + b) << n % 32; };
  t["v_lshl_add_u32"]   = [](u32 a, u32 n, u32 c) { return (a << n % 32) + c; };
  t["v_lshl_add_u64"]   = [](u64 a, u32 n, u64 c) { return (a << n % 8) + c; };

  t["v_mul_hi_u32"]     = [](u32 a, u32 b) -> u32 { return u64(a) * b >> 32; };
  t["v_mul_hi_i32"]     = [](i32 a, i32 b) -> i32 { return i64(a) * b >> 32; };
  t["v_mul_u32_u24"]    = [](u32 a, u32 b) -> u32 { return low24(a) * low24(b); };
  t["v_mul_i32_i24"]    = [](i32 a, i32 b) -> i32 { return low24(a) * low24(b); };
  t["v_mul_hi_u32_u24"] = [](u32 a, u32 b) -> u32 { return low24(a) * low24(b) >> 32; };
  t["v_mul_hi_i32_i24"] = [](i32 a, i32 b) -> i32 { return low24(a) * low24(b) >> 32; };
  t["v_mad_u32_u24"]    = [](u32 a, u32 b, u32 c) -> u32 { return low24(a) * low24(b) + c; };
  t["v_mad_i32_i24"]    = [](i32 a, i32 b, i32 c) -> i32 { return low24(a) * low24(b) + c; };
  t["v_mad_u32_u16"]    = [](u16 a, u16 b, u32 c) { return u32(a) * b + c; };
  t["v_mad_i32_i16"]    = [](i16 a, i16 b, i32 c) { return a * b + c; };
  t["v_mad_u64_u32"]    = [](u32 a, u32 b, u64 c) { const u64 d = u64(a) * b + c; return Flagged<u64>{d, d < c}; };
  t["v_mad_i64_i32"]    = [](i32 a, i32 b, i64 c) { const auto d = __int128(a) * b + c; return Flagged<i64>{i64(d), d < 0}; };
  t["v_dot4_i32_i8"]    = t["v_dot4c_i32_i8"] = [](u32 a, u32 b, u32 c) { return dot<i8>(a, b, c); };
  t["v_dot2_i32_i16"]   = t["v_dot2c_i32_i16"] = [](u32 a, u32 b, u32 c) { return dot<i16>(a, b, c); };
  t["v_dot4_u32_u8"]    = [](u32 a, u32 b, u32 c) { return dot<u8>(a, b, c); };
  t["v_dot2_u32_u16"]   = [](u32 a, u32 b, u32 c) { return dot<u16>(a, b, c); };

  t["v_mov_b64"]        = [](u64 a) { return a; };
  t["v_xnor_b32"]       = [](u32 a, u32 b) { return ~(a ^ b); };
  t["v_or3_b32"]        = [](u32 a, u32 b, u32 c) { return a | b | c; };
  t["v_xor3_b32"]       = [](u32 a, u32 b, u32 c) { return a ^ b ^ c; };
  t["v_and_or_b32"]     = [](u32 a, u32 b, u32 c) { return (a & b) | c; };
  t["v_lshl_or_b32"]    = [](u32 a, u32 n, u32 c) { return a << n % 32 | c; };
  t["v_bfi_b32"]        = [](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); };
  t["v_bfe_u32"]        = [](u32 a, u32 start, u32 width) { return field(a, start, width % 32); };
  t["v_bfe_i32"]        = [](i32 a, u32 start, u32 width) { return field(a, start, width % 32); };
  t["v_bfm_b32"]        = [](u32 width, u32 n) -> u32 { return ones(width % 32) << n % 32; };
  t["v_bfrev_b32"]      = [](u32 a) { return reversed(a); };
  t["v_alignbit_b32"]   = [](u32 a, u32 b, u32 n) -> u32 { return (u64(a) << 32 | b) >> n % 32; };
  t["v_alignbyte_b32"]  = [](u32 a, u32 b, u32 n) -> u32 { return (u64(a) << 32 | b) >> n % 4 * 8; };
  t["v_perm_b32"]       = [](u32 a, u32 b, u32 c) { return permute_bytes(u64(a) << 32 | b, c); };
  t["v_ffbh_u32"]       = [](u32 a) { return leading_zeros(a); };
  t["v_ffbh_i32"]       = [](i32 a) { return leading_signs(a); };
  t["v_ffbl_b32"]       = [](u32 a) { return first_one(a); };
  t["v_bcnt_u32_b32"]   = [](u32 a, u32 b) { return __builtin_popcount(a) + b; };
  t["v_mbcnt_lo_u32_b32"] = [](u32 a, u32 b, Lane lane) { return __builtin_popcount(a & ones(lane)) + b; };
  t["v_mbcnt_hi_u32_b32"] = [](u32 a, u32 b, Lane lane) { return __builtin_popcount(a & ones(lane) >> 32) + b; };
}
// clang-format on

}  // namespace emulator
