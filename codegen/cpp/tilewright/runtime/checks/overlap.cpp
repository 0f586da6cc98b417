// Decides whether tensors share memory, so that a harmful call is refused before it writes.
#include "tilewright/runtime/checks/job.hpp"
#include "tilewright/runtime/interface/error.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// The sums that can be made by taking each stride from 0 to `most` times.
class Lattice {
 public:
  void add_axes_of(const Job& job, const Job::Tensor& tensor) {
    const auto add_axis = [&](i64 stride, i64 length) {
      stride = greater(stride, -stride) * tensor.size;
      if (tensor.packed) (stride == 1 ? length : stride) /= 2;
      if (stride != 0) add(stride, length - 1);
    };
    for (int axis = 0; axis < job.rank; ++axis) add_axis(tensor.stride[axis], job.length[axis]);
    for (int at = 0; tensor.is_picked_only() && at < tensor.info->subscripts; ++at)
      add_axis(tensor.table.stride[at], tensor.table.length[at]);
  }

  // Whether some sum may lie in [low, high]. A search that takes too long answers yes.
  bool may_reach(i64 low, i64 high) {
    i64 reach = 0;
    for (int t = 0; t < count_; ++t) reach += terms_[t].stride * terms_[t].most;
    return search(0, reach, low, high);
  }

 private:
  struct Term {
    i64 stride, most;
  };

  // Keeps the terms sorted, the largest stride first.
  void add(i64 stride, i64 most) {
    int at = 0;
    while (at < count_ && terms_[at].stride > stride) ++at;
    if (at < count_ && terms_[at].stride == stride) return void(terms_[at].most += most);
    for (int t = count_++; t > at; --t) terms_[t] = terms_[t - 1];
    terms_[at] = {stride, most};
  }

  bool search(int t, i64 reach, i64 low, i64 high) {
    if (high < 0 || low > reach) return false;
    if (t == count_ || --patience_ < 0) return true;
    i64 divisor = 0;
    for (int u = t; u < count_; ++u) divisor = gcd(terms_[u].stride, divisor);
    if (high / divisor * divisor < low) return false;

    const Term term = terms_[t];
    reach -= term.stride * term.most;
    const i64 least = low > reach ? ceil_div(low - reach, term.stride) : 0;
    for (i64 n = least; n <= lesser(term.most, high / term.stride); ++n) {
      if (search(t + 1, reach, low - n * term.stride, high - n * term.stride)) return true;
      if (--patience_ < 0) return true;
    }
    return false;
  }

  static i64 gcd(i64 a, i64 b) { return b == 0 ? a : gcd(b, a % b); }

  Term terms_[2 * kMaxRank];
  int count_ = 0;
  int patience_ = 1000;
};

// Whether the op's subscripts let this output be that input.
bool may_update(const Job::Tensor& input, const Job::Tensor& output) {
  return input.info->subscripts + output.info->subscripts == 0 ||
         output.info->updates >> input.source & 1;
}

const char* overlap_cure(const Job::Tensor& other, const Job::Tensor& output) {
  if (other.info->role == c::kOutput) return "outputs must share nothing";
  if (may_update(other, output))
    return "an output may be exactly an input of its own shape, and must share nothing else";
  return "to update a subscripted tensor in place, the op must load and store it with the same "
         "subscripts, apart from literals, and list the inputs that those read under `unique`";
}

bool is_same_view(const Job& job, const Job::Tensor& a, const Job::Tensor& b) {
  const int subscripts = a.info->subscripts;
  bool same =
      a.per_row() == b.per_row() && a.size == b.size && a.packed == b.packed && may_update(a, b);
  for (int n = 0; same && n < subscripts; ++n)
    same = a.table.length[n] == b.table.length[n] && a.table.stride[n] == b.table.stride[n];
  for (int axis = 0; axis < job.rank; ++axis) same &= a.stride[axis] == b.stride[axis];
  return same;
}

// `distance` is from a's data to b's.
bool may_overlap(const Job& job, const Job::Tensor& a, const Job::Tensor& b, i64 distance) {
  if (distance >= a.end_byte - b.first_byte || distance <= a.first_byte - b.end_byte) return false;
  // Count a's elements up from its first and b's down from its last: they meet if the two counts
  // together cover the gap.
  Lattice steps;
  steps.add_axes_of(job, a);
  steps.add_axes_of(job, b);
  const i64 gap = distance + (b.end_byte - b.size) - a.first_byte;
  return steps.may_reach(gap - a.size + 1, gap + b.size - 1);
}

}  // namespace

c::Status check_distinct(const Job& job, int i, const c::Tensor& given) {
  if (job.tensor[i].empty || given.strides == nullptr) return c::kOk;
  const auto size = [&](int axis) {
    return given.shape[axis] == 1 ? 0 : greater(given.strides[axis], -given.strides[axis]);
  };
  for (int axis = 0; axis < given.rank; ++axis) {
    if (given.shape[axis] == 1) continue;
    i64 inner_reach = 0;
    for (int other = 0; other < given.rank; ++other) {
      if (other != axis && size(other) <= size(axis))
        inner_reach += size(other) * (given.shape[other] - 1);
    }
    if (size(axis) <= inner_reach) {
      return fail(c::kInvalidArgument,
                  "%s: output '%s' may overlap itself: its stride along axis %d is %lld",
                  job.op->info.name, job.tensor[i].info->name, axis,
                  static_cast<long long>(given.strides[axis]));
    }
  }
  return c::kOk;
}

bool has_rows_in_place(const Job& job, char* const* data) {
  for (int i = 0; i < job.inputs; ++i) {
    for (int o = job.inputs; job.tensor[i].per_row() && data[i] != nullptr && o < job.tensors;
         ++o) {
      if (data[o] == data[i]) return true;
    }
  }
  return false;
}

c::Status check_pointers(const Job& job, char* const* data, bool allow_null) {
  const char* op = job.op->info.name;
  for (int i = 0; i < job.tensors; ++i) {
    const Job::Tensor& tensor = job.tensor[i];
    const uintptr_t address = reinterpret_cast<uintptr_t>(data[i]);
    if (tensor.empty || (address == 0 && allow_null)) continue;
    if (address == 0 || (address & uintptr_t(tensor.size - 1)) != 0) {
      return fail(c::kInvalidArgument, "%s: the data of %s '%s' is %s", op, tensor.role(),
                  tensor.info->name, address == 0 ? "null" : "not aligned to its element's size");
    }
    for (int j = 0; i >= job.inputs && j < i; ++j) {
      const Job::Tensor& other = job.tensor[j];
      const i64 distance = i64(address - reinterpret_cast<uintptr_t>(data[j]));
      if (other.empty || data[j] == nullptr || !may_overlap(job, other, tensor, distance)) continue;
      if (j < job.inputs && distance == 0 && is_same_view(job, other, tensor)) continue;
      return fail(c::kInvalidArgument, "%s: output '%s' overlaps %s '%s'; %s", op,
                  tensor.info->name, other.role(), other.info->name, overlap_cure(other, tensor));
    }
  }
  return c::kOk;
}

}  // namespace TW_ABI
}  // namespace tilewright
