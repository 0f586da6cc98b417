// Finds a winner by a digest of the simplified layout, so that it serves all calls that simplify to
// that layout. If two layouts had one digest, a call could get a slower instance, but never a wrong
// result.
#include "tilewright/runtime/registry/winners.hpp"

#include <stdlib.h>

namespace tilewright {
inline namespace TW_ABI {
namespace {

// The key contains no address, so that winners sort the same way in every process.
u64 key_of(const char* architecture, const Variant& variant, const Layout& layout) {
  u64 key = mixed(1, variant.instances.data - kRegistry.instances.data);
  for (const char* letter = architecture; *letter; ++letter) key = mixed(key, *letter);
  return digest(key, layout);
}

// 0 for an entry that was edited into no valid call.
u64 key_of(const Winner& winner) {
  const Op& op = *winner.op;
  c::Call call = TW_C(call_init)(op.info.name);
  call.inputs = winner.tensors;
  call.num_inputs = op.info.num_inputs;
  call.outputs = winner.tensors + call.num_inputs;
  call.num_outputs = op.info.num_outputs;
  const int32_t no_axes = 0;  // null would mean the op's default
  call.axes = winner.axes.data ? winner.axes.data : &no_axes;
  call.num_axes = winner.axes.size;
  call.integers = winner.integers.data;
  call.num_integers = winner.integers.size;
  Job job;
  if (read_inputs(op, call, job) != c::kOk || read_outputs(call, job) != c::kOk) return 0;
  if (job.is_empty()) return 0;

  const Variant* variant = op.variants.data;
  while (winner.instance >= variant->instances.end()) ++variant;
  Constants unused;
  if (op.shapes && op.shapes->add_views(variant->views, job, unused) != c::kOk) return 0;
  char* const no_data[kMaxOperands] = {};
  Layout layout;
  simplify(job, no_data, variant->slots, winner.instance->kernel(), false, layout);
  return mixed(key_of(winner.architecture, *variant, layout), winner.deterministic);
}

int compare(const void* a, const void* b) {
  const u64 left = static_cast<const Winner*>(a)->key, right = static_cast<const Winner*>(b)->key;
  return (left > right) - (left < right);
}

bool sort_winners() {
  for (int i = 0; i < kWinnerCount; ++i) kWinners[i].key = key_of(kWinners[i]);
  qsort(kWinners, size_t(kWinnerCount), sizeof(Winner), compare);
  return true;
}

const Instance* with_key(u64 key, const Variant& variant) {
  Winner wanted{};
  wanted.key = key;
  const void* found = bsearch(&wanted, kWinners, size_t(kWinnerCount), sizeof(Winner), compare);
  if (found == nullptr) return nullptr;
  const Instance* instance = static_cast<const Winner*>(found)->instance;
  const bool own = instance >= variant.instances.begin() && instance < variant.instances.end();
  return own ? instance : nullptr;
}

}  // namespace

const Instance* find_winner(const Request& request, const Variant& variant, bool deterministic) {
  // Under batch invariance a row's bits must not follow the shape of its batch.
  if (kWinnerCount == 0 || request.batch_invariant) return nullptr;
  [[maybe_unused]] static const bool sorted = sort_winners();
  const u64 key = key_of(request.device.architecture, variant, request.layout);
  const Instance* atomic = deterministic ? nullptr : with_key(mixed(key, false), variant);
  return atomic ? atomic : with_key(mixed(key, true), variant);
}

}  // namespace TW_ABI
}  // namespace tilewright
