// Plans a permute: lays its box out in shared memory, and deals the box to a block's threads.

#include "tilewright/runtime/planners/permute_box.hpp"
#include "tilewright/runtime/planners/planners.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

constexpr int kUnitSize = platform::kMaxAccessBytes;
// The bytes of a box, over all staged inputs. A larger box has longer spans, but fewer blocks fit a
// compute unit.
constexpr int kBoxBytes = 32768;
// An aligned transpose needs less, since its spans can be shorter. 1-byte elements with an aligned
// output get this size too.
constexpr int kPlainBoxBytes = 16384;
constexpr int kLeastPermutedBytes = 4096;
// The usual threads of a block. A thread computes an address in shared memory for each element of a
// run, which costs least for wide elements. So their misaligned transposes get twice as many
// threads, and 1-byte elements get half as many.
constexpr int kBoxThreads = 256;
// Misaligned output spans get a halo up to the next sector boundary, if that lengthens them by at
// most kMostHaloPercent. Otherwise they are made kSharedSectorBias times as long as the input's
// spans, so that fewer sectors are shared between blocks.
constexpr int kSectorBytes = 32;
constexpr int kMostHaloPercent = 50;
constexpr int kSharedSectorBias = 4;

// Spans are cut at multiples of this, so that they hold whole sectors of memory.
constexpr int kCutBytes = 64;
// A broadcast input of up to this size stays in the cache, however it is read.
constexpr int kCachedBytes = 1 << 20;

// A span gets more lanes than this only if the block has threads to spare. Otherwise many threads
// could be left over, too few to take another span.
constexpr int kMostLanes = 64;

// The output's first dimensions, as far as every unstaged operand steps evenly across them.
Chain output_dims(const Layout& layout, u32 staged) {
  Chain chain;
  chain.push_back(0);
  for (int d = 1; d < layout.kept.count; ++d) {
    const Layout::Dim& inner = layout.kept[d - 1];
    for (int i = 0; i < layout.operands; ++i) {
      const bool even = u64(layout.kept[d].stride[i]) == u64(inner.stride[i]) * u64(inner.length);
      if (!even && !(staged >> i & 1)) return chain;
    }
    chain.push_back(d);
  }
  return chain;
}

// A bit for each input that has the same strides and element size as `lead`.
u32 twins_of(const Layout& layout, int lead) {
  u32 twins = 0;
  for (int i = 0; i < layout.counts.inputs; ++i) {
    bool same = layout.size[i] == layout.size[lead];
    for (int d = 0; d < layout.kept.count; ++d)
      same &= layout.kept[d].stride[i] == layout.kept[d].stride[lead];
    twins |= u32(same) << i;
  }
  return twins;
}

class PermutePlanner {
 public:
  PermutePlanner(const Layout& layout, int lead, int box_bytes, Setup& setup)
      : layout_(layout),
        dims_(layout.kept),
        lead_(lead),
        size_(layout.size[lead]),
        setup_(setup),
        args_(setup.args.as<PermuteWalk>()),
        walk_(args_.walk = {}) {
    walk_.staged = twins_of(layout, lead);
    in_ = contiguous_dims(dims_, lead);
    out_ = output_dims(layout, walk_.staged);
    const auto choose = [&](int bytes, int bias) {
      box_ = choose_box(dims_, in_, out_, bytes / (size_ * regions()), kCutBytes / size_, bias);
    };
    walk_.threads = kBoxThreads;
    choose(box_bytes, size_ >= 4 ? 2 : 1);
    const bool is_transpose = box_.in_span.count == 1 && box_.out_span.count == 1;
    if (shares_sectors()) {
      if (size_ >= 4 && is_transpose)
        walk_.threads = lesser(2 * kBoxThreads, setup.kernel->max_threads);
      if (add_halo()) return;
      choose(box_bytes, kSharedSectorBias);
      if (shares_sectors()) add_halo();
    } else if (size_ > 1 && is_transpose && spans_aligned(box_.in_span, lead, kSectorBytes)) {
      choose(lesser(box_bytes, +kPlainBoxBytes), 1);
    } else if (size_ == 1) {
      walk_.threads = kBoxThreads / 2;
      choose(lesser(box_bytes, +kPlainBoxBytes), 1);
    }
  }

  Refusal plan() {
    if (box_.in_span.count == 0 || box_.out_span.count == 0)
      return "too many inputs are transposed";
    for (int i = 0; i < layout_.operands; ++i) {
      if (reach(i, 1) + reach(i, -1) >= highest<i32>() / 2) {
        return "offsets within its box have 32 bits, and the strides are too large";
      }
    }
    if (const Refusal refusal = set_grid()) return refusal;
    lay_out();
    setup_.grid.shared_bytes = walk_.region_bytes * regions();
    if (setup_.grid.shared_bytes > kMaxSharedBytes)
      return "the input's contiguous spans are too short";
    deal();
    return nullptr;
  }

 private:
  int regions() const { return __builtin_popcount(walk_.staged); }

  bool is_contiguous() const { return dims_[0].stride[layout_.lead] == 1; }
  int per_sector() const {
    return greater(kSectorBytes / layout_.size[layout_.lead], setup_.kernel->vector);
  }
  int loaded(int d) const { return box_.extent[d] + (d == halo_dim_ ? halo_ : 0); }

  // Whether neighbouring boxes would write parts of the same sector. The planner knows addresses
  // only modulo 16, so it takes one that is aligned to 16 bytes as aligned to a sector.
  bool shares_sectors() const {
    return is_contiguous() && box_.out_span.count > 0 &&
           !spans_aligned(box_.out_span, layout_.lead, kSectorBytes);
  }

  bool add_halo() {
    const int d = box_.out_span.dim[box_.out_span.count - 1];
    int inner = 1;
    for (const int before : box_.out_span) inner *= before == d ? 1 : box_.extent[before];
    const int halo = ceil_div(per_sector() - 1, inner);
    if (box_.extent[d] == dims_[d].length || box_.in_span.has(d) ||
        halo * 100 > box_.extent[d] * kMostHaloPercent)
      return false;
    halo_dim_ = d;
    halo_ = halo;
    return true;
  }

  // How many elements the box extends from its corner in operand i, forwards or backwards.
  i64 reach(int i, int direction) const {
    i64 elements = 0;
    for (int d = 0; d < dims_.count; ++d)
      elements += greater<i64>(dims_[d].stride[i] * direction, 0) * (loaded(d) - 1);
    return elements;
  }

  // Whether all of operand i's spans start at a multiple of `bytes`.
  bool spans_aligned(const Chain& span, int i, int bytes) const {
    i64 bits = layout_.misalignment[i];
    for (int d = 0; d < dims_.count; ++d) {
      const i64 step = dims_[d].stride[i] * layout_.size[i];
      if (!span.has(d)) bits |= step;
      if (span.has(d) && box_.extent[d] < dims_[d].length) bits |= step * box_.extent[d];
    }
    return bits % bytes == 0;
  }

  Refusal set_grid() {
    const Chain order = grid_order(dims_, box_, in_, out_);
    if (PermuteWalk::kFirstGridAxis + order.count > PermuteWalk::kAxes)
      return "too many axes lie outside its box";
    int axis = PermuteWalk::kFirstGridAxis, cuts = 0, cut_bit[kMaxRank] = {};
    setup_.grid = {1, walk_.threads};
    for (const int d : order) {
      const int extent = box_.extent[d];
      if (extent > 1) cut_bit[d] = 1 << cuts++;
      if (d == halo_dim_) walk_.halo_axis = axis;
      walk_.cut_bit[axis] = cut_bit[d];
      args_.axis[axis] = {Extent::of(ceil_div<i64>(dims_[d].length, extent)), 0};
      for (int i = 0; i < layout_.operands; ++i)
        args_.operand[i].stride[axis] = dims_[d].stride[i] * extent;
      setup_.grid.blocks *= args_.axis[axis++].extent.length;
    }
    walk_.grid_end = axis;

    for (int last = 0; last < 8; ++last) {
      PermuteWalk::Size& size = walk_.size[last] = {1, 1, 1, 1, 1};
      for (int d = 0; d < dims_.count; ++d) {
        if (box_.extent[d] == 1) continue;
        const int rest = int((dims_[d].length - 1) % box_.extent[d] + 1);
        const int own = last & cut_bit[d] ? rest : box_.extent[d];
        const int left = last & cut_bit[d]                 ? rest
                         : last & PermuteWalk::kBeforeLast ? own + rest
                                                           : loaded(d);
        const u16 with_halo = u16(lesser(loaded(d), left));
        (box_.in_span.has(d) ? size.in_length : size.in_spans) *= with_halo;
        (box_.out_span.has(d) ? size.out_length : size.out_spans) *= u16(own);
        if (box_.out_span.has(d)) size.out_loaded *= with_halo;
      }
    }
    return setup_.grid.blocks < highest<i32>() ? nullptr : "it counts boxes with 32 bits";
  }

  // The factors by which ShortAxes::Digits gives an offset along the chain.
  template <class T, class Stride>
  void set_factors(T* factors, const Chain& chain, Stride stride) const {
    i64 carried = 0;
    for (int n = 0; n < ShortAxes::kMost; ++n) {
      factors[n] = n < chain.count ? T(stride(chain.dim[n]) - carried) : 0;
      if (n < chain.count) carried = stride(chain.dim[n]) * box_.extent[chain.dim[n]];
    }
  }

  ShortAxes short_axes(const Chain& chain) const {
    ShortAxes axes{};
    for (int n = 0, length = 1; n + 1 < chain.count; ++n) {
      axes.inverse[n] = ShortAxes::inverse_of(length *= box_.extent[chain.dim[n]]);
    }
    set_factors(axes.shared, chain, [&](int d) { return shared_[d] * size_; });
    return axes;
  }

  // Gives the box its strides in shared memory: dense along the input's spans, and equal to the
  // input's modulo 16 bytes across them.
  void lay_out() {
    bool aligned = true;
    for (int i = 0; i < layout_.counts.inputs; ++i) {
      if (walk_.staged >> i & 1) aligned &= spans_aligned(box_.in_span, i, kUnitSize);
    }
    // Misaligned spans are kept apart, so that no unit belongs to two.
    const int per_unit = kUnitSize / size_;
    i64 used = walk_.size[0].in_length + (aligned ? 0 : per_unit - 1);
    walk_.units = Extent::of(ceil_div<i64>(used, per_unit));
    for (const int d : box_.in_span) shared_[d] = dims_[d].stride[lead_];
    for (const int d : box_.in_spans) {
      shared_[d] = used + ((dims_[d].stride[lead_] - used) & (per_unit - 1));
      used = shared_[d] * loaded(d);
    }
    walk_.region_bytes = int(round_up<i64>(used * size_ + (aligned ? 0 : kUnitSize), 128));

    walk_.in_spans = short_axes(box_.in_spans);
    walk_.out_span = short_axes(box_.out_span);
    walk_.out_spans = short_axes(box_.out_spans);
    set_factors(walk_.in_steps, box_.in_spans, [&](int d) { return dims_[d].stride[lead_]; });
    walk_.in_before = u64(reach(lead_, -1) * size_);
    walk_.in_after = u64((reach(lead_, 1) + 1) * size_);
    setup_.set_axis<PermuteWalk>(kInnerN, layout_, dims_[0]);
    for (int i = 0; i < layout_.operands; ++i) {
      set_factors(args_.operand[i].span_factors, box_.out_spans,
                  [&](int d) { return dims_[d].stride[i]; });
    }
  }

  // Decides which thread writes which elements, so that stores are wide and banks do not clash.
  void deal() {
    const int output = layout_.lead, vector = setup_.kernel->vector, threads = setup_.grid.threads;
    const PermuteWalk::Size size = walk_.size[0];
    const bool aligned =
        spans_aligned(box_.out_span, output, lesser(vector * layout_.size[output], kUnitSize));
    walk_.interleaved = !is_contiguous();
    walk_.peel_mask = u8(halo_ != 0                    ? per_sector() - 1
                         : is_contiguous() && !aligned ? vector - 1
                                                       : 0);
    const int runs = ceil_div(halo_ != 0 ? round_up<int>(size.out_length, per_sector())
                                         : size.out_length + walk_.peel_mask,
                              vector);
    const int lanes = ceil_div(runs, ceil_div(runs, greater(threads / size.out_spans, kMostLanes)));
    walk_.lanes = Extent::of(lanes);

    // Neighbouring lanes read this many bytes apart. The swizzle moves the bits in which they
    // differ down to those that pick a 16-byte group of banks.
    const int zeros = __builtin_ctzll(u64(shared_[0] * size_ * (walk_.interleaved ? 1 : vector)));
    walk_.swizzle_shift = u8(zeros <= 4 ? PermuteWalk::kNoSwizzle : greater(zeros - 4, 3));
    walk_.quads = !walk_.interleaved && zeros > 4 && lanes % 8 == 0 && lanes <= threads / 4 &&
                  size.out_spans >= 4;
    walk_.turns = !walk_.interleaved && !walk_.quads && vector >= 4 && vector * size_ >= kUnitSize;
    walk_.spans_at_once = walk_.quads ? threads / 4 / lanes * 4 : threads / lanes;
  }

  const Layout& layout_;
  const Layout::Dims& dims_;
  const int lead_, size_;
  Setup& setup_;
  Arguments<PermuteWalk>& args_;
  PermuteWalk& walk_;
  Chain in_, out_;
  Box box_;
  int halo_dim_ = -1, halo_ = 0;

  i64 shared_[kMaxRank] = {};  // each dimension's stride in shared memory
};

}  // namespace

int transposed_input(const Layout& layout) {
  // Staging does more for an input that is strided along the output's lines.
  const auto gain = [&](int i) { return u64(layout.span[i]) << (layout.kept[0].stride[i] > 1); };
  int found = -1;
  for (int i = 0; i < layout.counts.inputs; ++i) {
    const Chain chain = contiguous_dims(layout.kept, i);
    bool reordered = false, broadcast = false;
    for (int n = 0; n < chain.count; ++n) reordered |= chain.dim[n] != n;
    for (int d = 0; d < layout.kept.count; ++d) broadcast |= layout.kept[d].stride[i] == 0;
    if (broadcast && layout.span[i] <= kCachedBytes) continue;
    if (reordered && (found < 0 || gain(i) > gain(found))) found = i;
  }
  return found;
}

Refusal plan_permute(const Request& request, Setup& setup) {
  const Layout& layout = request.layout;
  const int lead = transposed_input(layout);
  if (lead < 0) return "no input is contiguous in another order than the output";
  // A small tensor gets smaller boxes, so that every unit has some; so does one whose padding in
  // shared memory would be too much.
  const i64 even_share = layout.rows * layout.size[lead] / (2 * request.device.compute_units);
  for (int bytes = int(clamped<i64>(floor_pow2(even_share), kLeastPermutedBytes, kBoxBytes));;
       bytes /= 2) {
    const Refusal refusal = PermutePlanner(layout, lead, bytes, setup).plan();
    if (!refusal || bytes <= kLeastPermutedBytes) return refusal;
  }
}

}  // namespace TW_ABI
}  // namespace tilewright
