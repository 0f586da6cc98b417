// Copies a tile of one operand between global and shared memory, 16 aligned bytes at a time.
//
// The tile is a set of equal spans. A span is contiguous in memory, and may cover several axes: 16
// packed rows of 197 elements are one span. Each element's address in shared memory equals its
// global one modulo 16, so a span may start anywhere. The few elements before its first aligned
// chunk and after its last are copied one at a time.
#pragma once

#include "tilewright/block/tile_io.hpp"
#include "tilewright/kernel/fixed/distribution.hpp"
#include "tilewright/kernel/fixed/scratch.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class D, int I, class T, class Axes = CountTo<D::kRank>>
class Staging;

template <class D, int I, class T, int... A>
class Staging<D, I, T, Sequence<A...>> {
  template <int X>
  using Axis = typename D::template Axis<X>;
  static constexpr int kChunk = platform::kMaxAccessBytes, kSize = sizeof(T);
  static constexpr int kOffset = D::Tile::kAccesses[I].shared_offset;

  template <int X>
  static constexpr i64 kStep = D::template kStride<X, I> * kSize;
  template <int X>
  static constexpr int kSharedStep = D::template kSharedStride<X, I> * kSize;
  template <int X>
  static constexpr bool kInSpan = D::Tile::kAccesses[I].span_axes >> X & 1;
  // kMost is the most places that a tile has inside the tensor along an axis, and kSpansAlong the
  // number of spans along that axis.
  template <int X>
  static constexpr int kMost =
      X != D::kLast && Axis<X>::kTiles == 1 ? Axis<X>::kLeast : Axis<X>::kExtent;
  template <int X>
  static constexpr int kSpansAlong = kInSpan<X> || kStep<X> == 0 ? 1 : kMost<X>;

  static constexpr int kSpans = (kSpansAlong<A> * ...);
  static constexpr int kSpanBytes = kSize + ((kInSpan<A> ? (kMost<A> - 1) * kStep<A> : 0) + ...);
  static constexpr int kChunks = kSpanBytes / kChunk;

  // Whether the start of every tile, the start of every span, and both ends of every span are known
  // to be aligned. An aligned end has no single elements, so no code is compiled for them.
  static constexpr bool kTileAligned =
      D::Layout::kMisalignment[I] == 0 &&
      (((A != D::kLast && Axis<A>::kTiles == 1) || Axis<A>::kExtent * kStep<A> % kChunk == 0) &&
       ...);
  static constexpr bool kStartsAligned =
      kTileAligned && ((kSpansAlong<A> == 1 || kStep<A> % kChunk == 0) && ...);
  static constexpr bool kEndsAligned =
      kStartsAligned && kSpanBytes % kChunk == 0 &&
      ((!kInSpan<A> || Axis<A>::kLeast == kMost<A> || kStep<A> % kChunk == 0 ||
        (A != D::kLast && Axis<A>::kLeast * kStep<A> % kChunk == 0)) &&
       ...);
  // How many single elements a span may have at one end, rounded up to a power of two.
  static constexpr int kEdge = kChunk / kSize;
  static constexpr int kEdges = kEdge * (!kStartsAligned + !kEndsAligned);

 public:
  // `area` is the byte of shared memory from which the operands' offsets count.
  TW_DEVICE Staging(char* data, const typename D::Place& place, int area)
      : place_(place),
        global_(platform::anchored(data + place.template tile_offset<I>() * kSize)),
        shared_(Scratch::at(area + kOffset + (kTileAligned ? 0 : misalignment<kChunk>(global_)))) {}

  // The address of the tile's first element in shared memory.
  TW_DEVICE char* shared() const { return shared_; }

  // What a thread has loaded and not yet put into shared memory.
  struct InFlight {
    u32 chunks[platform::kAsyncCopies ? 1 : ceil_div(kSpans * kChunks, D::kThreads) + 1][4] = {};
    u32 edges[ceil_div(kSpans * kEdges, D::kThreads) + 1][2] = {};
  };

  // A load has two halves, so that all operands' loads start before a thread waits for any. The
  // tile is complete after both, platform::await_copies and a barrier.
  TW_DEVICE void start_load(InFlight& held) const {
    each_chunk([&](int k, char* global, char* shared) {
      if (platform::kAsyncCopies) {
        platform::copy_async(shared, global);
      } else {
        platform::load<kChunk>(held.chunks[k], global);
      }
    });
    each_edge([&](int k, char* global, char*) { platform::load<kSize>(held.edges[k], global); });
  }

  TW_DEVICE void finish_load(const InFlight& held) const {
    if constexpr (!platform::kAsyncCopies)
      each_chunk([&](int k, char*, char* to) { platform::store<kChunk>(to, held.chunks[k]); });
    each_edge([&](int k, char*, char* to) { platform::store<kSize>(to, held.edges[k]); });
  }

  // Copies the tile out to global memory. A barrier must separate it from the threads' writes to
  // shared memory. It writes whole spans, so an output's spans must have no gaps.
  TW_DEVICE void store() const {
    each_chunk([](int, char* global, char* shared) { move<kChunk>(global, shared); });
    each_edge([](int, char* global, char* shared) { move<kSize>(global, shared); });
  }

 private:
  struct Span {
    char* global;
    char* shared;
    int bytes;  // 0 if the tensor does not have it
    int head;   // the bytes before the first aligned address
  };

  template <int Bytes>
  static TW_DEVICE void move(char* to, const char* from) {
    u32 words[4];
    platform::load<Bytes>(words, from);
    platform::store<Bytes>(to, words);
  }

  TW_DEVICE Span span(u32 number) const {
    const int bytes = kSize + ((kInSpan<A> ? (place_.room[A] - 1) * int(kStep<A>) : 0) + ...);
    Span found{global_, shared(), bytes, 0};
    (enter<A>(found, number), ...);
    if (!kStartsAligned) found.head = (kChunk - misalignment<kChunk>(found.global)) % kChunk;
    return found;
  }

  // A span's number has one mixed-radix digit for each axis. This removes the digit of axis X from
  // `number`, and moves the span along that axis.
  template <int X>
  TW_DEVICE void enter([[maybe_unused]] Span& span, [[maybe_unused]] u32& number) const {
    if constexpr (kSpansAlong<X> > 1) {
      constexpr bool kIsSlowest = ((A <= X || kSpansAlong<A> == 1) && ...);
      const u32 digit = kIsSlowest ? number : number % kSpansAlong<X>;
      number /= kSpansAlong<X>;
      span.global += digit * kStep<X>;
      span.shared += digit * kSharedStep<X>;
      if (Axis<X>::kLeast != kMost<X> && int(digit) >= place_.room[X]) span.bytes = 0;
    }
  }

  // Every span has `Each` pieces, which the threads take in turn. For its k-th piece a thread calls
  // visit(k, span, piece, further), where piece + further is the piece's number in its span.
  // `further` is a compile-time constant, so that it can become an instruction's immediate offset.
  template <int Each, class Visit>
  TW_DEVICE void deal([[maybe_unused]] Visit visit) const {
    if constexpr (Each > 0) {
      constexpr int kPieces = kSpans * Each;
      const u32 thread = u32(platform::thread_id());
      TW_UNROLL for (int k = 0; k < ceil_div(kPieces, D::kThreads); ++k) {
        const u32 piece = k * D::kThreads + thread;
        if ((k + 1) * D::kThreads > kPieces && piece >= kPieces) continue;
        if (kSpans == 1) {
          visit(k, span(0), thread, k * D::kThreads);
        } else if (D::kThreads % Each == 0) {
          visit(k, span(k * (D::kThreads / Each) + thread / Each), thread % Each, 0);
        } else {
          visit(k, span(piece / Each), piece % Each, 0);
        }
      }
    }
  }

  template <class Copy>
  TW_DEVICE void each_chunk(Copy copy) const {
    deal<kChunks>([&](int k, const Span& span, u32 chunk, int further) {
      const u32 byte = u32(span.head) + chunk * kChunk;
      char* global = platform::anchored(span.global + byte) + further * kChunk;
      if (int(byte) <= span.bytes - (further + 1) * kChunk)
        copy(k, global, span.shared + byte + further * kChunk);
    });
  }

  template <class Copy>
  TW_DEVICE void each_edge(Copy copy) const {
    deal<kEdges>([&](int k, const Span& span, u32 piece, int further) {
      const int edge = int(piece) + further;
      const bool in_head = !kStartsAligned && edge < kEdge;
      const int tail = span.head + (greater(span.bytes - span.head, 0) & -kChunk);
      const int byte = (in_head ? 0 : tail) + edge % kEdge * kSize;
      if (byte < (in_head ? lesser(span.head, span.bytes) : span.bytes))
        copy(k, span.global + byte, span.shared + byte);
    });
  }

  const typename D::Place& place_;
  char* global_;
  char* shared_;
};

}  // namespace TW_ABI
}  // namespace tilewright
