// Lines a call's tensors up by the names of their axes: finds each name's length, checks that the
// tensors agree, and places them in the job.
#include "tilewright/runtime/checks/formulas.hpp"
#include "tilewright/runtime/checks/numbers.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

constexpr int kByFormula = -1;

long long wide(i64 value) { return value; }

// One item of a tensor's shape: a name, a number, or several of them in parentheses.
struct Group {
  const Part *first, *end;
  int axis;  // the tensor's axis that it describes; for "...", the first of those
  int rank;  // how many axes it stands for: 1, except for "..."
};

class Reader {
 public:
  Reader(const c::Call& call, Job& job)
      : call_(call), job_(job), shapes_(*job.op->shapes), names_(job.names) {}

  // Finds the lengths that follow from the shapes of the tensors in [first, end), and from the op's
  // `lengths`. One length may need another, so it repeats until it finds nothing new.
  c::Status learn(int first, int end) {
    for (int i = first; i < end; ++i) TW_TRY(check_rank(i));
    for (bool is_waiting = true; is_waiting;) {
      const u32 before = names_.known;
      is_waiting = false;
      for (int name = 0; name < shapes_.names.size; ++name) TW_TRY(take_formula(name, is_waiting));
      for (int i = first; i < end; ++i) {
        TW_TRY(each_group(i, [&](Group group) { return take_group(i, group, is_waiting); }));
      }
      is_waiting &= names_.known != before;
    }
    return c::kOk;
  }

  c::Status require(int name) const {
    if (name == kNoName || name == shapes_.dots || knows(name)) return c::kOk;
    return fail(c::kInvalidArgument,
                "%s: nothing in this call gives the length of %s; pass a tensor that has that axis",
                job_.op->info.name, shapes_.names.data[name].name);
  }

  // Sets the job's rank, lengths and reduced axes. The axes of "..." are broadcast among the
  // inputs.
  c::Status lay_out_axes() {
    names_.dots = 0;
    for (int i = 0; i < job_.inputs; ++i) names_.dots = greater(names_.dots, dots_of(i).rank);
    job_.rank = axis_of(job_, shapes_.axes);
    if (job_.rank > kMaxRank) return too_many_axes();
    job_.reduced = 0;
    for (int name = 0; name < shapes_.axes; ++name) {
      TW_TRY(require(name));
      for (int axis = axis_of(job_, name); axis < axis_of(job_, name + 1); ++axis) {
        job_.length[axis] = name == shapes_.dots ? 1 : names_.length[name];
        job_.reduced |= (shapes_.reduced >> name & 1) << axis;
      }
    }
    for (int i = 0; i < job_.inputs; ++i) TW_TRY(match_dots(i));
    return c::kOk;
  }

  c::Status match_dots(int i) {
    const Group own = dots_of(i);
    if (own.first == nullptr) return c::kOk;
    const bool is_input = i < job_.inputs;
    i64* all = job_.length + shapes_.dots;
    const i64* lengths = tensor(i).shape + own.axis;
    bool fits = is_input || own.rank == names_.dots;
    for (int a = 0; fits && a < own.rank; ++a) {
      i64& length = all[names_.dots - own.rank + a];
      if (is_input && length == 1) length = lengths[a];
      fits = length == lengths[a] || (is_input && lengths[a] == 1);
    }
    if (fits) return c::kOk;
    return refuse(
        i, Text()
               .add("has ")
               .add_list(lengths, own.rank)
               .add(" for ..., which %s ", is_input ? "does not broadcast against" : "must be")
               .add_list(all, names_.dots));
  }

  // Records tensor i in the job, rearranged as an op without shapes would take it: each group in
  // parentheses is split into its axes, and the axes in brackets come first.
  c::Status place_tensor(int i) const {
    const c::Tensor& given = tensor(i);
    const int picked = job_.tensor[i].info->subscripts;
    i64 own_strides[kMaxRank], packed = 1;
    for (int axis = given.rank - 1; axis >= 0; --axis) {
      own_strides[axis] = given.strides ? given.strides[axis] : packed;
      packed = saturated_product(packed, given.shape[axis]);
    }

    i64 shape[2 * kMaxRank], strides[2 * kMaxRank];
    int axes[2 * kMaxRank], rank = picked, brackets = 0;
    TW_TRY(each_group(i, [&](Group group) {
      const bool is_dots = is_dots_group(group);
      for (int a = 0; is_dots && a < group.rank; ++a, ++rank) {
        shape[rank] = given.shape[group.axis + a];
        strides[rank] = own_strides[group.axis + a];
        axes[rank - picked] = shapes_.dots + names_.dots - group.rank + a;
      }
      for (const Part* part = group.first; !is_dots && part != group.end; ++part) {
        TW_TRY(require(part->name));
        if (part->name == kNoName && !part->picked) continue;
        const int at = part->picked ? brackets++ : rank++;
        shape[at] = length_of(*part);
        strides[at] = own_strides[group.axis];
        for (const Part* inner = part + 1; inner != group.end; ++inner)
          strides[at] = saturated_product(strides[at], length_of(*inner));
        if (!part->picked) axes[at - picked] = axis_of(job_, part->name);
      }
      return c::kOk;
    }));
    if (rank > kMaxRank) return too_many_axes();
    TW_TRY(place(job_, i, {given.data, given.dtype, rank, shape, strides}, axes));
    for (int n = 0; n < picked; ++n) job_.tensor[i].table.length[n] = shape[n];
    return c::kOk;
  }

 private:
  static i64 saturated_product(i64 a, i64 b) {
    return __builtin_mul_overflow(a, b, &a) ? highest<i64>() : a;
  }

  const c::Tensor& tensor(int i) const {
    return i < job_.inputs ? call_.inputs[i] : call_.outputs[i - job_.inputs];
  }
  bool knows(int name) const { return name == kNoName || names_.known >> name & 1; }
  i64 length_of(const Part& part) const {
    return part.name == kNoName ? part.length : names_.length[part.name];
  }
  bool is_dots_group(Group group) const {
    return shapes_.dots >= 0 && group.first->name == shapes_.dots;
  }
  int items_of(int i) const {
    const Span<Part> parts = shapes_.parts[i];
    return parts.size == 0 ? 0 : parts.end()[-1].axis + 1;
  }
  // An input of rank 0, or a number, stands for any shape that has no brackets.
  bool is_single(int i) const {
    return tensor(i).rank == 0 && i < job_.inputs && job_.tensor[i].info->subscripts == 0;
  }

  template <class Visit>
  c::Status each_group(int i, Visit visit) const {
    const Span<Part> parts = shapes_.parts[i];
    Group group{parts.begin(), parts.begin(), 0, 0};
    while (!is_single(i) && group.end != parts.end()) {
      group = {group.end, group.end, group.axis + group.rank, 1};
      while (group.end != parts.end() && group.end->axis == group.first->axis) ++group.end;
      if (is_dots_group(group)) group.rank = tensor(i).rank - items_of(i) + 1;
      TW_TRY(visit(group));
    }
    return c::kOk;
  }

  // The group of "..." in the shape of tensor i. Its `first` is null if there is none.
  Group dots_of(int i) const {
    for (const Part& part : shapes_.parts[i]) {
      if (shapes_.dots >= 0 && part.name == shapes_.dots && !is_single(i))
        return {&part, &part + 1, part.axis, tensor(i).rank - items_of(i) + 1};
    }
    return {};
  }

  c::Status check_rank(int i) const {
    const Group dots = dots_of(i);
    if (is_single(i) || (dots.first ? dots.rank >= 0 : tensor(i).rank == items_of(i)))
      return c::kOk;
    return refuse(i, Text().add("must have %d%s axes, for \"%s\"", items_of(i) - !!dots.first,
                                dots.first ? " or more" : "", job_.tensor[i].info->shape));
  }

  void give(int name, i64 length, int giver) {
    names_.length[name] = length;
    names_.giver[name] = giver;
    names_.known |= 1u << name;
  }

  c::Status take_formula(int name, bool& is_waiting) {
    const AxisName& axis = shapes_.names.data[name];
    if (axis.length.size == 0 || names_.computed >> name & 1) return c::kOk;
    if (names_in(axis.length, Term::kLength) & ~names_.known) return is_waiting = true, c::kOk;
    i64 length = 0;
    TW_TRY(evaluate(job_, axis.length, kNoName, length));
    names_.computed |= 1u << name;
    if (length < 0) {
      return fail(c::kInvalidArgument,
                  "%s: the length of %s comes to %lld; check the scalars and the shapes that it "
                  "follows from",
                  job_.op->info.name, axis.name, wide(length));
    }
    if (!knows(name)) give(name, length, kByFormula);
    if (length == names_.length[name]) return c::kOk;
    Text reason;
    add_reason(reason, name);
    return fail(c::kInvalidArgument, "%s: `lengths` makes %s %lld, but %s", job_.op->info.name,
                axis.name, wide(length), reason.c_str());
  }

  c::Status take_group(int i, Group group, bool& is_waiting) {
    if (is_dots_group(group)) return c::kOk;
    const i64 length = tensor(i).shape[group.axis];
    i64 product = 1;
    int unknown = 0, name = kNoName;
    for (const Part* part = group.first; part != group.end; ++part) {
      if (knows(part->name)) {
        product = saturated_product(product, length_of(*part));
      } else {
        ++unknown, name = part->name;
      }
    }
    if (unknown > 1 || (unknown == 1 && product == 0 && length == 0))
      return is_waiting = true, c::kOk;
    if (unknown == 0 && length == product) return c::kOk;
    if (unknown == 1 && product == 1) return give(name, length, i), c::kOk;
    if (unknown == 1 && product != 0 && length % product == 0)
      return give(name, length / product, i), c::kOk;
    return refuse_group(i, group, unknown ? "is no multiple of" : "must be", product);
  }

  void add_reason(Text& text, int name) const {
    const int giver = names_.giver[name];
    text.add("%s is %lld ", shapes_.names.data[name].name, wide(names_.length[name]));
    if (giver == kByFormula) return void(text.add("by `lengths`"));
    text.add("in '%s' of shape ", job_.tensor[giver].info->name)
        .add_list(tensor(giver).shape, tensor(giver).rank);
  }

  __attribute__((cold)) c::Status refuse_group(int i, Group group, const char* wanted,
                                               i64 product) const {
    const bool is_one = group.end == group.first + 1;
    Text text, reasons;
    text.add("has %lld along %s", wide(tensor(i).shape[group.axis]), is_one ? "" : "(");
    for (const Part* part = group.first; part != group.end; ++part) {
      text.add("%s%s", part == group.first ? "" : " ", part->picked ? "[" : "");
      part->name == kNoName ? text.add("%lld", wide(part->length))
                            : text.add("%s", shapes_.names.data[part->name].name);
      text.add("%s", part->picked ? "]" : "");
      if (part->name != kNoName && knows(part->name))
        add_reason(reasons.add("%s", *reasons.c_str() ? " and " : ": "), part->name);
    }
    return refuse(i, text.add("%s, which %s %lld%s", is_one ? "" : ")", wanted, wide(product),
                              reasons.c_str()));
  }

  c::Status refuse(int i, const Text& problem) const {
    return fail(c::kInvalidArgument, "%s: %s '%s' of shape %s %s", job_.op->info.name,
                job_.tensor[i].role(), job_.tensor[i].info->name,
                Text().add_list(tensor(i).shape, tensor(i).rank).c_str(), problem.c_str());
  }

  c::Status too_many_axes() const {
    return fail(c::kInvalidArgument,
                "%s: with those of ..., the call has more than %d axes; merge some of them",
                job_.op->info.name, kMaxRank);
  }

  const c::Call& call_;
  Job& job_;
  const Shapes& shapes_;
  Job::Names& names_;
};

}  // namespace

c::Status read_named_inputs(const c::Call& call, Job& job) {
  if (call.num_axes != 0) {
    return fail(c::kInvalidArgument, "%s names its reduced axes, so a call gives none",
                job.op->info.name);
  }
  Blend unused;
  TW_TRY(read_scalars(job.op->info, call, TW_C_CONSTANT(I64), job.names.scalars, unused));
  job.names.known = job.names.computed = 0;
  Reader reader(call, job);
  TW_TRY(reader.learn(0, job.inputs));
  TW_TRY(reader.lay_out_axes());
  for (int name = 0; name < job.op->shapes->names.size; ++name) {
    if (job.op->shapes->names.data[name].length.size != 0) TW_TRY(reader.require(name));
  }
  for (int i = 0; i < job.inputs; ++i) TW_TRY(reader.place_tensor(i));
  return c::kOk;
}

c::Status read_named_outputs(const c::Call& call, Job& job) {
  Reader reader(call, job);
  TW_TRY(reader.learn(job.inputs, job.tensors));
  for (int i = job.inputs; i < job.tensors; ++i) {
    TW_TRY(reader.match_dots(i));
    TW_TRY(reader.place_tensor(i));
  }
  return c::kOk;
}

int named_output_shape(const Job& job, int output, i64* shape) {
  const Shapes& shapes = *job.op->shapes;
  int rank = 0, item = -1;
  for (const Part& part : shapes.parts[job.inputs + output]) {
    const bool is_dots = shapes.dots >= 0 && part.name == shapes.dots;
    const int added = is_dots ? job.names.dots : part.axis != item;
    if (rank + added > kMaxRank) return -1;
    for (int a = 0; a < added; ++a) shape[rank++] = is_dots ? job.length[shapes.dots + a] : 1;
    item = part.axis;
    const i64 length = is_dots                ? 1
                       : part.name == kNoName ? part.length
                                              : job.names.length[part.name];
    if (!is_dots && !multiply(shape[rank - 1], length, shape[rank - 1])) return -1;
  }
  return rank;
}

}  // namespace TW_ABI
}  // namespace tilewright
