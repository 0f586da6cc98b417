// Decodes an arithmetic instruction: finds its row, and binds its operands and modifiers to it.
#include "emulator/operation.hpp"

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

const Table& table() {
  static const Table rows;
  return rows;
}

const Opcode* find_row(std::string name, const Gpu& gpu) {
  for (const auto& [from, to] : kSpellings) replace(name, from, to);
  if (gpu.fnuz && !replace(name, "fp8", "fp8fnuz")) replace(name, "bf8", "bf8fnuz");
  if (starts(name, "s_cmp_") || holds(name, "_f32") || holds(name, "_f16")) name[0] = 'v';
  return table().find(name);
}

// A constant's bits depend on the type that it is read as.
void settle_constant(Field& source) {
  const Type type = source.widens ? kType<f16> : source.type;
  const f64 real = from_bits<f64>(source.value);
  if (source.is_real && type.bits < 64) {
    source.value = type.kind == Type::kBfloat                     ? bits_of(bf16(real))
                   : type.kind == Type::kFloat && type.bits == 16 ? bits_of(f16(real))
                                                                  : bits_of(f32(real));
  } else if (source.is_literal && type.bits == 64 && source.value >> 32 == 0) {
    if (type.kind == Type::kFloat) source.value <<= 32;
    if (type.kind == Type::kSigned) source.value = i32(source.value);
  }
}

Operand exec_of(const Gpu& gpu) { return {Operand::kScalar, kExec, gpu.wave_size() / 32}; }

Operation bind_row(const std::string& name, const std::vector<Operand>& operands,
                   Statement& statement) {
  const Gpu& gpu = statement.gpu;
  const bool clamps = statement.take("clamp").has_value();
  Operation operation;
  const Opcode* row = find_row(name, gpu);
  if (!row) throw Unknown{"the opcode"};
  if (clamps && row->result.kind == Type::kFloat) {
    operation.clamp = table().find("clamp_f" + std::to_string(row->result.bits));
  } else if (clamps && !(row = find_row(name + " clamp", gpu))) {
    throw Unknown{"the modifier clamp"};
  }
  operation.opcode = row;
  operation.is_scalar = starts(name, "s_") || starts(name, "v_s_");

  std::size_t next = 0;
  const auto destination = [&] {
    if (next == operands.size()) throw Unknown{"this number of operands"};
    const Operand& operand = operands[next++];
    return operand.kind == Operand::kConstant ? Operand(Operand::kScalar, kNull) : operand;
  };
  if (row->result.bits) operation.target = {destination(), row->result};
  if (row->sets_flag && !operation.is_scalar) operation.flag_register = destination().index;
  for (int place = 0; place < row->arity; ++place) {
    const Type type = row->arguments[place];
    Operand operand = operation.target;
    if (type.kind == Type::kLane) {
      operand = {Operand::kVector, kLaneNumbers};
    } else if (type.kind == Type::kTruths) {
      operand = Operand(std::to_string(statement.number("bitop3", row->truths)));
    } else if (next < operands.size()) {
      operand = operands[next++];
    } else if (type.kind == Type::kFlag) {
      operand = operation.is_scalar ? Operand(Operand::kScalar, kScc)
                                    : Operand(Operand::kScalar, kVcc, 2);
    }
    operation.sources[place] = {operand, type};
  }
  if (next != operands.size()) throw Unknown{"this number of operands"};

  // On CDNA the older 16-bit opcodes clear the rest of their register.
  const bool is_older =
      (row->arity < 3 && !holds(name, "8") && name != "v_add_i16" && name != "v_sub_i16") ||
      holds(name, "legacy");
  operation.target.bits = row->result.bits;
  operation.target.keeps_rest = gpu.generation > 9 || !is_older;
  return operation;
}

// SDWA picks a byte or a half of each operand.
void take_sdwa(Statement& statement, Operation& operation) {
  const auto pick = [&](const char* modifier, Field& field) {
    const std::optional<std::string> part = statement.take(modifier);
    if (!part) return;
    field.bits = starts(*part, "BYTE") ? 8 : starts(*part, "WORD") ? 16 : 32;
    field.shift = field.bits < 32 ? field.bits * (part->back() - '0') : 0;
  };
  pick("src0_sel", operation.sources[0]);
  pick("src1_sel", operation.sources[1]);
  pick("dst_sel", operation.target);
  if (const auto rest = statement.take("dst_unused")) {
    if (rest == "UNUSED_SEXT") throw Unknown{"the modifier dst_unused:UNUSED_SEXT"};
    operation.target.keeps_rest = rest == "UNUSED_PRESERVE";
  }
}

// op_sel has a bit for each source and then the destination, which picks a half. A byte takes two.
void take_op_sel(Statement& statement, Operation& operation) {
  if (const int byte = statement.number("byte_sel")) operation.sources[0].shift = 8 * byte;
  const std::vector<int> picks = statement.list("op_sel");
  for (std::size_t place = 0; place < picks.size(); ++place) {
    if (!picks[place]) continue;
    if (operation.target.type.bits == 8 && place >= 2) {
      operation.target.shift += 8 << (place - 2);
    } else if (operation.sources[0].type.bits == 8 && place < 2 && statement.gpu.generation == 9) {
      operation.sources[0].shift += 8 << place;
    } else {
      Field& field = place + 1 == picks.size() ? operation.target : operation.sources[place];
      if (field.type.bits != 16) throw Unknown{"the modifier op_sel"};
      field.shift = 16;
    }
  }
}

std::vector<int> take_bits(Statement& statement, const char* modifier, int absent) {
  std::vector<int> bits = statement.list(modifier);
  bits.resize(kMostArguments, absent);
  return bits;
}

// Each source of a mixed instruction is an f32, or either half of its register.
void take_mix(Statement& statement, Operation& operation) {
  const auto high = take_bits(statement, "op_sel", 0),
             narrow = take_bits(statement, "op_sel_hi", 0);
  for (int place = 0; place < 3; ++place) {
    operation.sources[place].widens = narrow[place];
    operation.sources[place].shift = narrow[place] && high[place] ? 16 : 0;
  }
  if (holds(statement.opcode, "mixhi")) operation.target.shift = 16;
}

Operation single(Statement& statement) {
  std::string name = statement.opcode;
  std::vector<Operand> operands = statement.operands;
  if (statement.gpu.generation > 9 && replace(name, "v_cmpx", "v_cmp")) {
    operands.insert(operands.begin(), exec_of(statement.gpu));
  }
  Operation operation = bind_row(name, operands, statement);
  if (holds(name, "_mix")) take_mix(statement, operation);
  take_op_sel(statement, operation);
  take_sdwa(statement, operation);
  operation.dpp = take_dpp(statement);
  for (Field& source : operation.sources) settle_constant(source);
  return operation;
}

// Makes the field the low or the high one of the two values that its operand holds.
void narrow_to(Field& field, bool high) {
  if (field.type.bits == 16) {
    field.shift = 16 * high, field.keeps_rest = true;
  } else if (field.kind == Operand::kConstant) {
    field.value >>= 32 * high;
  } else {
    field.index += high, field.words = 1;
  }
}

std::vector<Operation> packed(Statement& statement) {
  std::string name = statement.opcode;
  replace(name, "v_pk_", "v_");
  const bool moves = name == "v_mov_b32";  // each half of the result has its own source
  std::vector<Operation> halves;
  for (const bool high : {false, true}) {
    const std::vector<Operand>& o = statement.operands;
    Statement copy = statement;  // both halves see `clamp`
    Operation half =
        bind_row(name, moves ? std::vector{o[0], o[1 + high]} : o, high ? statement : copy);
    std::vector<int> picks =
        take_bits(high ? statement : copy, high && !moves ? "op_sel_hi" : "op_sel", high && !moves);
    const std::vector<int> negated = take_bits(statement, high ? "neg_hi" : "neg_lo", 0);
    if (moves) picks[0] = picks[high];
    for (int place = 0; place < half.opcode->arity; ++place) {
      settle_constant(half.sources[place]);
      narrow_to(half.sources[place], picks[place]);
      half.sources[place].negate = negated[place];
    }
    narrow_to(half.target, high);
    halves.push_back(half);
  }
  statement.take("op_sel");
  return halves;
}

// Two statements that happen at once say what these do.
std::vector<Operation> both(Statement statement, const std::string& first,
                            std::vector<Operand> first_operands, const std::string& second,
                            std::vector<Operand> second_operands) {
  statement.opcode = first, statement.operands = first_operands;
  const Operation one = single(statement);
  statement.opcode = second, statement.operands = second_operands;
  return {one, single(statement)};
}

std::vector<Operation> operations_of(Statement& statement, Statement* partner) {
  std::string name = statement.opcode;
  const std::string width = name.substr(name.size() - 3);
  const std::vector<Operand>& o = statement.operands;
  const Operand exec = exec_of(statement.gpu);
  if (partner) return {single(statement), single(*partner)};
  if (starts(name, "v_pk_")) return packed(statement);
  if (starts(name, "v_swap_"))
    return both(statement, "v_mov_" + width, o, "v_mov_" + width, {o[1], o[0]});
  if (replace(name, "_saveexec"))
    return both(statement, "s_mov_" + width, {o[0], exec}, name, {exec, o[1], exec});
  if (replace(name, "_wrexec"))
    return both(statement, name, {o[0], o[1], exec}, name, {exec, o[1], exec});
  return {single(statement)};
}

}  // namespace

Action decode_arithmetic(Statement& statement, Statement* partner) {
  return [operations = operations_of(statement, partner)](Wave& wave) {
    Results results[2];
    u64 lanes[2];
    for (std::size_t i = 0; i < operations.size(); ++i)
      lanes[i] = operations[i].compute(wave, results[i]);
    for (std::size_t i = 0; i < operations.size(); ++i)
      operations[i].commit(wave, results[i], lanes[i]);
  };
}

}  // namespace emulator
