// Decodes an arithmetic instruction: finds its row, and binds its operands and modifiers to it.
#include "emulator/operation.hpp"

namespace emulator {
namespace {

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

// Whether a 16-bit result leaves the rest of its register alone. CDNA's older opcodes clear it.
bool keeps_rest(const std::string& name, const Opcode& row, const Gpu& gpu) {
  const bool is_newer =
      row.arity > 2 || holds(name, "8") || name == "v_add_i16" || name == "v_sub_i16";
  return gpu.generation > 9 || (is_newer && !holds(name, "legacy"));
}

Operation bind_row(const std::string& name, const std::vector<Operand>& operands, const Gpu& gpu,
                   bool clamps = false) {
  const Opcode* row = find_opcode(name, gpu);
  if (!row) throw Unknown{"the opcode"};
  Operation operation;
  if (clamps && row->result.kind == Type::kFloat) {
    operation.clamp = find_opcode("v_clamp_f" + std::to_string(row->result.bits), gpu);
  } else if (clamps && !(row = find_opcode(name + " clamp", gpu))) {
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
      operand = Operand::constant(row->truths);
    } else if (next < operands.size()) {
      operand = operands[next++];
    } else if (type.kind == Type::kFlag) {
      operand = operation.is_scalar ? Operand(Operand::kScalar, kScc)
                                    : Operand(Operand::kScalar, kVcc, 2);
    }
    operation.sources[place] = {operand, type};
  }
  if (next != operands.size()) throw Unknown{"this number of operands"};
  operation.target.bits = row->result.bits;
  operation.target.keeps_rest = keeps_rest(name, *row, gpu);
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
  if (name == "v_dot4_i32_iu8") {  // neg_lo marks the signed sources
    const auto is_signed = take_bits(statement, "neg_lo", 0);
    if (is_signed[0] == is_signed[1]) name = is_signed[0] ? "v_dot4_i32_i8" : "v_dot4_u32_u8";
  }
  Operation operation =
      bind_row(name, operands, statement.gpu, statement.take("clamp").has_value());
  if (starts(name, "v_bitop3")) operation.sources[3].value = statement.number("bitop3");
  if (holds(name, "dot2") && (operands[1].is_real || operands[2].is_real))
    throw Unknown{"a constant pair"};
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

// op_sel picks each source's value for the low half of the result, and op_sel_hi for the high half.
std::vector<Operation> packed(Statement& statement) {
  std::string name = statement.opcode;
  replace(name, "v_pk_", "v_");
  const bool clamps = statement.take("clamp").has_value();
  std::vector<int> picks[] = {take_bits(statement, "op_sel", 0),
                              take_bits(statement, "op_sel_hi", 1)};
  const std::vector<int> negated[] = {take_bits(statement, "neg_lo", 0),
                                      take_bits(statement, "neg_hi", 0)};
  std::vector<Operand> operands[] = {statement.operands, statement.operands};
  if (name == "v_mov_b32") {  // but here each half has a source of its own
    operands[0].pop_back();
    operands[1].erase(operands[1].begin() + 1);
    picks[1][0] = picks[0][1];
  }
  std::vector<Operation> halves;
  for (const int high : {0, 1}) {
    Operation& half = halves.emplace_back(bind_row(name, operands[high], statement.gpu, clamps));
    for (int place = 0; place < half.opcode->arity; ++place) {
      settle_constant(half.sources[place]);
      narrow_to(half.sources[place], picks[high][place]);
      half.sources[place].negate = negated[high][place];
    }
    narrow_to(half.target, high);
  }
  return halves;
}

// One operation, or two that happen at once.
std::vector<Operation> operations_of(Statement& statement, Statement* partner) {
  std::string name = statement.opcode;
  if (partner) return {single(statement), single(*partner)};
  if (starts(name, "v_pk_")) return packed(statement);

  const auto plain = [&](const std::string& opcode, const std::vector<Operand>& operands) {
    Statement part = statement;
    part.opcode = opcode, part.operands = operands;
    return single(part);
  };
  const std::string move = name.substr(0, 2) + "mov" + name.substr(name.rfind('_'));
  const std::vector<Operand>& o = statement.operands;
  const Operand exec = exec_of(statement.gpu);
  if (starts(name, "v_swap_")) return {plain(move, {o[0], o[1]}), plain(move, {o[1], o[0]})};
  if (replace(name, "_saveexec"))
    return {plain(move, {o[0], exec}), plain(name, {exec, o[1], exec})};
  if (replace(name, "_wrexec"))
    return {plain(name, {o[0], o[1], exec}), plain(name, {exec, o[1], exec})};
  return {single(statement)};
}

}  // namespace

Action decode_arithmetic(Statement& statement, Statement* partner) {
  return [operations = operations_of(statement, partner)](Wave& wave) {
    Results results[2];
    u64 lanes[2];
    const int count = operations.size();
    for (int i = 0; i < count; ++i) lanes[i] = operations[i].compute(wave, results[i]);
    for (int i = 0; i < count; ++i) operations[i].commit(wave, results[i], lanes[i]);
  };
}

}  // namespace emulator
