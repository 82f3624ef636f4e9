// sparse_pool and its backward on the CPU. Lanes run across channels, and each result has one
// owner.
#include "core/runtime/interruption.h"
#include "cpu/matrix.h"
#include "cpu/tile_sums.h"
#include "cpu/vector_backend.h"
#include "ops/voxels/sparse_pool/cpu_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/voxels/sparse_pool/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using namespace sparse;
using namespace sparse::pool;

#include "core/maximum.inc"

template <class Real>
class PoolTile {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;

 public:
  PoolTile(const PoolPlan& plan, const Job& job, const Pairs& pairs, int64_t worker, Range tile)
      : plan_(plan),
        job_(job),
        pairs_(pairs),
        tile_(tile),
        rows_(job.at<Real>(plan.rows, worker)),
        totals_(job.at<Real>(plan.totals, worker)),
        winners_(job.at<Real>(plan.winners)),
        sums_(matrix_of(totals_, plan.pitch), tile.size()) {
    std::fill_n(totals_, tile.size() * plan.pitch, Real{0});
  }

  void pool() {
    const Reduction reduction = plan_.problem.reduction;
    if (reduction == Reduction::kMax) {
      find_maxima<false>();
    } else {
      fold(Direction::kAlong, form(job_.call).features,
           [](V value, V total, RowPair /*pair*/, int64_t /*channel*/)
               HWY_ATTR { return total + value; });
    }
    for (int64_t row = 0; reduction == Reduction::kMean && row < tile_.size(); ++row) {
      const V count = splat<V>(std::max<int64_t>(counts_[row], 1));
      for (int64_t i = row * plan_.pitch; i < (row + 1) * plan_.pitch; i += kLanes<D>)
        hn::Store(hn::Load(D(), totals_ + i) / count, D(), totals_ + i);
    }
    write();
  }

  template <bool kKeepsWinners>
  void find_maxima() {
    fold(Direction::kAlong, form(job_.call).features,
         [&](V value, V total, RowPair pair, int64_t channel) HWY_ATTR {
           const bool is_first = count_of(pair) == 0;
           const auto wins = displaces(value, total);
           if constexpr (kKeepsWinners) {
             Real* const winner = winners_ + (pair.target * plan_.pitch) + channel;
             const V source = splat<V>(index_as<Real>(pair.source));
             hn::Store(is_first ? source : hn::IfThenElse(wins, source, hn::Load(D(), winner)), D(),
                       winner);
           }
           return is_first ? value : hn::IfThenElse(wins, value, total);
         });
  }

  // A maximum's pairs are distinct, so each winner is credited once.
  void spread_gradient() {
    const hn::RebindToSigned<D> di;
    const Reduction reduction = plan_.problem.reduction;
    const int64_t* const counts = job_.at(plan_.counts);
    fold(Direction::kAgainst, form(job_.call).grad,
         [&](V grad, V total, RowPair pair, int64_t channel) HWY_ATTR {
           if (reduction == Reduction::kSum) return total + grad;
           if (reduction == Reduction::kMean) return total + (grad / splat<V>(counts[pair.source]));
           const auto winners = hn::Load(D(), winners_ + (pair.source * plan_.pitch) + channel);
           const auto won = hn::BitCast(di, winners) == hn::Set(di, pair.target);
           return total + hn::IfThenElseZero(hn::RebindMask(D(), won), grad);
         });
    write();
  }

 private:
  int64_t& count_of(RowPair pair) { return counts_[pair.target - tile_.begin]; }

  // Each total becomes combine(value, total, pair, channel), for each of its pairs in order.
  template <class Combine>
  void fold(Direction direction, int input, Combine combine) {
    const int64_t pitch = plan_.pitch;
    const auto visit = [&](int64_t /*tap*/, std::span<const RowPair> list) HWY_ATTR {
      int64_t picks[kTileRows];
      list_rows(list, &RowPair::source, picks);
      bevops::load_picked_rows(rows_of(job_.input(input)), picks, matrix_of(rows_, pitch),
                               {std::ssize(list), plan_.problem.channels});
      for (const Real* row = rows_; const RowPair pair : list) {
        Real* const totals = totals_ + ((pair.target - tile_.begin) * pitch);
        for (int64_t i = 0; i < pitch; i += kLanes<D>) {
          hn::Store(combine(hn::Load(D(), row + i), hn::Load(D(), totals + i), pair, i), D(),
                    totals + i);
        }
        ++count_of(pair);
        row += pitch;
      }
    };
    const bool adds =
        direction == Direction::kAgainst || plan_.problem.reduction != Reduction::kMax;
    pairs_.for_each_list(direction, tile_, std::cref(visit), [this, adds] {
      if (adds) sums_.carry();
    });
    sums_.finish();
  }

  void write() const {
    const int64_t channels = plan_.problem.channels;
    bevops::store_rows(sums_.matrix, matrix_of(job_.outputs[0], channels, 1).from(tile_.begin),
                       {tile_.size(), channels});
  }

  const PoolPlan& plan_;
  const Job& job_;
  const Pairs& pairs_;
  Range tile_;
  Real* rows_;
  Real* totals_;
  Real* winners_;
  TileSums sums_;
  std::array<int64_t, kTileRows> counts_{};  // of each target's pairs so far
};

template <class Step>
void for_each_tile(const PoolPlan& plan, const Job& job, const Pairs& pairs, int64_t rows,
                   Step step) {
  job.for_each_task(
      split_between(plan.split.workers, ceil_div(rows, kTileRows)),
      [&](int64_t worker, int64_t task) {
        with_real_type(plan.problem.real, [&]<class Real>() {
          step(PoolTile<Real>(plan, job, pairs, worker, piece(task, kTileRows, rows)));
        });
      });
}

void count_taps(const PoolPlan& plan, const Job& job) {
  const Table& table = plan.problem.table;
  const IndexVector entries = table.entries(job);
  int64_t* const counts = job.at(plan.counts);
  job.for_each_part(plan.pairs.parts, table.rows, [&](int64_t /*part*/, Range rows) {
    for_each_index(rows, [&](int64_t row) {
      int64_t count = 0;
      for (int64_t i = 0; i < table.columns; ++i)
        count += entries[(row * table.columns) + i] >= 0 ? 1 : 0;
      counts[row] = count;
    });
  });
}

void pool_forward(const PoolPlan& plan, Job& job) {
  for_each_tile(plan, job, Pairs(plan.pairs, job), plan.problem.table.rows,
                [](auto&& tile) { tile.pool(); });
}

void pool_backward(const PoolPlan& plan, Job& job) {
  const Pairs pairs(plan.pairs, job);
  const Table& table = plan.problem.table;
  if (plan.problem.reduction == Reduction::kMean) count_taps(plan, job);
  if (plan.problem.reduction == Reduction::kMax)
    for_each_tile(plan, job, pairs, table.rows,
                  [](auto&& tile) { tile.template find_maxima<true>(); });
  for_each_tile(plan, job, pairs, table.named_rows, [](auto&& tile) { tile.spread_gradient(); });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(sparse::pool::cpu_forward, sparse::pool::PoolPlan, sparse::pool::plan_forward,
                      pool_forward)
BEVOPS_VECTOR_BACKEND(sparse::pool::cpu_backward, sparse::pool::PoolPlan,
                      sparse::pool::plan_backward, pool_backward)

}  // namespace bevops
#endif
