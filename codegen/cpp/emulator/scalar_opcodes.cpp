// The scalar unit's integer opcodes. Its comparisons and floats are the vector unit's, on one lane.
#include "emulator/bits.hpp"

namespace emulator {
namespace {

template <class T>
Flagged<T> tested(T value) {
  return {value, value != 0};
}

Flagged<i32> with_overflow(i64 exact) { return {i32(exact), exact != i32(exact)}; }

// clang-format off
template <class T>
void scalar_bits(Table& t) {
  using Signed = std::make_signed_t<T>;
  t["s_mov_b#"]       = [](T a) { return a; };
  t["s_cmov_b#"]      = [](T a, T old, bool scc) { return scc ? a : old; };
  t["s_cselect_b#"]   = [](T a, T b, bool scc) { return scc ? a : b; };
  t["s_not_b#"]       = [](T a) { return tested(~a); };
  t["s_and_b#"]       = [](T a, T b) { return tested(a & b); };
  t["s_or_b#"]        = [](T a, T b) { return tested(a | b); };
  t["s_xor_b#"]       = [](T a, T b) { return tested(a ^ b); };
  t["s_nand_b#"]      = [](T a, T b) { return tested(~(a & b)); };
  t["s_nor_b#"]       = [](T a, T b) { return tested(~(a | b)); };
  t["s_xnor_b#"]      = [](T a, T b) { return tested(~(a ^ b)); };
  t["s_andn1_b#"]     = [](T a, T b) { return tested(~a & b); };
  t["s_andn2_b#"]     = [](T a, T b) { return tested(a & ~b); };
  t["s_orn1_b#"]      = [](T a, T b) { return tested(~a | b); };
  t["s_orn2_b#"]      = [](T a, T b) { return tested(a | ~b); };
  t["s_lshl_b#"]      = [](T a, u32 n) { return tested(a << n % kBits<T>); };
  t["s_lshr_b#"]      = [](T a, u32 n) { return tested(a >> n % kBits<T>); };
  t["s_ashr_i#"]      = [](Signed a, u32 n) { return tested(a >> n % kBits<T>); };
  t["s_bfe_u#"]       = [](T a, u32 b) { return tested(field(a, b, b >> 16 & 127)); };
  t["s_bfe_i#"]       = [](Signed a, u32 b) { return tested(field(a, b, b >> 16 & 127)); };
  t["s_bfm_b#"]       = [](u32 width, u32 n) -> T { return ones(width % kBits<T>) << n % kBits<T>; };
  t["s_brev_b#"]      = [](T a) { return reversed(a); };
  t["s_bitset0_b#"]   = [](u32 n, T old) { return old & ~(T{1} << n % kBits<T>); };
  t["s_bitset1_b#"]   = [](u32 n, T old) { return old | T{1} << n % kBits<T>; };
  t["s_bitcmp0_b#"]   = [](T a, u32 n) { return (a >> n % kBits<T> & 1) == 0; };
  t["s_bitcmp1_b#"]   = [](T a, u32 n) { return (a >> n % kBits<T> & 1) == 1; };
  t["s_bcnt0_i32_b#"] = [](T a) { return tested(__builtin_popcountll(~a)); };
  t["s_bcnt1_i32_b#"] = [](T a) { return tested(__builtin_popcountll(a)); };
  t["s_ff0_i32_b#"]   = [](T a) { return first_one(~a); };
  t["s_ff1_i32_b#"]   = [](T a) { return first_one(a); };
  t["s_flbit_i32_b#"] = [](T a) { return leading_zeros(a); };
}

template <class T, class Immediate>
void scalar_words(Table& t) {
  t["s_min_?"]    = [](T a, T b) { return Flagged<T>{std::min(a, b), a < b}; };
  t["s_max_?"]    = [](T a, T b) { return Flagged<T>{std::max(a, b), a >= b}; };
  t["s_mul_hi_?"] = [](T a, T b) -> T { return i64(a) * b >> 32; };
  add_comparisons<T, Immediate>(t, "s_cmpk_");
}

}  // namespace

void add_scalar_opcodes(Table& t) {
  t.add(scalar_bits<u32>, "b32");
  t.add(scalar_bits<u64>, "b64");
  t.add(scalar_words<u32, u16>, "u32");
  t.add(scalar_words<i32, i16>, "i32");
  t["s_add_u32"]         = [](u32 a, u32 b) { return with_carry(u64(a) + b); };
  t["s_sub_u32"]         = [](u32 a, u32 b) { return with_carry(u64(a) - b); };
  t["s_addc_u32"]        = [](u32 a, u32 b, bool scc) { return with_carry(u64(a) + b + scc); };
  t["s_subb_u32"]        = [](u32 a, u32 b, bool scc) { return with_carry(u64(a) - b - scc); };
  t["s_lshl1_add_u32"]   = [](u32 a, u32 b) { return with_carry((u64(a) << 1) + b); };
  t["s_lshl2_add_u32"]   = [](u32 a, u32 b) { return with_carry((u64(a) << 2) + b); };
  t["s_lshl3_add_u32"]   = [](u32 a, u32 b) { return with_carry((u64(a) << 3) + b); };
  t["s_lshl4_add_u32"]   = [](u32 a, u32 b) { return with_carry((u64(a) << 4) + b); };
  t["s_add_i32"]         = [](i32 a, i32 b) { return with_overflow(i64(a) + b); };
  t["s_sub_i32"]         = [](i32 a, i32 b) { return with_overflow(i64(a) - b); };
  t["s_mul_i32"]         = [](i32 a, i32 b) { return a * b; };
  t["s_abs_i32"]         = [](i32 a) { return tested(a < 0 ? -a : a); };
  t["s_absdiff_i32"]     = [](i32 a, i32 b) { return tested(a - b < 0 ? b - a : a - b); };
  t["s_add_u64"]         = [](u64 a, u64 b) { return a + b; };
  t["s_sub_u64"]         = [](u64 a, u64 b) { return a - b; };
  t["s_mul_u64"]         = [](u64 a, u64 b) { return a * b; };
  t["s_getreg_b32"]      = [](u32 field) { return field; };
  t["s_movk_i32"]        = [](i16 k) -> i32 { return k; };
  t["s_cmovk_i32"]       = [](i16 k, i32 old, bool scc) -> i32 { return scc ? k : old; };
  t["s_addk_i32"]        = [](i16 k, i32 old) { return with_overflow(i64(old) + k); };
  t["s_mulk_i32"]        = [](i16 k, i32 old) { return old * k; };
  t["s_sext_i32_i8"]     = [](i8 a) -> i32 { return a; };
  t["s_sext_i32_i16"]    = [](i16 a) -> i32 { return a; };
  t["s_flbit_i32"]       = [](i32 a) { return leading_signs(a); };
  t["s_flbit_i32_i64"]   = [](i64 a) { return leading_signs(a); };
  t["s_pack_ll_b32_b16"] = [](u32 a, u32 b) { return pack<u16>(a, b); };
  t["s_pack_lh_b32_b16"] = [](u32 a, u32 b) { return pack<u16>(a, b >> 16); };
  t["s_pack_hl_b32_b16"] = [](u32 a, u32 b) { return pack<u16>(a >> 16, b); };
  t["s_pack_hh_b32_b16"] = [](u32 a, u32 b) { return pack<u16>(a >> 16, b >> 16); };
}
// clang-format on

}  // namespace emulator
