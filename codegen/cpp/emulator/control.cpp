// Branches, calls, barriers and the end of a wave.
#include <utility>

#include "emulator/statement.hpp"

namespace emulator {
namespace {

// clang-format off
constexpr struct { std::string_view opcode; bool (*taken)(const Wave&); } kBranches[] = {
    {"s_branch",         [](const Wave&)   { return true; }},
    {"s_cbranch_scc0",   [](const Wave& w) { return w.s[kScc] == 0; }},
    {"s_cbranch_scc1",   [](const Wave& w) { return w.s[kScc] != 0; }},
    {"s_cbranch_vccz",   [](const Wave& w) { return w.mask(kVcc) == 0; }},
    {"s_cbranch_vccnz",  [](const Wave& w) { return w.mask(kVcc) != 0; }},
    {"s_cbranch_execz",  [](const Wave& w) { return w.exec() == 0; }},
    {"s_cbranch_execnz", [](const Wave& w) { return w.exec() != 0; }},
};
// clang-format on

}  // namespace

Action decode_control(Statement& statement) {
  const std::string& opcode = statement.opcode;
  const std::vector<Operand>& o = statement.operands;
  for (const auto& branch : kBranches) {
    if (opcode != branch.opcode) continue;
    return [taken = branch.taken, distance = 4 * i16(o[0].value)](Wave& w) {
      w.pc += taken(w) ? distance : 0;
    };
  }
  if (opcode == "s_getpc_b64") return [o](Wave& w) { w.set_pair(o[0].index, w.pc); };
  if (opcode == "s_setpc_b64") return [o](Wave& w) { w.pc = o[0].read(w); };
  if (opcode == "s_swappc_b64") {
    return [o](Wave& w) { w.set_pair(o[0].index, std::exchange(w.pc, o[1].read(w))); };
  }
  if (opcode == "s_endpgm") return [](Wave& w) { w.state = Wave::kEnded; };
  if (opcode == "s_trap") return [](Wave&) { throw Fault{"it trapped"}; };
  if (opcode == "s_barrier") return [](Wave& w) { ++w.barriers, w.state = Wave::kAtBarrier; };
  if (starts(opcode, "s_barrier_") && o.size() == 1 && i16(o[0].value) == -1) {  // the block's own
    if (opcode == "s_barrier_signal") return [](Wave& w) { ++w.barriers; };
    if (opcode == "s_barrier_wait") return [](Wave& w) { w.state = Wave::kAtBarrier; };
  }
  return {};
}

}  // namespace emulator
