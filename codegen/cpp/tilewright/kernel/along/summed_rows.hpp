// For a rowwise op whose `+=` outputs add all rows into one, as a weight's gradient does.
//
// Each thread works on many rows in turn, and keeps its sums in registers. Each block writes its
// sums to the workspace, and stages/second_pass.hpp adds those up in a fixed order.
#pragma once

#include "tilewright/kernel/along/register_rows.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol>
class SummedRows : public RegisterRows<P, Pol, Method::kRegisters> {
 public:
  using Sizes = KernelSizes<P, Pol, Method::kRegisters>;
  using Args = ArgumentsOf<P, RowWalk>;

  static TW_DEVICE void run(const Args& args) {
    const Seat seat = row_seat<Pol>(args.walk);
    const i64 step = args.split.blocks.length * seat.threads.m;
    Sums sums;
    TW_ROLLED for (i64 row = args.block() * seat.threads.m; row < args.split.rows; row += step) {
      SummedRows source(args, seat, row + seat.at.m, sums);
      prefetch(args, seat, row + seat.at.m + step);
      run_stages<P, Pol>(args, source);
    }
    leave(args, seat, sums);
  }

  TW_DEVICE void write(const typename P::Functor (&functors)[1]) {
    this->each_last_run(functors, [&](const auto& inputs, const auto& run, int k) {
      if (run.count[0] == 0) return;
      const auto result = [&](int e) {
        return output_values(functors[0], inputs, 0, e, i32(run.index(0) + e));
      };
      pack_results<typename P::Outputs, V>(result, [&](auto at, const auto& vector) {
        constexpr int i = decltype(at)::value, kOperand = Traits<P>::kInputs + i;
        if constexpr (kSummed >> i & 1) {
          auto& sum = get<i>(sums_.operands).run[k];
          TW_UNROLL for (int e = 0; e < V; ++e) sum.set(e, math::add(sum[e], vector[e]));
        } else {
          store_run<false, Pattern::kDense>(
              run.template address<FullType<P, kOperand>>(this->args_, kOperand, 0), 1, V, vector);
        }
      });
    });
  }

 private:
  static constexpr int V = Sizes::kVector, U = Sizes::kBatch;
  static constexpr u32 kSummed = kSummedOutputs<P>;
  using Sums = Tile<typename P::Outputs, Traits<P>::kInputs, V, U>;

  TW_DEVICE SummedRows(const Args& args, const Seat& seat, i64 row, Sums& sums)
      : RegisterRows<P, Pol, Method::kRegisters>(args, seat, row, 0), sums_(sums) {}

  // The sums take so many registers that few threads are resident. Prefetching the next row keeps
  // the memory busy all the same.
  static TW_DEVICE void prefetch(const Args& args, const Seat& seat, i64 row) {
    const auto runs =
        SliceOf<P, Pol, Method::kRegisters>(args, seat, row, 0).template runs_from<U>(seat.at.n);
    for_each<Traits<P>::kInputs>([&](auto at) {
      constexpr int i = decltype(at)::value;
      using T = FullType<P, i>;
      if constexpr (!kHasCursor<T> && !(Traits<P>::kGathered >> i & 1)) {
        TW_UNROLL for (int k = 0; k < U; ++k) {
          // An input that all rows share is skipped: every block would hit the same cache lines.
          if (runs.count[k] != 0 && args.operand[i].stride[kInnerM] != 0)
            platform::prefetch(runs.template address<T>(args, i, k));
        }
      }
    });
    for_each<P::RowInputs::kSize>([&](auto at) {
      constexpr int i = Traits<P>::kFirstRowInput + decltype(at)::value;
      using T = Nth<decltype(at)::value, typename P::RowInputs>;
      if constexpr (!kHasCursor<T> && !(P::kSubscripted >> i & 1)) {
        if (runs.count[0] != 0 && args.operand[i].stride[kInnerM] != 0)
          platform::prefetch(first_element<T>(args.operand[i]) + runs.origin.offset[i]);
      }
    });
  }

  static TW_DEVICE void leave(const Args& args, const Seat& seat, Sums& sums) {
    sums.template each<kSummed>([&](auto at, auto& vectors) {
      constexpr int i = decltype(at)::value;
      using T = Nth<i, typename P::Outputs>;
      T* table = reinterpret_cast<T*>(platform::shared_memory());
      T* own = table + platform::thread_id() * V;
      TW_UNROLL for (int k = 0; k < U; ++k) {
        if (seat.threads.m > 1) {
          TW_UNROLL for (int e = 0; e < V; ++e) own[e] = vectors[k][e];
          reduce_table<Add<T>>(table, seat.threads.m, seat.threads.n * V,
                               seat.threads.m * seat.threads.n);
          TW_UNROLL for (int e = 0; e < V; ++e) vectors[k].set(e, own[e]);
          platform::barrier();
        }
        const int run = seat.at.n + k * seat.threads.n;
        if (seat.at.m == 0 && run < args.walk.runs)
          store_vector(block_sums<P, i>(args.split, args.walk.runs * V, args.block()) + run * V,
                       vectors[k]);
      }
    });
  }

  Sums& sums_;
};

}  // namespace TW_ABI
}  // namespace tilewright
