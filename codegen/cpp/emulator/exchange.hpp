// Moves between lanes.
#pragma once

#include "emulator/statement.hpp"

namespace emulator {

// Where each lane's value comes from.
struct Exchange {
  std::array<i8, 64> sources;   // -1 for nowhere
  u64 enabled = ~u64{0};        // the lanes that may be written
  bool reads_inactive = false;  // else an inactive lane is as good as nowhere
  bool zero_fills = true;       // else a lane with no source is not written

  // Returns the lanes that are to be written.
  u64 apply(const Wave& wave, const Words& from, Words& to) const;
};

// That of the DPP modifiers, if there are any.
std::optional<Exchange> take_dpp(Statement& statement);

}  // namespace emulator
