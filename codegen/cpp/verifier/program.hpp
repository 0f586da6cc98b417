// An op's typed expressions, which the generator writes down as text for the reference.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "tilewright/runtime/interface/c_api.hpp"
#include "verifier/format.hpp"

namespace tilewright::verifier {

// One row of the generated table.
struct ProgramText {
  const char* signature;  // "sum f16 -> f32"
  const char* axes;       // those of a call that names none: "all", or a list
  // For an op with shapes: the word "axes" and the call's axes, where a reduced one ends in "!".
  // Each entry of `lengths` follows after a ";", as its name and its terms in postfix order. So `K:
  // len(M) + 1` is "K length:M number:1 add:0".
  const char* named;
  // For each store: its output, its node, and those of its subscripts, with commas between them.
  const char* results;
  // For each node: "kind type argument... [=value] [row] [fast] [reverse] [exclusive];".
  const char* nodes;
};

extern const ProgramText kPrograms[];  // ends with a row of nulls

// For each dtype in the order of its code, its names in lower case and without underscores.
extern const char* const kDtypeSpellings[];

// clang-format off
enum class Kind {
  kInput, kGather, kScalar, kNumber, kIndex, kPosition, kCount, kPlace, kLength,
  kConvert, kRoundTo, kWhere, kRandom,
  kLt, kLe, kGt, kGe, kEq, kNe, kAnd, kOr, kNot,
  kAdd, kSub, kMul, kDiv, kFloorDiv, kMod, kPow, kMaximum, kMinimum, kAtan2, kCopysign,
  kBitAnd, kBitOr, kBitXor, kShiftLeft, kShiftRight,
  kNeg, kAbs, kSign, kRelu, kFloor, kCeil, kRound, kTrunc, kSqrt, kFunction,
  kCumsum, kCumprod, kCummax, kCummin, kScan, kRank,
  kSum, kProd, kMax, kMin, kVar, kCentre, kArgMax, kArgMin, kThreshold,
};
// clang-format on

// How often a value changes.
enum class Level { kCall, kRow, kElement };

struct Function;

struct Node {
  Kind kind = Kind::kNumber;
  Level level = Level::kCall;
  const Format* type = nullptr;
  std::vector<int> args;
  double real = 0;                     // a float number
  std::int64_t whole = 0;              // an integer number, or the place of an input or scalar
  std::string axis;                    // of kPlace and kLength
  const Format* target = nullptr;      // of round_to
  const Function* function = nullptr;  // of kFunction
  bool fast = false;                   // the kernels may use a fast approximation
  bool reverse = false;                // a scan starts from the row's far end
  bool exclusive = false;              // its value at an element leaves that element out

  bool is_scan() const { return kind >= Kind::kCumsum && kind <= Kind::kRank; }
  bool is_reducer() const { return kind >= Kind::kSum; }
};

struct Program {
  Program(const ProgramText& text, const c::OpInfo& op);

  bool uses(Kind kind) const;
  // The subscripts' nodes, for each subscripted load or store of an operand.
  std::vector<std::vector<int>> subscripts_of(int operand) const;
  // Whether subscripts are worked out from this input.
  bool is_key(int input) const { return keys >> input & 1; }
  bool takes_empty_rows() const {
    return !uses(Kind::kMax) && !uses(Kind::kMin) && !uses(Kind::kArgMax) && !uses(Kind::kArgMin) &&
           !uses(Kind::kThreshold);
  }
  bool has_scans() const;

  std::vector<Node> nodes;  // each after its arguments
  // For each store: the number of its tensor among all operands, its node, and its subscripts.
  std::vector<int> stored, results;
  std::vector<std::vector<int>> targets;
  const char* default_axes;
  std::uint32_t keys = 0;
  std::uint32_t seeds = 0;    // a bit for each input that an argument of `random` comes from
  std::uint32_t factors = 0;  // a bit for each input that the `a` of a scan comes from
  std::uint32_t limits = 0;   // a bit for each scalar that is the k of a rank
};

}  // namespace tilewright::verifier
