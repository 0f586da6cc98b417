// Checks the k of each rank.
#include "tilewright/runtime/checks/ranks.hpp"

#include "tilewright/runtime/interface/error.hpp"

namespace tilewright {
inline namespace TW_ABI {

c::Status read_limits(const Op& op, const Constants& constants, int& largest) {
  largest = op.limit;
  for (int s = 0; op.limit_scalars >> s != 0; ++s) {
    if (!(op.limit_scalars >> s & 1)) continue;
    const long long k = constants.scalars[s].whole;
    if (k < 1 || k > kMaxRanked) {
      return fail(c::kInvalidArgument,
                  "%s: scalar '%s' is %lld, and the k of a rank is from 1 to %d", op.info.name,
                  op.info.scalars[s].name, k, kMaxRanked);
    }
    largest = greater(largest, int(k));
  }
  return c::kOk;
}

c::Status check_ranked_rows(Job& job, const Constants& constants) {
  const char* op = job.op->info.name;
  const long long count = job.count;
  if (count > highest<i32>())
    return fail(c::kInvalidArgument,
                "%s: a row has %lld elements, and rank and threshold take under 2^31", op, count);
  for (int i = job.inputs; i < job.tensors; ++i) {
    const long long k = ranked_length(*job.tensor[i].info, constants);
    i64& places = job.tensor[i].table.length[0];
    if (k > 0) places = lesser<i64>(places, k);
    if (k <= count) continue;
    return fail(c::kInvalidArgument,
                "%s: output '%s' takes the first %lld of each row, and a row has %lld", op,
                job.tensor[i].info->name, k, count);
  }
  return c::kOk;
}

}  // namespace TW_ABI
}  // namespace tilewright
