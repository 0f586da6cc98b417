// The table of arithmetic opcodes. A row is a function of one lane, whose signature gives the types
// of the instruction's operands:
//
//   table["v_xad_u32"] = [](u32 a, u32 b, u32 c) { return (a ^ b) + c; };
//
// A `bool` is the lane's bit of a mask, or SCC for a scalar opcode. An argument that the
// instruction's text leaves out is VCC or SCC if it is a `bool`, and else the destination's old
// value.
#pragma once

#include <string>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include "emulator/gpus.hpp"
#include "emulator/wave.hpp"

namespace emulator {

// A result with its carry, or with SCC.
template <class T>
struct Flagged {
  T value;
  bool flag;
};

// Arguments that are no operands: the lane's number, and a truth table that the opcode implies.
enum Lane : u32 {};
enum Truths : u32 {};

struct Type {
  enum Kind : u8 { kNone, kUnsigned, kSigned, kFloat, kBfloat, kFlag, kLane, kTruths } kind;
  int bits;
};

template <class T>
inline constexpr Type kType{std::is_unsigned_v<T>   ? Type::kUnsigned
                            : std::is_integral_v<T> ? Type::kSigned
                                                    : Type::kFloat,
                            kBits<T>};
template <>
inline constexpr Type kType<bf16>{Type::kBfloat, 16};
template <>
inline constexpr Type kType<bool>{Type::kFlag, 32};
template <>
inline constexpr Type kType<Lane>{Type::kLane, 32};
template <>
inline constexpr Type kType<Truths>{Type::kTruths, 32};

inline constexpr int kMostArguments = 4;

struct Results {
  Words value[2], flag;
};

class Opcode {
 public:
  Opcode() = default;
  template <class Row>
  Opcode(Row row, u32 truths = 0) : truths(truths) {
    describe(row, &Row::operator());
  }

  // Applies the row to the first `lanes` lanes.
  void (*run)(const Words* const* arguments, Results& results, int lanes);
  Type result = {}, arguments[kMostArguments] = {};
  int arity = 0;
  bool sets_flag = false;
  u32 truths = 0;

 private:
  template <class T>
  static T get(const Words* words, int lane) {
    if constexpr (std::is_same_v<T, bool>)
      return words[0][lane] != 0;
    else if constexpr (sizeof(T) == 8)
      return from_bits<T>(words[0][lane] | u64(words[1][lane]) << 32);
    else
      return from_bits<T>(words[0][lane]);
  }

  template <class T>
  static void put(Results& results, int lane, T value) {
    results.value[0][lane] = bits_of(value);
    if constexpr (sizeof(T) == 8) results.value[1][lane] = bits_of(value) >> 32;
  }
  static void put(Results& results, int lane, bool flag) { results.flag[lane] = flag; }
  template <class T>
  static void put(Results& results, int lane, Flagged<T> both) {
    put(results, lane, both.value);
    put(results, lane, both.flag);
  }

  template <class T>
  void returns(T*) {
    result = kType<T>;
  }
  void returns(bool*) { sets_flag = true; }
  template <class T>
  void returns(Flagged<T>*) {
    result = kType<T>, sets_flag = true;
  }

  template <class... Arguments, class Row, std::size_t... kPlaces>
  static void apply(Row row, const Words* const* in, Results* __restrict results, int lanes,
                    std::index_sequence<kPlaces...>) {
    for (int lane = 0; lane < lanes; ++lane)
      put(*results, lane, row(get<Arguments>(in[kPlaces], lane)...));
  }

  template <class Row, class Result, class... Arguments>
  void describe(Row row, Result (Row::*)(Arguments...) const) {
    static const Row kept = row;
    run = [](const Words* const* in, Results& results, int lanes) {
      apply<Arguments...>(kept, in, &results, lanes, std::index_sequence_for<Arguments...>());
    };
    ((arguments[arity++] = kType<Arguments>), ...);
    returns(static_cast<Result*>(nullptr));
  }
};

// Rows have CDNA's names. One whose name ends in " clamp" serves that modifier.
class Table {
 public:
  // In the pattern, `#` stands for the width of the family's type, and `?` for all of its suffix.
  Opcode& operator[](std::string_view pattern);

  // Calls `family` to add its rows for the type that has this suffix.
  void add(void (*family)(Table&), const char* suffix);

  std::unordered_map<std::string, Opcode> rows;

 private:
  std::string suffix_;
};

// Null if there is no such row.
const Opcode* find_opcode(std::string name, const Gpu& gpu);

void add_scalar_opcodes(Table& table);
void add_integer_opcodes(Table& table);
void add_float_opcodes(Table& table);
void add_conversions(Table& table);

// The outcomes of a comparison, as bits of its truth table.
enum : u32 { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

// `Other` is narrower than T where the second operand is a field of the instruction.
template <class T, class Other = T>
void add_comparisons(Table& table, const std::string& prefix) {
  constexpr const char* kNames[] = {"f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
                                    "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"};
  const auto row = [](T a, Other b, Truths truths) {
    return (truths & (a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered)) != 0;
  };
  for (u32 truths = 0; truths < 16; ++truths) table[prefix + kNames[truths] + "_?"] = {row, truths};
  table[prefix + "ne_?"] = {row, kLess | kGreater};
}

}  // namespace emulator
