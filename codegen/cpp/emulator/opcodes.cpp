// Gathers the rows of the table, and finds each under any generation's name for it.
#include "emulator/opcodes.hpp"

#include "emulator/statement.hpp"

namespace emulator {
namespace {

// Other spellings of the table's names, replaced in this order.
constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
    {"v_dual_", "v_"},
    {"v_s_", "s_"},
    {"_nc_", "_"},
    {"v_add_co_ci", "v_addc_co"},
    {"v_sub_co_ci", "v_subb_co"},
    {"v_subrev_co_ci", "v_subbrev_co"},
    {"v_mad_co_", "v_mad_"},
    {"s_add_co_ci", "s_addc"},
    {"s_sub_co_ci", "s_subb"},
    {"s_add_co", "s_add"},
    {"s_sub_co", "s_sub"},
    {"s_addk_co", "s_addk"},
    {"_not0", "n1"},
    {"_not1", "n2"},
    {"s_ctz_", "s_ff1_"},
    {"s_clz_i32_u", "s_flbit_i32_b"},
    {"s_cls_", "s_flbit_"},
    {"v_ctz_i32", "v_ffbl"},
    {"v_clz_i32", "v_ffbh"},
    {"v_cls_", "v_ffbh_"},
    {"_pk_rtz", "_pkrtz"},
    {"cvt_floor", "cvt_flr"},
    {"cvt_nearest", "cvt_rpi"},
    {"dot2acc", "dot2c"},
    {"legacy_u16", "u16"},
    {"legacy_i16", "i16"},
    {"legacy_f16", "f16"},
    {"accvgpr_read", "mov"},
    {"accvgpr_write", "mov"},
    {"accvgpr_mov", "mov"},
};

Table whole_table() {
  Table table;
  add_scalar_opcodes(table);
  add_integer_opcodes(table);
  add_float_opcodes(table);
  add_conversions(table);
  return table;
}

}  // namespace

Opcode& Table::operator[](std::string_view pattern) {
  std::string name(pattern);
  while (replace(name, "?", suffix_)) continue;
  if (holds(name, "#")) replace(name, "#", suffix_.substr(1));
  return rows[name];
}

void Table::add(void (*family)(Table&), const char* suffix) {
  suffix_ = suffix;
  family(*this);
}

const Opcode* find_opcode(std::string name, const Gpu& gpu) {
  static const Table table = whole_table();
  for (const auto& [from, to] : kSpellings) replace(name, from, to);
  if (gpu.fnuz && !replace(name, "fp8", "fp8fnuz")) replace(name, "bf8", "bf8fnuz");
  if (starts(name, "s_cmp_") || holds(name, "_f32") || holds(name, "_f16")) name[0] = 'v';
  const auto found = table.rows.find(name);
  return found == table.rows.end() ? nullptr : &found->second;
}

}  // namespace emulator
