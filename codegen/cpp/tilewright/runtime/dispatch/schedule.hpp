// The kernel launches that an instance makes for one call.
#pragma once

#include "tilewright/runtime/dispatch/fixed.hpp"

namespace tilewright {
inline namespace TW_ABI {

struct Schedule {
  enum Which { kMain, kSecond };

  struct Launch {
    Which setup;
    int stage;  // as in Split
    Writes writes;
  };

  const Instance* instance;
  FixedRun fixed;  // if it has a program, that takes the place of the setups and the launches
  Setup setups[2];
  Launch launches[2 * kMaxPasses + 2];
  int count;                 // of launches; 0 when there is nothing to write
  i64 origin[kMaxOperands];  // as in Layout
  bool rows_in_place;        // as in Request

  size_t workspace_bytes() const {
    if (fixed.program) return size_t(fixed.program->workspace_per_row * fixed.rows);
    return count == 0 ? 0 : setups[kMain].workspace_bytes;
  }
};

// Fills in all of the schedule except `origin` and `rows_in_place`.
Refusal make_schedule(const Request& request, const Instance& instance, Schedule& schedule);

}  // namespace TW_ABI
}  // namespace tilewright
