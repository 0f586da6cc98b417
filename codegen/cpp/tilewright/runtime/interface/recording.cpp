// Writes a call down as a problem, and keeps the file of a run's problems.
#include "tilewright/runtime/interface/recording.hpp"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include <mutex>
#include <set>

#include "tilewright/runtime/dispatch/layout.hpp"
#include "tilewright/runtime/interface/error.hpp"
#include "tilewright/runtime/interface/names.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// Calls that differ only in their run-time length are recorded once for each range of sizes that
// these element counts bound. Within a range, much the same tile is the fastest.
constexpr i64 kSizeBounds[] = {i64(1) << 17, i64(1) << 21, i64(1) << 25};

std::string listed(const i64* values, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += (i == 0 ? "" : ", ") + std::to_string(values[i]);
  return "[" + text + "]";
}

// Gathers "name: value" pairs into ", key: {...}", or into nothing if there are none.
class Mapping {
 public:
  void add(const char* name, const std::string& value) {
    pairs_ += (pairs_.empty() ? "" : ", ") + (name + (": " + value));
  }
  std::string as(const std::string& key) const {
    return pairs_.empty() ? "" : ", " + key + ": {" + pairs_ + "}";
  }

 private:
  std::string pairs_;
};

// A problem gives an output with one value a row its kept axes alone.
void add_strides(Mapping& mapping, const Job& job, int i, const c::Tensor& tensor) {
  const c::OperandInfo& info = *job.tensor[i].info;
  const bool drops = i >= job.inputs && info.extent == c::kRow && info.whole &&
                     tensor.rank == job.rank && !info.shape;
  i64 strides[kMaxRank], packed = 1;
  int first = kMaxRank;
  bool is_packed = true;
  for (int axis = tensor.rank - 1; tensor.strides && axis >= 0; packed *= tensor.shape[axis--]) {
    if (drops && job.is_reduced(axis)) continue;
    strides[--first] = tensor.strides[axis];
    is_packed &= tensor.strides[axis] == packed || tensor.shape[axis] == 1;
  }
  if (!is_packed) mapping.add(info.name, listed(strides + first, kMaxRank - first));
}

// Stands for the op, its types, its layout without the run-time length, and its range of sizes.
std::string key_of(const CheckedCall& checked) {
  const Instance& any = *checked.variant.instances.data;
  Layout layout;
  simplify(checked.job, checked.data, checked.variant.slots, any.kernel(), false, layout);
  // No address and no place in the registry enters it: other builds must find the same.
  const c::OpInfo& op = checked.job.op->info;
  u64 key = mixed(1, any.info.ignore_nan);
  for (const char* letter = op.name; *letter; ++letter) key = mixed(key, *letter);
  for (int i = 0; i < op.num_inputs; ++i) key = mixed(key, any.info.inputs[i]);
  for (int i = 0; i < op.num_outputs; ++i) key = mixed(key, any.info.outputs[i]);
  for (const i64 bound : kSizeBounds) key = mixed(key, layout.rows * layout.count < bound);
  for (int i = 0; i < layout.operands; ++i) {
    // No vector is loaded from an operand that has no stride of 1.
    bool has_vectors = false;
    for (const i64 stride :
         Span<i64>{checked.job.tensor[checked.variant.slots[i]].stride, checked.job.rank})
      has_vectors |= stride == 1;
    key = mixed(key, has_vectors ? layout.misalignment[i] : 0);
  }
  layout.kept.dim[layout.kept.count - 1].length = 0;
  return Text()
      .add("# %012llx", static_cast<unsigned long long>(digest(key, layout) >> 16))
      .c_str();
}

// The lock lets several processes share the file.
bool append(const char* path, const std::string& key, const std::string& line) {
  FILE* file = fopen(path, "a+");
  if (file == nullptr) return false;
  bool fine = flock(fileno(file), LOCK_EX) == 0;
  std::string text;
  char piece[4096];
  while (const size_t size = fread(piece, 1, sizeof piece, file)) text.append(piece, size);
  if (fine && text.find(key) == text.npos) {
    const char* opening = text.empty() ? "problems:\n" : text.back() == '\n' ? "" : "\n";
    fine = fprintf(file, "%s  %s  %s\n", opening, line.c_str(), key.c_str()) > 0;
  }
  return (fclose(file) == 0) & fine;
}

}  // namespace

int reduced_axes(const Job& job, i64 (&axes)[kMaxRank]) {
  int count = 0;
  for (int axis = 0; axis < job.rank; ++axis) {
    if (job.is_reduced(axis)) axes[count++] = axis;
  }
  return count;
}

std::string problem_line(const CheckedCall& checked) {
  const auto& [call, job, variant, constants, data] = checked;
  const c::OpInfo& op = job.op->info;
  Mapping dtypes, shapes, strides, offsets, scalars;
  for (int i = 0; i < job.tensors; ++i) {
    const c::Tensor& tensor = i < job.inputs ? call.inputs[i] : call.outputs[i - job.inputs];
    const c::OperandInfo& info = *job.tensor[i].info;
    dtypes.add(info.name, dtype_name(tensor.dtype));
    if (!info.is_allocated || (info.subscripts != 0 && !info.shape))
      shapes.add(info.name, listed(tensor.shape, tensor.rank));
    add_strides(strides, job, i, tensor);
    const size_t bytes = reinterpret_cast<uintptr_t>(data[i]) % platform::kMaxAccessBytes;
    if (bytes != 0)
      offsets.add(info.name, std::to_string(bytes * 8 / size_t(dtype_bits(tensor.dtype))));
  }
  for (int s = 0; s < op.num_scalars; ++s) {
    if (op.scalar_defaults[s].is_integer &&
        constants.scalars[s].whole != op.scalar_defaults[s].integer)
      scalars.add(op.scalars[s].name, std::to_string(constants.scalars[s].whole));
  }
  i64 axes[kMaxRank];
  const int reduced = reduced_axes(job, axes);
  return std::string("- {op: ") + op.name + dtypes.as("dtype") + shapes.as("shape") +
         strides.as("strides") + offsets.as("offset") +
         (job.op->elementwise || job.op->shapes ? "" : ", axes: " + listed(axes, reduced)) +
         scalars.as("scalars") + (variant.types().ignore_nan ? ", nan: ignore" : "") +
         (call.nondeterministic ? ", deterministic: false}" : "}");
}

c::Status record(const CheckedCall& checked) {
  static const char* const path = getenv(library_names().record_variable);
  if (path == nullptr || *path == 0 || checked.job.is_empty()) return c::kOk;
  if (checked.call.batch_invariant && !checked.job.op->elementwise) return c::kOk;
  // Never destroyed: a call may come from another static object's destructor.
  static auto& known = *new std::set<std::string>;
  static std::mutex guard;
  const std::string key = key_of(checked);
  const std::lock_guard<std::mutex> lock(guard);
  if (known.count(key) == 0 && !append(path, key, problem_line(checked))) {
    return fail(c::kInvalidArgument, "%s: cannot record the call in %.500s, which %s names: %s",
                checked.job.op->info.name, path, library_names().record_variable, strerror(errno));
  }
  known.insert(key);
  return c::kOk;
}

}  // namespace TW_ABI
}  // namespace tilewright
