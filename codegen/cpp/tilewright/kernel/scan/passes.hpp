// The Source, as in stages/stages.hpp, for ops with scans. Each pass takes its row in chunks, in
// the order of `index` or against it, and computes the scans that it needs on the way. The Team,
// AlongRows or AcrossRows, says which thread has which elements of a chunk.
#pragma once

#include "tilewright/kernel/scan/marks.hpp"
#include "tilewright/kernel/scan/scan_values.hpp"
#include "tilewright/kernel/stages/stages.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol, class Team>
class OrderedPasses : public Team {
  static constexpr int V = Team::V, U = Team::U, R = Team::kRows;
  using Functor = typename P::Functor;
  using Functors = Functor[R];
  using Scans = decltype(detail::scan_states<R>(typename Functor::Stages{}));
  using Ways = Directions<typename Functor::Stages>;
  static constexpr u32 kSums = Traits<P>::kSums, kRanks = Traits<P>::kRanks;
  template <u32 Stages>
  static constexpr u32 kReadBy = detail::read_by_some(typename Functor::Stages{}, Stages);

 public:
  static constexpr bool kSplits = kRanks == 0;

  static TW_DEVICE void run(const typename Team::Args& args) {
    OrderedPasses source(args);
    args.await_memory();
    run_stages<P, Pol>(args, source);
  }

  template <int S>
  TW_DEVICE void take(const Functors& functors, StateOf<P, S> (&states)[R]) const {
    using Own = StageOf<P, S>;
    if constexpr (kKeepsOrder<typename Own::Reducer>) {
      // The threads' elements interleave, so a plain reduction would merge them out of order. Run
      // the scan itself instead, and take its final total.
      const Scans ends =
          visit<Own::kReads, Own::kScans | 1u << S>(functors, [](const auto&, const auto&) {});
      TW_UNROLL for (int r = 0; r < R; ++r) {
        if (this->share.n == 0) states[r] = get<S>(ends).rows[r];
      }
    } else {
      visit<Own::kReads, Own::kScans>(functors, [&](const auto& inputs, const auto& where) {
        typename Own::Reducer::Value values[U][V];
        terms<S>(values, functors, inputs, where);
        this->template reduce<typename Own::Reducer>(states, values, where);
      });
    }
  }

  template <int S>
  TW_DEVICE void start_sum(const StateOf<P, S> (&starts)[R]) {
    TW_UNROLL for (int r = 0; r < R; ++r) get<S>(scans_).rows[r] = starts[r];
    face<S + 1>();
  }

  template <int S>
  TW_DEVICE void select(const Functors& functors) {
    using Own = StageOf<P, S>;
    auto& list = get<S>(scans_);
    list = {list_memory(2 + bit_count(kRanks & ((1u << S) - 1))), functors[0].limit(At<S>{})};
    const auto take_runs = [&](const auto& inputs, const auto& where) {
      StateOf<P, S> values[U][V];
      terms<S>(values, functors, inputs, where);
      i32 first[U];
      TW_UNROLL for (int k = 0; k < U; ++k) first[k] = i32(where.index(k));
      list.take(values, first, where.count, this->team(), scratch_);
    };
    if constexpr (Own::kScans & kSums) {
      visit<Own::kReads, Own::kScans, /*Back=*/false>(functors, take_runs);
    } else {
      // A long row is first sifted: see `sift`. Its k largest elements lie in the k best piles, so
      // only those piles are read again.
      const OrderedWalk& walk = this->args_.walk;
      const bool sifts = walk.sift_turns.length != 0;
      auto piles = list;
      if (sifts) list.start_above(piles = sift<S>(functors));
      const int threads = this->share.threads_n, pile_steps = 2 * U * threads;
      const i32 runs = sifts ? list.limit() * i32(walk.sift_turns.length) : i32(walk.steps);
      Scans scans = scans_;
      TW_ROLLED for (i32 done = 0; done < runs; done += lesser(U * threads, runs - done)) {
        const auto where = this->template runs_at<U>([&](int k) -> i64 {
          const i64 run = i64(done) + k * threads + this->share.n;
          if (!sifts) return run;
          const Division<i32> at = walk.sift_turns.divide(i32(run));
          if (at.quotient >= piles.size()) return walk.steps;
          return at.remainder * pile_steps + (piles.index_at(at.quotient) & (pile_steps - 1));
        });
        take_chunk<Own::kReads, Own::kScans, V, U>(functors, where, scans, take_runs);
      }
      if (sifts) pile_memory_ = piles.memory();
    }
  }

  TW_DEVICE void write(const Functors& functors) const {
    constexpr u32 kReads = Traits<P>::kLastReads, kScans = Functor::kLastScans;
    const auto store = [&](const auto& inputs, const auto& where) {
      constexpr int kWidth = sizeof inputs.carried[0] / sizeof inputs.carried[0][0];
      TW_UNROLL for (int k = 0; k < int(sizeof where.count / sizeof(int)); ++k) {
        if (where.count[k] == 0) continue;
        store_outputs<P, kWidth, Pol::kStreaming, R>(this->args_, where, k, functors, [&](int e) {
          return output_values(functors[e % R], inputs, k, e, index_at(where, k, e));
        });
      }
    };
    if constexpr (Functor::kWinners >= 0) {
      // Every output is subscripted by the rank. If none is longer than k along that subscript,
      // only the k elements in the list can be stored, so only they are read again.
      const auto& list = get<Functor::kWinners>(scans_);
      bool sparse = true;
      for_each<Traits<P>::kOutputs>([&](auto at) {
        constexpr int kOperand = Traits<P>::kInputs + decltype(at)::value;
        sparse &= this->args_.template table<kOperand>().length[0] <= list.limit();
      });
      if (sparse) {
        Scans scans = scans_;
        TW_ROLLED for (int n = this->share.n; n < list.size(); n += this->share.threads_n) {
          take_chunk<kReads, kScans, 1, 1>(functors, this->element_at(list.index_at(n)), scans,
                                           store);
        }
        return;
      }
    }
    visit<kReads, kScans>(functors, store);
  }

 private:
  TW_DEVICE explicit OrderedPasses(const typename Team::Args& args)
      : Team(args), part_(this->share.part) {
    face<0>();
    for_each<Traits<P>::kStages>([&](auto stage) { this->clear(stage); });
    if constexpr (kRanks != 0) {
      const int first_thread = platform::thread_id() - this->share.n;
      scratch_ = {reinterpret_cast<i32*>(platform::shared_memory()),
                  offers() + first_thread * kEntryBytes, list_memory(0), args.walk.threads};
      pile_memory_ = list_memory(1);
    }
  }

  template <int S>
  TW_DEVICE void clear(At<S>) {
    if constexpr (StageOf<P, S>::kSums) {
      TW_UNROLL for (auto& sum : get<S>(scans_).rows) sum = StageOf<P, S>::Reducer::identity();
    }
  }

  // A part of a split row starts from the total of the parts with lower numbers. So this renumbers
  // the parts in `share` to follow the direction of the first running sum at or after stage S.
  template <int S>
  TW_DEVICE void face() {
    constexpr u32 kLater = kSums >> S << S, kNext = kLater & (~kLater + 1);
    this->share.part = Traits<P>::kReversed & kNext ? this->args_.split.parts - 1 - part_ : part_;
  }

  static TW_DEVICE char* offers() {
    return platform::shared_memory() + offers_offset(Traits<P>::kStateBytes);
  }
  TW_DEVICE char* list_memory(int number) const {
    return offers() + this->args_.walk.threads * kEntryBytes +
           (this->m_ * (bit_count(kRanks) + 2) + number) * this->args_.walk.list_bytes;
  }

  template <class Where>
  static TW_DEVICE i64 index_at(const Where& where, int k, int e) {
    return where.index(k) + (where.axis == kInnerN ? e : 0);
  }

  template <int S, class T, int N, int Width, class Inputs, class Where>
  static TW_DEVICE void terms(T (&values)[N][Width], const Functors& functors, const Inputs& inputs,
                              const Where& where) {
    TW_UNROLL for (int k = 0; k < N; ++k) {
      TW_UNROLL for (int e = 0; e < Width; ++e) values[k][e] =
          stage_value<S>(functors[e % R], inputs, k, e, index_at(where, k, e));
    }
  }

  // Divides a row into piles, and returns the k piles with the largest maxima, each with the number
  // of the run that holds its maximum. A pile is the runs at one position in every pair of chunks.
  // They all belong to one thread, which therefore finds the pile's maximum with no barrier.
  template <int S>
  TW_DEVICE auto sift(const Functors& functors) {
    using Own = StageOf<P, S>;
    using Compare = typename Own::Reducer;
    StateOf<P, S> best[2 * U][1];
    i32 turns[2 * U];
    TW_UNROLL for (int pile = 0; pile < 2 * U; ++pile) best[pile][0] = Compare::identity(),
                                                       turns[pile] = 0;
    Scans scans = scans_;
    TW_ROLLED for (i32 turn = 0; turn < this->args_.walk.sift_turns.length; ++turn) {
      TW_UNROLL for (int half = 0; half < 2; ++half) {
        const auto runs = this->runs_of(2 * turn + half);
        prefetch<Own::kReads>(runs);
        take_chunk<Own::kReads, Own::kScans, V, U>(
            functors, runs, scans, [&](const auto& inputs, const auto& where) {
              StateOf<P, S> values[U][V];
              terms<S>(values, functors, inputs, where);
              TW_UNROLL for (int k = 0; k < U; ++k) {
                StateOf<P, S> largest = Compare::identity();
                if (where.count[k] == V) {
                  largest = thread_reduce<Compare>(largest, values[k]);
                } else {
                  TW_UNROLL for (int e = 0; e + 1 < V; ++e) {
                    if (e < where.count[k]) largest = Compare::take(largest, values[k][e]);
                  }
                }
                const int pile = half * U + k;
                if (Compare::update(best[pile][0], largest)) turns[pile] = turn;
              }
            });
      }
    }
    int exists[2 * U];
    StateOf<P, S> largest = Compare::identity();
    TW_UNROLL for (int pile = 0; pile < 2 * U; ++pile) {
      turns[pile] = i32(this->step_of(2 * turns[pile] + pile / U, pile % U));
      largest = Compare::take(largest, best[pile][0]);
      exists[pile] = this->group.rows.count[0];
    }
    TopList<Compare> piles(pile_memory_, functors[0].limit(At<S>{}));
    piles.start_near(largest, this->team(), scratch_);
    piles.take(best, turns, exists, this->team(), scratch_);
    return piles;
  }

  // Prefetches the corresponding runs of the next chunk.
  template <u32 Reads, bool Back = false, class Where>
  TW_DEVICE void prefetch(const Where& runs) const {
    const auto& args = this->args_;
    const i64 ahead = Back ? -args.walk.ahead : args.walk.ahead;
    if (ahead == 0 || runs.count[U - 1] == 0 ||
        (Back ? runs.index(0) + ahead < 0 : runs.index(U - 1) + ahead >= args.constants.count))
      return;
    for_each<Traits<P>::kInputs>([&](auto at) {
      constexpr int i = decltype(at)::value;
      using T = FullType<P, i>;
      if constexpr (!kHasCursor<T> && (Reads & ~Traits<P>::kGathered) >> i & 1) {
        const i64 distance = ahead * args.operand[i].stride[kInnerN];
        if (distance == 0 || (args.operand[i].stride[kInnerM] == 0 && i != 0)) return;
        TW_UNROLL for (int k = 0; k < U; ++k)
            platform::prefetch(runs.template address<T>(args, i, k) + distance);
      }
    });
  }

  // Calls use(inputs, where) for each chunk of this block's part, with the scans of Wanted
  // computed. Returns the scans' states after the last chunk.
  template <u32 Reads, u32 Wanted, bool Back = Ways::goes_back(Wanted), class Use>
  TW_DEVICE Scans visit(const Functors& functors, Use use) const {
    constexpr u32 kMarked = Ways::marked(Wanted, Back);
    for_each<Traits<P>::kStages>(
        [&](auto stage) { this->template mark<decltype(stage)::value, kMarked>(functors); });
    return each_chunk<Reads, Wanted, Back, kMarked, -1>(functors, use);
  }

  template <int S, u32 Marked>
  TW_DEVICE void mark([[maybe_unused]] const Functors& functors) const {
    if constexpr (Marked >> S & 1) {
      using Own = StageOf<P, S>;
      if (this->args_.walk.chunks_per_part <= 1) return;
      platform::barrier();  // an earlier pass may still be reading these marks
      each_chunk<Own::kReads, Own::kScans | 1u << S, Own::kReverse, Marked & Own::kScans, S>(
          functors, [](const auto&, const auto&) {});
      platform::barrier();
    }
  }

  // The sums in Marked start each chunk from their marks. The sum of stage Marking writes its
  // marks.
  template <u32 Reads, u32 Wanted, bool Back, u32 Marked, int Marking, class Use>
  TW_DEVICE Scans each_chunk(const Functors& functors, Use use) const {
    const i64 count = this->args_.walk.chunks_per_part;
    Scans scans = scans_;
    TW_ROLLED for (i64 turn = 0; turn < count; ++turn) {
      const i64 chunk = Back ? count - 1 - turn : turn;
      for_each<Traits<P>::kStages>([&](auto stage) {
        this->template use_marks<decltype(stage)::value, Marked, Marking>(scans, chunk);
      });
      const auto runs = this->runs_of(part_ * count + chunk);
      prefetch<Reads, Back>(runs);
      take_chunk<Reads, Wanted, V, U>(functors, runs, scans, use);
    }
    return scans;
  }

  template <int S, u32 Marked, int Marking>
  TW_DEVICE void use_marks([[maybe_unused]] Scans& scans, [[maybe_unused]] i64 chunk) const {
    if constexpr (S == Marking || Marked >> S & 1) {
      const OrderedWalk& walk = this->args_.walk;
      if (S == Marking ? this->share.n != 0 : walk.chunks_per_part <= 1) return;
      auto *marks = marks_of<P, S>(walk, chunk) + this->m_ * R, *sums = get<S>(scans).rows;
      TW_UNROLL for (int r = 0; r < R; ++r) S == Marking ? marks[r] = sums[r] : sums[r] = marks[r];
    }
  }

  template <u32 Reads, u32 Wanted, int Width, int N, class Where, class Use>
  TW_DEVICE void take_chunk(const Functors& functors, const Where& runs, Scans& scans,
                            Use use) const {
    CarryingTile<P, Width, N> inputs;
    const ScannedRuns<Where, typename Functor::Carried, Width> where{runs, inputs.carried};
    inputs.template load<Reads, Pol::kStreaming>(this->args_, where);
    for_each<Traits<P>::kStages>([&](auto stage) {
      constexpr int S = decltype(stage)::value;
      if constexpr (Wanted >> S & 1) {
        // Subscripts may depend on earlier scans, so an input is gathered just before its first
        // use.
        gather<P, StageOf<P, S>::kReads & ~kReadBy<Wanted & ((1u << S) - 1)>, R>(
            inputs, this->args_, where, functors);
        work_out<S>(functors, inputs, where, get<S>(scans));
      }
    });
    gather<P, Reads & ~kReadBy<Wanted>, R>(inputs, this->args_, where, functors);
    use(inputs, where);
  }

  template <int S, int Width, int N, class Where, class State>
  TW_DEVICE void work_out(const Functors& functors, CarryingTile<P, Width, N>& inputs,
                          const Where& where, State& state) const {
    constexpr int kSlot = bit_count((kSums | kRanks) & ((1u << S) - 1));
    using Own = StageOf<P, S>;
    using Reducer = typename Own::Reducer;
    typename Reducer::Value values[N][Width];
    terms<S>(values, functors, inputs, where);
    const auto each = [&](auto body) {
      TW_UNROLL for (int k = 0; k < N; ++k) {
        TW_UNROLL for (int e = 0; e < Width; ++e) body(k, e, values[k][e]);
      }
    };
    if constexpr (Own::kRanks) {
      each([&](int k, int e, auto value) {
        get<kSlot>(inputs.carried[k][e]) = state.rank(value, i32(index_at(where, k, e)));
      });
    } else {
      StateOf<P, S> totals[N][Width];
      each([&](int k, int e, auto value) {
        totals[k][e] = Reducer::identity();
        if (e < where.count[k]) totals[k][e] = as_state<Reducer>(value);
      });
      this->template scan<Own>(totals, state.rows);
      each([&](int k, int e, auto) {
        get<kSlot>(inputs.carried[k][e]) = Reducer::result(totals[k][e]);
      });
    }
  }

  int part_;       // this block's part of the row, counted from the row's start
  Scans scans_{};  // as they are at the start of this block's part
  ListScratch scratch_{};
  char* pile_memory_ = nullptr;
};

}  // namespace TW_ABI
}  // namespace tilewright
